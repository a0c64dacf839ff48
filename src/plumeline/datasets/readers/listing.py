"""What every reader returns: label files parsed, and no image opened yet."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np
from yaml import YAMLError

from plumeline.core.errors import in_one_line
from plumeline.core.geometry import Floats
from plumeline.core.prediction import Rle
from plumeline.datasets.sample import Problem, Split


@dataclass(frozen=True, slots=True)
class Shape:
    label: str
    where: str
    corners: Floats | None = None
    """(2, 2): opposite corners, in either order."""
    polygons: Sequence[Floats] = ()
    rle: Rle | None = None


@dataclass(slots=True)
class Entry:
    image: Path
    split: Split | None
    shapes: list[Shape] = field(default_factory=list)
    extent: tuple[float, float] | None = None
    """The width and height that the shapes' coordinates span; None means the image's own."""
    relative: bool = False
    """Whether coordinates run from 0 to 1."""
    mask: Path | None = None
    labelled: bool = True


@dataclass
class Listing:
    format: str
    entries: list[Entry] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)
    """Those that the dataset declares, used or not."""
    problems: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def labelled(self) -> int:
        return sum(entry.labelled for entry in self.entries)

    @contextmanager
    def reading(self, where: object) -> Iterator[None]:
        """Record a malformed label as a problem at `where`, and carry on after the block."""
        try:
            yield
        except LabelError as error:
            self.problems.append(error.problem)
        except KeyError as error:
            self.problems.append(Problem(str(where), f"{error} is missing"))
        except UnicodeError:
            self.problems.append(Problem(str(where), "is not UTF-8 text; save it as UTF-8"))
        except (ValueError, TypeError, IndexError, AttributeError, OSError, ParseError, YAMLError) as error:
            self.problems.append(Problem(str(where), in_one_line(error)))


class LabelError(Exception):
    def __init__(self, where: object, message: str) -> None:
        self.problem = Problem(str(where), message)


def points(values: Any, where: str) -> Floats:
    """Flat or paired numbers, as (N, 2)."""
    try:
        parsed = np.asarray(values, dtype=np.float64).reshape(-1, 2)
    except (ValueError, TypeError):
        raise LabelError(where, f"{str(values)[:80]} is not a list of x and y numbers") from None
    if not (np.abs(parsed) < 1e9).all():
        raise LabelError(where, "a coordinate is missing, infinite or not a number")
    return parsed.astype(np.float32)


def declared_extent(width: Any, height: Any) -> tuple[float, float] | None:
    """Some tools write a size of zero, or none."""
    extent = float(width or 0), float(height or 0)
    return extent if all(0 < side < math.inf for side in extent) else None
