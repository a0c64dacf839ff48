"""What every reader returns: label files parsed, and no image found or opened yet."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError

import numpy as np

from plumeline.core.errors import InvalidDataset, PlumelineError, in_one_line
from plumeline.core.files import IMAGE_SUFFIXES
from plumeline.core.geometry import Floats
from plumeline.datasets.readers.tree import Folders
from plumeline.datasets.sample import Problem, Split
from plumeline.schema.prediction import Rle

NOT_UTF8 = "is not UTF-8 text; save it as UTF-8"
_MALFORMED = (
    ValueError, TypeError, IndexError, AttributeError, OverflowError, RecursionError, OSError, ParseError,
    PlumelineError,
)  # fmt: skip

Extent = tuple[float, float]


class LabelError(Exception):
    def __init__(self, where: object, message: str) -> None:
        self.problem = Problem(str(where), message)


@dataclass(frozen=True, slots=True)
class Shape:
    label: str
    where: str
    corners: Floats | None = None
    """(2, 2): opposite corners, in either order."""
    polygons: Sequence[Floats] = ()
    rle: Rle | None = None
    is_tag: bool = False
    """A class given to the whole image, with no place in it."""


class ImageName(NamedTuple):
    """What a label calls its image."""

    stem: str
    suffix: str = ""
    folders: Folders = ()

    @classmethod
    def parse(cls, path: str) -> "ImageName":
        """From a path as any machine writes it, with or without the extension."""
        *folders, base = re.split(r"[/\\]+", path.strip())
        stem, dot, extension = base.rpartition(".")
        if (dot + extension).lower() in IMAGE_SUFFIXES:
            return cls(stem, dot + extension, tuple(folders))
        return cls(base, "", tuple(folders))

    def __str__(self) -> str:
        return "/".join([*self.folders, self.stem + self.suffix])


@dataclass(slots=True)
class Record:
    """The labels of one image."""

    file: Path
    names: list[ImageName]
    """The most trusted first."""
    part: str = ""
    """Which part of the file it is, where one file labels many images."""
    split: Split | None = None
    shapes: list[Shape] = field(default_factory=list)
    attributes: list[tuple[str, str]] = field(default_factory=list)
    """What is said beside the classes, each text with its shape's class, or with "" for the whole image."""
    extent: Extent | None = None
    """The image's width and height as it was labelled; None means the image's own."""
    relative: bool = False
    """Whether coordinates run from 0 to 1."""
    is_mask: bool = False
    """Whether the file is itself the image's mask."""
    problem: Problem | None = None

    @classmethod
    def of_file(cls, file: Path) -> "Record":
        """For a file that labels one image, and is named after it."""
        return cls(file, [ImageName(file.stem)])

    @property
    def where(self) -> str:
        return f"{self.file}, {self.part}" if self.part else str(self.file)

    @property
    def is_empty(self) -> bool:
        return not (self.shapes or self.is_mask or self.problem)

    def describe(self, label: str, attributes: Mapping[str, Any]) -> None:
        """A tick box speaks by its name, and any other attribute by its value."""
        for name, value in attributes.items():
            is_ticked = str(value).strip().lower() in ("true", "yes", "1")
            self.attributes.append((label, str(name if is_ticked else value).strip()))

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Keep a malformed label as this record's problem, and carry on after the block."""
        try:
            yield
        except LabelError as error:
            self.problem = error.problem
        except KeyError as error:
            self.problem = Problem(self.where, f"{error} is missing")
        except UnicodeError:
            self.problem = Problem(self.where, NOT_UTF8)
        except _MALFORMED as error:
            self.problem = Problem(self.where, in_one_line(error))


@dataclass
class Listing:
    """A dataset's labels in one format."""

    format: str
    records: list[Record] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)
    """Those that the dataset declares, used or not."""
    numbers: set[tuple[str, str]] = field(default_factory=set)
    """The classes' numbers, each with its name."""
    lists_images: bool = False
    """Whether smoke-free images have records too, so that an image without one was never labelled."""
    declared: list[tuple[Path, Split]] = field(default_factory=list)
    """The images of each split, where a data.yaml gives them."""
    read: set[Path] = field(default_factory=set)
    """The files that were used, beside those of the records."""
    problems: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def kind(self) -> str:
        return "masks" if self.format == "masks" else f"{self.format} labels"

    @contextmanager
    def adding(self, record: Record) -> Iterator[Record]:
        """Add a record, which the block fills in."""
        self.records.append(record)
        with record.reading():
            yield record


def lines_of(file: Path) -> list[tuple[int, str]]:
    """The numbered lines of a list or a table, without blank ones and comments."""
    try:
        text = file.read_text("utf-8-sig")
    except UnicodeError:
        raise InvalidDataset(f"{file} {NOT_UTF8}.") from None
    if "\0" in text:
        raise InvalidDataset(f"{file} {NOT_UTF8}.")
    lines = enumerate(map(str.strip, text.splitlines()), 1)
    return [(number, line) for number, line in lines if line and not re.match(r"#(?![0-9a-f]{6})", line)]


def points(values: Any, where: str) -> Floats:
    """Flat or paired numbers, as (N, 2)."""
    try:
        parsed = np.asarray(values, dtype=np.float64).reshape(-1, 2)
    except (ValueError, TypeError):
        raise LabelError(where, f"{str(values)[:80]} is not a list of x and y numbers") from None
    if not (np.abs(parsed) < 1e9).all():
        raise LabelError(where, "a coordinate is missing, infinite or not a number")
    return parsed.astype(np.float32)


def declared_extent(width: Any, height: Any) -> Extent | None:
    """Some tools write a size of zero, or none."""
    extent = float(width or 0), float(height or 0)
    return extent if all(0 < side < math.inf for side in extent) else None
