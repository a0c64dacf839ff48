"""Two versions on the same images: differences with paired bootstrap intervals."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from plumeline.core.errors import InvalidRequest
from plumeline.core.metric_names import TITLES, written
from plumeline.core.spec import DatasetRecord
from plumeline.evaluation.results import Evaluation, ImageResult
from plumeline.evaluation.scores import Scores

_RESAMPLES = 1000


class Difference(BaseModel):
    metric: str
    first: float | None
    second: float | None
    difference: float | None
    """Second minus first."""
    interval: tuple[float, float] | None
    """95%, for the metrics that per-image results determine."""


class Comparison(BaseModel):
    model: str
    first: int
    second: int
    dataset: DatasetRecord
    smoke_images: int
    smoke_free_images: int
    differences: dict[str, Difference]
    fixed: list[str]
    """Images that the first version gets wrong and the second right."""
    broken: list[str]
    trained_on: dict[int, int]
    """For each version, how many of these images it was trained on."""

    def columns(self) -> dict[str, list[str]]:
        """The differences as a table to show."""
        rows = self.differences.values()
        return {
            "Metric": [TITLES[row.metric] for row in rows],
            f"Version {self.first}": [written(row.first) for row in rows],
            f"Version {self.second}": [written(row.second) for row in rows],
            "Difference": [written(row.difference, signed=True) for row in rows],
            "95% interval": [
                "{:+.3f} to {:+.3f}".format(*row.interval) if row.interval else "" for row in rows
            ],
        }

    def overlap_warnings(self) -> list[str]:
        return [
            f"Version {version} was trained on {count} of these {self.dataset.images} images, "
            "which flatters it."
            for version, count in self.trained_on.items()
            if count
        ]


def paired(first: Evaluation, second: Evaluation) -> list[tuple[ImageResult, ImageResult]]:
    if first.dataset.fingerprint != second.dataset.fingerprint:
        raise InvalidRequest(
            "These figures come from different datasets and cannot be compared. Give --data."
        )
    a, b = (sorted(evaluation.images, key=lambda image: image.key) for evaluation in (first, second))
    return list(zip(a, b, strict=True))


def _intervals(first: Scores, second: Scores) -> dict[str, tuple[float, float]]:
    """Both versions meet the same resamples. Smoke and smoke-free images are resampled apart."""
    rng, draws = np.random.default_rng(0), dict[str, list[float]]()
    strata = [np.flatnonzero(part) for part in (first.smoky, ~first.smoky) if part.any()]
    for _ in range(_RESAMPLES if strata else 0):
        chosen = np.concatenate([rng.choice(stratum, len(stratum)) for stratum in strata])
        weights = np.bincount(chosen, minlength=len(first.smoky)).astype(float)
        before, after = first.metrics(weights), second.metrics(weights)
        for name, value in before.items():
            if value is not None and (other := after[name]) is not None:
                draws.setdefault(name, []).append(other - value)
    return {name: tuple(np.quantile(values, [0.025, 0.975]).tolist()) for name, values in draws.items()}


def compare(model: str, versions: Sequence[int], first: Evaluation, second: Evaluation) -> Comparison:
    pairs = paired(first, second)
    scores = [Scores(e.task, [pair[n] for pair in pairs], e.threshold) for n, e in enumerate((first, second))]
    intervals, differences = _intervals(*scores), {}
    for name in (name for name in TITLES if name in first.metrics):
        a, b = first.metrics[name], second.metrics.get(name)
        change = None if a is None or b is None else b - a
        differences[name] = Difference(
            metric=name, first=a, second=b, difference=change, interval=intervals.get(name)
        )
    verdicts = [(b.name, a.is_right(first.threshold), b.is_right(second.threshold)) for a, b in pairs]
    return Comparison(
        model=model,
        first=versions[0],
        second=versions[1],
        dataset=second.dataset,
        smoke_images=int(scores[0].smoky.sum()),
        smoke_free_images=int((~scores[0].smoky).sum()),
        differences=differences,
        fixed=sorted(name for name, was, now in verdicts if now and not was),
        broken=sorted(name for name, was, now in verdicts if was and not now),
        trained_on={
            v: sum(image.seen for image in e.images) for v, e in zip(versions, (first, second), strict=True)
        },
    )


def without_seen(first: Evaluation, second: Evaluation) -> tuple[Evaluation, Evaluation]:
    """Both, on only the images that neither was trained on."""
    fresh = [(a, b) for a, b in paired(first, second) if not (a.seen or b.seen)]

    def narrowed(evaluation: Evaluation, images: list[ImageResult]) -> Evaluation:
        metrics = Scores(evaluation.task, images, evaluation.threshold).metrics()
        latency = {"latency_ms": evaluation.metrics.get("latency_ms")}
        return evaluation.model_copy(update={"images": images, "metrics": metrics | latency})

    return narrowed(first, [a for a, _ in fresh]), narrowed(second, [b for _, b in fresh])
