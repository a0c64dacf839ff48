"""A dataset once it has been read and checked."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from plumeline.core.geometry import Floats, Size
from plumeline.schema.prediction import Rle
from plumeline.schema.spec import DatasetRecord

Split = Literal["train", "val", "test"]


def name_under(root: Path, file: Path) -> str:
    depth = len(root.parts)
    if file.parts[:depth] == root.parts:
        return "/".join(file.parts[depth:])
    return Path(os.path.relpath(file, root)).as_posix()


@dataclass(frozen=True, slots=True)
class Sample:
    path: Path
    name: str
    size: Size
    boxes: Floats
    """(N, 4) xyxy, in pixels of the upright image."""
    mask: Rle | None
    """None where the labels hold boxes alone."""
    digest: str
    """Of the file's bytes."""
    phash: int
    """A perceptual hash, which survives resizing and recompression."""
    pixel_digest: str = ""
    """Of its decoded pixels."""
    encoding: str = ""
    """A hash of its size, format and compression settings."""
    generated: bool = False
    """Whether `plumeline data synth` made it."""
    unknown: Rle | None = None
    """Where there may be more smoke than `mask` shows. Only labels made by a teacher have it."""

    @property
    def has_smoke(self) -> bool:
        return len(self.boxes) > 0

    @property
    def key(self) -> str:
        """Names this picture with these labels, wherever the files lie."""
        labels = f"{self.boxes.round(1).tolist()}{self.mask.counts if self.mask and self.has_smoke else ''}"
        return hashlib.sha256((self.digest + labels).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Problem:
    where: str
    """A file, with its line or entry where there is one."""
    message: str

    def __str__(self) -> str:
        return f"{self.where}: {self.message}"


@dataclass
class Dataset:
    root: Path
    format: str
    classes: list[str] = field(default_factory=list)
    smoke_classes: list[str] = field(default_factory=list)
    splits: dict[Split, list[Sample]] = field(default_factory=dict)
    negatives: dict[Split, list[Sample]] = field(default_factory=dict)
    """Extra smoke-free photos that have not joined the splits yet."""
    unlabelled: int = 0
    """Images with no label file or no annotation, which count as smoke-free."""
    problems: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    unused: dict[Path, str] = field(default_factory=dict)
    """Each image that is no sample and each other file that was not read, with the reason."""

    @property
    def samples(self) -> list[Sample]:
        return [sample for samples in (*self.splits.values(), *self.negatives.values()) for sample in samples]

    def unused_by_reason(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for file, reason in self.unused.items():
            names[reason].append(name_under(self.root, file))
        return dict(names)

    def record(self, samples: Sequence[Sample]) -> DatasetRecord:
        fingerprint = hashlib.sha256("".join(sorted(sample.key for sample in samples)).encode()).hexdigest()
        generated = {sample.generated for sample in samples if sample.has_smoke} == {True}
        return DatasetRecord(
            name=self.root.name, fingerprint=fingerprint[:16], images=len(samples), generated=generated
        )
