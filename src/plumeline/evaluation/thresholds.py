"""Choosing a version's default threshold on validation data."""

from collections.abc import Sequence

import numpy as np

from plumeline.evaluation.results import ImageResult
from plumeline.evaluation.scores import Scores, enough_negatives
from plumeline.models.definition import Task
from plumeline.schema.spec import OperatingPoint

BLIND = 0.1
"""A threshold at which less than this share of the smoke images is found is of no use."""
_LOWEST = 0.01
_SUSPICIOUS_COST = 0.05
"""A smoke-free image is suspicious if staying above its score costs this share of the smoke images."""
_SUSPICIOUS_SHARE = 0.2
"""The most of the smoke-free images that can be suspicious."""


def _alarm_cut(scores: Scores, false_alarms: float) -> float:
    """The score to exceed for that rate, among the smoke-free images that are not suspicious."""
    negatives = np.sort(scores.score[~scores.smoky])[::-1]
    positives = np.sort(scores.score[scores.smoky])
    allowed = int(false_alarms * len(negatives) + 1e-9)
    cuts = np.append(negatives, 0)[allowed : allowed + int(_SUSPICIOUS_SHARE * len(negatives)) + 1]
    found = 1 - np.searchsorted(positives, cuts, side="right") / max(1, len(positives))
    return float(cuts[np.argmax(found - _SUSPICIOUS_COST * np.arange(len(cuts)))])


def _best_f1(scores: Scores) -> float:
    precision, recall = scores.curve()
    if not recall.any():
        return 0.5
    levels = np.append(scores.confidences, 0)
    separable = levels[:-1] > levels[1:]  # no threshold lies between equal confidences
    f1 = np.where(separable, precision * recall / np.maximum(precision + recall, 1e-9), 0)
    return float(levels[f1.argmax() :][:2].mean())


def choose_threshold(task: Task, images: Sequence[ImageResult], false_alarms: float) -> OperatingPoint:
    """The threshold that finds the most smoke images within the false-alarm rate, or else the best F1."""
    scores = Scores(task, images, _LOWEST)
    if enough_negatives(int((~scores.smoky).sum()), false_alarms):
        cut = _alarm_cut(scores, false_alarms)
        found = scores.score[scores.smoky & (scores.score > cut)]
        if len(found) and len(found) >= BLIND * scores.smoky.sum():
            passed_over = scores.score[scores.score < found.min()].max(initial=cut)
            middle = (passed_over + found.min()) / 2  # leaves a margin on both sides
            return OperatingPoint(threshold=max(_LOWEST, middle), false_alarm_target=false_alarms)
    return OperatingPoint(threshold=max(_LOWEST, _best_f1(scores)))


def suspicious_negatives(images: Sequence[ImageResult], point: OperatingPoint) -> list[ImageResult]:
    """Flagged smoke-free images that may really show smoke, the likeliest first.

    These are all of the flagged ones if there are more than the threshold was chosen for, and otherwise
    those that score above the typical smoke image.
    """
    negatives = [image for image in images if not image.truth]
    flagged = sorted((i for i in negatives if i.score >= point.threshold), key=lambda image: -image.score)
    if point.false_alarm_target and len(flagged) > point.false_alarm_target * len(negatives) + 1e-9:
        return flagged
    typical = np.median([image.score for image in images if image.truth])
    return [image for image in flagged if image.score > typical]
