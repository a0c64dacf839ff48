"""What `plumeline data check` reports, and what stops training."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from plumeline.core.errors import InvalidDataset
from plumeline.core.geometry import areas
from plumeline.datasets.overlap import Overlap, find_overlaps, trace_of
from plumeline.datasets.sample import Dataset, Sample
from plumeline.models.definition import Task

SIZES = {"small": (0.0, 0.1), "medium": (0.1, 0.3), "large": (0.3, 10.0)}
"""Bounds on √(box area / image area). COCO's bounds in pixels would change with the camera."""


class SplitCounts(BaseModel):
    images: int
    with_smoke: int
    smoke_free: int
    objects: dict[str, int]


class Leak(BaseModel):
    val: str
    train: str
    identical: bool


class DataReport(BaseModel):
    format: str
    classes: list[str]
    smoke_classes: list[str]
    has_masks: bool
    fingerprint: str
    splits: dict[str, SplitCounts]
    unlabelled: int
    leaks: list[Leak]
    same_view: int
    """Validation images that are other frames of a view that is also in train."""
    problems: list[str]
    unused: dict[str, list[str]]
    """The files that were not used, by reason. The notes sum them up."""
    notes: list[str]
    fatal: str | None
    """Why training could not go on, if it could not."""

    def remarks(self, most: int = 20) -> list[str]:
        """Everything that an engineer should know before the first epoch."""
        lines = [f"Read as {self.format}. Classes taken as smoke: {', '.join(self.smoke_classes) or 'none'}."]
        if others := [name for name in self.classes if name not in self.smoke_classes]:
            lines[0] += f" Ignored: {', '.join(others[:most])}."
        if self.unlabelled:
            lines.append(f"{self.unlabelled} images have no labels and count as smoke-free.")
        leaks = [f"{leak.val} {'is' if leak.identical else 'looks like'} {leak.train}" for leak in self.leaks]
        if self.same_view:
            lines.append(
                f"{self.same_view} validation images show the same view as a training image, "
                "so their scores say little of other cameras."
            )
        lines += self.notes
        for heading, items in (
            ("validation images are also in train, which flatters every score", leaks),
            ("problems, and their images are left out", self.problems),
        ):
            if items:
                lines += [f"{len(items)} {heading}:", *(f"  {item}" for item in items[:most])]
            if len(items) > most:
                lines.append(f"  and {len(items) - most} more (data check --json lists all)")
        return lines


def relative_sizes(sample: Sample) -> np.ndarray:
    return np.sqrt(areas(sample.boxes) / (sample.size[0] * sample.size[1]))


def _counts(samples: Sequence[Sample]) -> SplitCounts:
    sizes = np.concatenate([np.zeros(0), *map(relative_sizes, samples)])
    smoky = sum(sample.has_smoke for sample in samples)
    objects = {name: int(((low <= sizes) & (sizes < high)).sum()) for name, (low, high) in SIZES.items()}
    return SplitCounts(
        images=len(samples), with_smoke=smoky, smoke_free=len(samples) - smoky, objects=objects
    )


def _leaks(train: Sequence[Sample], val: Sequence[Sample], overlaps: Sequence[Overlap]) -> list[Leak]:
    pairs = [(s, train[o.picture]) for s, o in zip(val, overlaps, strict=True) if o.picture is not None]
    return [Leak(val=a.name, train=b.name, identical=a.digest == b.digest) for a, b in pairs]


def _first_problem(dataset: Dataset) -> str:
    return f" The first problem: {dataset.problems[0]}" if dataset.problems else ""


def require_usable(dataset: Dataset, samples: Sequence[Sample], task: Task | None, part: str) -> None:
    """Smoke-free images alone will do."""
    first = _first_problem(dataset)
    if not samples:
        raise InvalidDataset(f"There is no usable image in {part}.{first}")
    if len(dataset.problems) > len(dataset.samples):
        raise InvalidDataset(f"Most of the dataset cannot be read; see plumeline data check.{first}")
    if task == "masks" and (boxed := [sample for sample in samples if sample.mask is None]):
        raise InvalidDataset(
            f"BEPA-Net needs masks or polygons, but {len(boxed)} images in {part} have a plain box, "
            f"such as {boxed[0].name}. Outline them, or use dcnfyolo."
        )


def require_labels(dataset: Dataset, samples: Sequence[Sample], task: Task | None, part: str) -> None:
    if not any(sample.has_smoke for sample in samples):
        raise InvalidDataset(
            f"No usable image in {part} has a smoke label. Add labelled images.{_first_problem(dataset)}"
        )
    require_usable(dataset, samples, task, part)


def require_splits(dataset: Dataset, task: Task | None) -> None:
    require_labels(dataset, dataset.splits["train"], task, "the training split")
    require_labels(dataset, dataset.splits["val"], task, "the validation split")


def check(dataset: Dataset, task: Task | None = None) -> DataReport:
    train, val = dataset.splits["train"], dataset.splits["val"]
    overlaps = find_overlaps(val, [trace_of(sample) for sample in train])
    fatal = None
    try:
        require_splits(dataset, task)
    except InvalidDataset as error:
        fatal = str(error)
    return DataReport(
        format=dataset.format,
        classes=dataset.classes,
        smoke_classes=dataset.smoke_classes,
        has_masks=all(sample.mask is not None for sample in dataset.samples),
        fingerprint=dataset.record(dataset.samples).fingerprint,
        splits={split: _counts(samples) for split, samples in dataset.splits.items() if samples},
        unlabelled=dataset.unlabelled,
        leaks=_leaks(train, val, overlaps),
        same_view=sum(overlap.view is not None for overlap in overlaps),
        problems=[str(problem) for problem in dataset.problems],
        unused=dataset.unused_by_reason(),
        notes=dataset.notes,
        fatal=fatal,
    )
