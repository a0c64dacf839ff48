"""Running a predictor over labelled images and scoring its replies."""

from collections.abc import Callable, Iterable, Sequence
from statistics import median

from plumeline.datasets import similarity
from plumeline.datasets.checks import relative_sizes
from plumeline.datasets.overlap import Trace, find_overlaps
from plumeline.datasets.sample import Sample
from plumeline.evaluation.boxes import BoxJudge
from plumeline.evaluation.masks import MaskJudge
from plumeline.evaluation.results import ImageResult
from plumeline.evaluation.scores import Scores
from plumeline.evaluation.thresholds import choose_threshold
from plumeline.inference.predictor import Predictor
from plumeline.models.definition import Task
from plumeline.schema.prediction import Reply, with_odds
from plumeline.schema.spec import OperatingPoint

FLOOR = 0.001
"""Predictions are gathered down to this confidence of the network's, so that any threshold can be judged."""

_JUDGES: dict[Task, Callable[[Sequence[Sample], Sequence[Reply]], BoxJudge | MaskJudge]] = {
    "boxes": BoxJudge,
    "masks": MaskJudge,
}


def predict_all(predictor: Predictor, samples: Iterable[Sample]) -> list[Reply]:
    floor = with_odds(FLOOR, predictor.point.odds)
    return [predictor.predict(sample.path.read_bytes(), floor) for sample in samples]


def latency_ms(predictor: Predictor, samples: Sequence[Sample]) -> float:
    """The median over up to 40 images at the default threshold, each at the best of three tries."""
    files = (sample.path.read_bytes() for sample in samples[:: -(-len(samples) // 40)])
    return round(1000 * median(min(predictor.predict(data).time for _ in range(3)) for data in files), 2)


def calibrate(
    task: Task,
    samples: Sequence[Sample],
    replies: Sequence[Reply],
    false_alarms: float,
    trained_on: Sequence[Trace],
) -> tuple[list[Reply], list[ImageResult], OperatingPoint]:
    """Choose a threshold on the network's own replies, and score them on a scale that puts it at 0.5."""
    chosen = score(task, samples, replies, None, false_alarms)[1]
    odds = max(1 - chosen.threshold, 1e-9) / chosen.threshold
    served = [reply.with_odds(odds) for reply in replies]
    images, point = score(task, samples, served, 0.5, trained_on=trained_on)
    return (
        served,
        images,
        chosen.model_copy(update={"threshold": 0.5, "odds": odds, "metrics": point.metrics}),
    )


def score(
    task: Task,
    samples: Sequence[Sample],
    replies: Sequence[Reply],
    threshold: float | None = None,
    false_alarms: float = 0.05,
    trained_on: Sequence[Trace] = (),
) -> tuple[list[ImageResult], OperatingPoint]:
    """Per-image results, and metrics at `threshold` or at one chosen for the false-alarm rate."""
    overlaps = find_overlaps(samples, trained_on)
    scenes = similarity.groups([sample.phash for sample in samples], similarity.SCENE)
    judge, images = _JUDGES[task](samples, replies), []
    for number, (sample, reply) in enumerate(zip(samples, replies, strict=True)):
        truth, claimed, correct = judge.amounts(number)
        images.append(
            ImageResult(
                name=sample.name,
                key=sample.key,
                seen=overlaps[number].picture is not None,
                same_view=overlaps[number].view is not None,
                scene=scenes[number],
                generated=sample.generated,
                blind=reply.blind is not None,
                score=reply.score,
                truth=truth,
                size=round(float(relative_sizes(sample).max(initial=0)), 3),
                confidences=[prediction.confidence for prediction in reply.predictions],
                claimed=claimed,
                correct=correct,
            )
        )
    point = OperatingPoint(threshold=threshold) if threshold else choose_threshold(task, images, false_alarms)
    point.metrics = Scores(task, images, point.threshold).metrics() | judge.metrics(point.threshold)
    return images, point
