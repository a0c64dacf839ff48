"""Choosing a version's default threshold on validation data."""

from collections.abc import Sequence

import numpy as np

from plumeline.core.catalog import Task
from plumeline.core.spec import OperatingPoint
from plumeline.evaluation.results import ImageResult
from plumeline.evaluation.scores import Scores, enough_negatives

_LOWEST = 0.01


def choose_threshold(task: Task, images: Sequence[ImageResult], false_alarms: float) -> OperatingPoint:
    """The threshold that finds the most smoke images within the false-alarm rate, or else the best F1."""
    scores = Scores(task, images, _LOWEST)
    if enough_negatives(int((~scores.smoky).sum()), false_alarms):
        cut = scores.alarm_cut(false_alarms, np.ones(len(images)))
        weakest_found = scores.score[scores.smoky & (scores.score > cut)].min(initial=1)
        passed_over = scores.score[scores.score < weakest_found].max(initial=cut)
        middle = (passed_over + weakest_found) / 2  # leaves a margin on both sides
        return OperatingPoint(threshold=max(_LOWEST, middle), false_alarm_target=false_alarms)
    precision, recall = scores.curve()
    if not recall.any():
        return OperatingPoint(threshold=0.5)
    levels = np.append(scores.confidences, 0)
    separable = levels[:-1] > levels[1:]  # no threshold lies between equal confidences
    best = int((separable * precision * recall / np.maximum(precision + recall, 1e-9)).argmax())
    middle = levels[best : best + 2].mean()
    return OperatingPoint(threshold=max(_LOWEST, float(middle)))
