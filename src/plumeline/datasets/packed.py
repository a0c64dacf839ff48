"""Samples in one file, with their labels as they were read, so that no reader can change their meaning."""

import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic import BaseModel, Field, TypeAdapter

from plumeline.core.geometry import Size
from plumeline.datasets.sample import Sample
from plumeline.schema.prediction import Box, Rle

_LABELS = "samples.json"


class _Labels(BaseModel):
    """A sample without its path."""

    name: str
    size: Size
    boxes: list[Box]
    mask: Rle | None
    digest: str = Field(pattern="^[0-9a-f]+$")
    """Also the picture's name in the file."""
    phash: int
    pixel_digest: str
    encoding: str
    generated: bool


_LIST = TypeAdapter(list[_Labels])


def pack(samples: Sequence[Sample], file: Path) -> None:
    with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
        for digest, path in {sample.digest: sample.path for sample in samples}.items():
            archive.write(path, digest)
        archive.writestr(_LABELS, _LIST.dump_json(_LIST.validate_python(samples, from_attributes=True)))


def unpack(file: Path, folder: Path) -> list[Sample]:
    samples = []
    with zipfile.ZipFile(file) as archive:
        for labels in _LIST.validate_json(archive.read(_LABELS)):
            fields = dict(labels)
            fields["boxes"] = np.array(labels.boxes, np.float32).reshape(-1, 4)
            samples.append(Sample(path=Path(archive.extract(labels.digest, folder)), **fields))
    return samples
