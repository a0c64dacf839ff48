"""Metrics from per-image results. Each takes a weight for every image, so that a bootstrap is cheap."""

from collections.abc import Sequence

import numpy as np

from plumeline.evaluation.results import ImageResult
from plumeline.models.definition import Task
from plumeline.schema.spec import Metrics


def enough_negatives(count: float, rate: float) -> bool:
    """With fewer, a single flagged image would already exceed the rate."""
    return count * rate >= 1 - 1e-9


def _share(part: np.ndarray, whole: np.ndarray | float) -> float | None:
    return float(part / whole) if whole else None


class Scores:
    def __init__(self, task: Task, images: Sequence[ImageResult], threshold: float) -> None:
        self.task, self.threshold = task, threshold
        self.score = np.array([image.score for image in images])
        self.truth = np.array([image.truth for image in images], float)
        self.smoky = self.truth > 0
        self.blind = np.array([image.blind for image in images], bool)
        self.correct, self.claimed = np.array([i.amounts(threshold) for i in images], float).reshape(-1, 2).T
        rows = [
            (n, *row)
            for n, i in enumerate(images)
            for row in zip(i.confidences, i.correct, i.claimed, strict=True)
        ]
        ranked = np.array(sorted(rows, key=lambda row: -row[1])).reshape(-1, 4)
        self._owner, self.confidences, self._ranked = ranked[:, 0].astype(int), ranked[:, 1], ranked[:, 2:]
        self._negatives = np.flatnonzero(~self.smoky)[np.argsort(-self.score[~self.smoky])]

    def curve(self, weights: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Precision and recall as the threshold falls through `confidences`."""
        weights = np.ones(len(self.truth)) if weights is None else weights
        correct, claimed = np.cumsum(self._ranked * weights[self._owner, None], axis=0).T
        return correct / np.maximum(claimed, 1e-9), correct / max(1e-9, weights @ self.truth)

    def envelope(self, weights: np.ndarray | None = None) -> np.ndarray:
        """The best precision at each of COCO's 101 recalls."""
        precision, recall = self.curve(weights)
        best = np.append(np.maximum.accumulate(precision[::-1])[::-1], 0)
        return best[np.searchsorted(recall, np.linspace(0, 1, 101))]

    def alarm_cut(self, rate: float, weights: np.ndarray) -> float:
        """The score that must be exceeded for at most `rate` of the smoke-free images to be flagged."""
        flagged = np.cumsum(weights[self._negatives])
        first_too_many = np.searchsorted(flagged, rate * flagged[-1] + 1e-9, side="right")
        return float(np.append(self.score[self._negatives], 0)[first_too_many])

    def _recall_at(self, rate: float, weights: np.ndarray) -> float | None:
        if not enough_negatives(len(self._negatives), rate):
            return None
        return _share(
            weights @ (self.smoky & (self.score > self.alarm_cut(rate, weights))), weights @ self.smoky
        )

    def ious(self) -> np.ndarray:
        return self.correct / np.maximum(self.claimed + self.truth - self.correct, 1)

    def metrics(self, weights: np.ndarray | None = None) -> Metrics:
        weights = np.ones(len(self.truth)) if weights is None else weights
        flagged = self.score >= self.threshold
        correct, claimed = weights @ self.correct, weights @ self.claimed
        if self.task == "boxes":
            main: Metrics = {"ap50": float(self.envelope(weights).mean()) if weights @ self.smoky else None}
        else:
            main = {
                "miou": _share(weights @ self.ious(), weights @ self.smoky),
                "pooled_iou": _share(correct, claimed + weights @ self.truth - correct),
            }
        false_alarms = _share(weights @ (flagged & ~self.smoky), weights @ ~self.smoky)
        measured = enough_negatives(len(self._negatives), 0.05)
        return main | {
            "precision": _share(correct, claimed),
            "recall": _share(correct, weights @ self.truth),
            "image_recall": _share(weights @ (flagged & self.smoky), weights @ self.smoky),
            "false_alarm_rate": false_alarms if measured else None,
            "cannot_see_rate": _share(weights @ (self.blind & ~flagged), weights.sum()),
            "recall_at_1pct": self._recall_at(0.01, weights),
            "recall_at_5pct": self._recall_at(0.05, weights),
        }
