"""Two versions on the same images: differences with paired bootstrap intervals."""

from collections.abc import Iterator, Sequence

import numpy as np
from pydantic import BaseModel, Field

from plumeline.core.errors import InvalidRequest
from plumeline.evaluation.results import Evaluation, ImageResult
from plumeline.evaluation.scores import Scores
from plumeline.schema.metric_names import TITLES, written
from plumeline.schema.spec import DatasetRecord

_RESAMPLES = 1000
_FEW_SCENES = 5

Pair = tuple[ImageResult, ImageResult]
Name = int | str
"""A version's number, or MODEL/NUMBER where two models meet."""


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
    second_model: str | None = Field(default=None, exclude_if=lambda model: model is None)
    """If it is another model's version."""
    dataset: DatasetRecord
    smoke_images: int
    smoke_free_images: int
    scenes: int
    thresholds: tuple[float, float]
    differences: dict[str, Difference]
    fixed: list[str]
    """Images that the first version gets wrong and the second right."""
    broken: list[str]
    trained_on: dict[Name, int]
    """For each version, how many of these images it was trained on."""
    same_view: dict[Name, int]
    """For each version, how many more show a view of which it was trained on other frames."""

    @property
    def names(self) -> tuple[Name, Name]:
        return _names(self.model, (self.first, self.second), self.second_model)

    def columns(self) -> dict[str, list[str]]:
        """The differences as a table to show."""
        rows = self.differences.values()
        return {
            "Metric": [TITLES[row.metric] for row in rows],
            f"Version {self.names[0]}": [written(row.first) for row in rows],
            f"Version {self.names[1]}": [written(row.second) for row in rows],
            "Difference": [written(row.difference, signed=True) for row in rows],
            "95% interval": [
                "{:+.3f} to {:+.3f}".format(*row.interval) if row.interval else "" for row in rows
            ],
        }

    def warnings(self) -> list[str]:
        """Why these figures may promise more than the versions will keep on other scenes."""
        total = self.smoke_images + self.smoke_free_images
        lines = []
        for version in self.trained_on:
            lines += overlap_warnings(version, self.trained_on[version], self.same_view[version], total)
        if 0 < self.scenes < _FEW_SCENES:
            views = "one view" if self.scenes == 1 else f"only {self.scenes} views"
            lines.append(f"These {total} images show {views}, so the intervals say nothing of other cameras.")
        return lines


def _names(model: str, versions: Sequence[int], second_model: str | None) -> tuple[Name, Name]:
    first, second = versions
    return (f"{model}/{first}", f"{second_model}/{second}") if second_model else (first, second)


def overlap_warnings(version: Name, seen: int, same_view: int, total: int) -> list[str]:
    lines = []
    if seen:
        lines.append(f"Version {version} was trained on {seen} of these {total} images, which flatters it.")
    if same_view:
        lines.append(
            f"Version {version} was trained on other frames of the same view "
            f"as {same_view} of these {total} images."
        )
    return lines


def paired(first: Evaluation, second: Evaluation) -> list[Pair]:
    if first.dataset.fingerprint != second.dataset.fingerprint:
        raise InvalidRequest(
            "These figures come from different datasets and cannot be compared. Give --data."
        )
    a, b = (sorted(evaluation.images, key=lambda image: image.key) for evaluation in (first, second))
    return list(zip(a, b, strict=True))


def _scenes(pairs: Sequence[Pair]) -> np.ndarray:
    """A scene number for each image. Where neither evaluation recorded any, each image is a scene."""
    for side in (0, 1):
        scenes = [pair[side].scene for pair in pairs]
        if None not in scenes:
            return np.array(scenes, int)
    return np.arange(len(pairs))


def _resamples(images: np.ndarray, scenes: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Draw scenes, and then frames within each scene, both with replacement."""
    by_scene = images[np.argsort(scenes[images], kind="stable")]
    _, starts, sizes = np.unique(scenes[by_scene], return_index=True, return_counts=True)
    for _ in range(_RESAMPLES):
        drawn = rng.integers(len(starts), size=len(starts))
        slots = np.repeat(drawn, sizes[drawn])
        yield by_scene[starts[slots] + rng.integers(sizes[slots])]


def _intervals(first: Scores, second: Scores, scenes: np.ndarray) -> dict[str, tuple[float, float]]:
    """Both versions meet the same resamples. Smoke and smoke-free images are resampled apart."""
    rng = np.random.default_rng(0)
    strata = [np.flatnonzero(part) for part in (first.smoky, ~first.smoky) if part.any()]
    draws: dict[str, list[float]] = {}
    for chosen in zip(*(_resamples(stratum, scenes, rng) for stratum in strata), strict=True):
        weights = np.bincount(np.concatenate(chosen), minlength=len(scenes)).astype(float)
        before, after = first.metrics(weights), second.metrics(weights)
        for name, value in before.items():
            if value is not None and (other := after[name]) is not None:
                draws.setdefault(name, []).append(other - value)
    return {name: tuple(np.quantile(values, [0.025, 0.975]).tolist()) for name, values in draws.items()}


def compare(
    model: str,
    versions: Sequence[int],
    first: Evaluation,
    second: Evaluation,
    second_model: str | None = None,
) -> Comparison:
    names = _names(model, versions, second_model)
    pairs = paired(first, second)
    scores = [Scores(e.task, [pair[n] for pair in pairs], e.threshold) for n, e in enumerate((first, second))]
    scenes = _scenes(pairs)
    intervals = _intervals(scores[0], scores[1], scenes)
    differences = {}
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
        second_model=second_model,
        dataset=second.dataset,
        smoke_images=int(scores[0].smoky.sum()),
        smoke_free_images=int((~scores[0].smoky).sum()),
        scenes=len(np.unique(scenes)),
        thresholds=(first.threshold, second.threshold),
        differences=differences,
        fixed=sorted(name for name, was, now in verdicts if now and not was),
        broken=sorted(name for name, was, now in verdicts if was and not now),
        trained_on={names[0]: first.seen, names[1]: second.seen},
        same_view={names[0]: first.same_view, names[1]: second.same_view},
    )


def narrowed(evaluation: Evaluation, images: list[ImageResult]) -> Evaluation:
    """The evaluation on only some of its images."""
    metrics = Scores(evaluation.task, images, evaluation.threshold).metrics()
    latency = {"latency_ms": evaluation.metrics.get("latency_ms")}
    return evaluation.model_copy(update={"images": images, "metrics": metrics | latency})
