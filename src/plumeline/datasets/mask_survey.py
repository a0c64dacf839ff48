"""The values that a dataset's masks hold, gathered from all of them before any is given a meaning."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import combinations_with_replacement
from pathlib import Path

import cv2
import numpy as np

from plumeline.core.errors import PlumelineError
from plumeline.core.geometry import Pixels
from plumeline.datasets.mask_files import (
    BLACK,
    NOISE,
    WHITE,
    Colour,
    FlatMask,
    SoftMask,
    Value,
    brightest,
    distance,
    read_mask,
)

STRANGE = 2 * NOISE
"""A colour that is farther than this from every blend of the classes is not of them."""
_PLATEAU_SHARE = 0.03
"""In a soft mask, a value is a class if it covers this much of what is not dark, in flat patches."""


def off_blend(colours: np.ndarray, ends: Collection[Colour]) -> np.ndarray:
    """How far each of (N, 3) colours is from the nearest blend of two of `ends`."""
    nearest = np.full(len(colours), np.inf)
    for start, end in combinations_with_replacement(np.array(list(ends), float), 2):
        share = ((colours - start) @ (end - start) / max(1, np.square(end - start).sum())).clip(0, 1)
        nearest = np.minimum(nearest, np.abs(colours - start - share[:, None] * (end - start)).max(1))
    return nearest


def _in_patches(pixels: Pixels) -> np.ndarray:
    """Where a pixel is the middle of nine of its own value, as none on a smoothed edge is."""
    spread = cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    return brightest(spread) == 0


@dataclass(frozen=True, slots=True)
class Contents:
    """Of one file."""

    areas: dict[Value, int] = field(default_factory=dict)
    thin: Collection[Value] = ()
    """Values that fill no patch."""
    indices: Collection[tuple[int, Value]] = ()
    """Its palette's."""
    is_soft: bool = False
    peaks: Collection[Colour] = ()
    """In a soft mask, the brightest colours of regions that are too small or noisy to have a flat patch."""


def _flat_contents(mask: FlatMask) -> Contents:
    areas: Counter[Value] = Counter()
    for code, value in mask.values.items():
        areas[value] += mask.areas[code]
    thin = set()
    if len(areas) > 2:
        solid = np.flatnonzero(np.bincount(mask.codes[_in_patches(mask.codes)]))
        thin = set(areas) - {mask.values[code] for code in solid.tolist()}
    return Contents(areas, thin, list(mask.values.items()) if mask.has_palette else ())


def distinct(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The (N, 3) colours of grey or RGB pixels, each pixel's index among them, and their counts."""
    weights = [65536, 256, 1] if pixels.shape[-1] == 3 else [65793]
    packed, codes, counts = np.unique(pixels @ weights, return_inverse=True, return_counts=True)
    return packed[:, None] >> [16, 8, 0] & 255, codes, counts


def _peaks(pixels: Pixels, known: list[Colour]) -> list[Colour]:
    smooth = np.atleast_3d(cv2.medianBlur(pixels, 3))
    colours = distinct(smooth[brightest(smooth) > NOISE])[0]
    peaks: list[Colour] = []
    while len(colours := colours[off_blend(colours, known + peaks) > STRANGE]):
        peaks.append(tuple(colours[colours.max(1).argmax()].tolist()))
    return peaks


def _soft_contents(mask: SoftMask) -> Contents:
    bright = brightest(mask.pixels) > NOISE
    count = int(np.count_nonzero(bright))
    areas = {BLACK: bright.size - count} if count < bright.size else {}
    if not count:
        return Contents(areas, is_soft=True)
    left, top, width, height = cv2.boundingRect(bright.view(np.uint8))
    window = np.s_[max(0, top - 1) : top + height + 1, max(0, left - 1) : left + width + 1]
    pixels = mask.pixels[window]
    colours, _, sizes = distinct(pixels[bright[window] & _in_patches(pixels)])
    for colour, size in zip(colours.tolist(), sizes.tolist(), strict=True):
        if size >= max(4, _PLATEAU_SHARE * count):
            areas[Value.of(tuple(colour))] = size
    return Contents(areas, is_soft=True, peaks=_peaks(pixels, [value.colour for value in (BLACK, *areas)]))


def contents_of(file: Path) -> Contents:
    """Nothing for a broken file, which is reported when its image is opened."""
    try:
        mask = read_mask(file)
    except (PlumelineError, OSError, ValueError):
        return Contents()
    return _flat_contents(mask) if isinstance(mask, FlatMask) else _soft_contents(mask)


class Survey:
    def __init__(self, files: Iterable[Contents], named: Collection[Colour]) -> None:
        """`named` are colours that a legend or the user gives, which are classes however thin they are."""
        self.areas: Counter[Value] = Counter()
        self.together: set[frozenset[Value]] = set()
        """Each set of values that some file holds."""
        self.blends: set[Value] = set()
        """Values that are only ever the smoothed edge between two others."""
        self._by_index: dict[int, set[Value]] = defaultdict(set)
        solid: set[Value] = set()
        approximate: Counter[Value] = Counter()
        soft_sets = set()
        peaks: set[Colour] = set()
        for contents in files:
            if contents.is_soft:
                approximate.update(contents.areas)
                peaks.update(contents.peaks)
                soft_sets.add(frozenset(contents.areas))
                continue
            self.areas.update(contents.areas)
            self.together.add(frozenset(contents.areas))
            solid.update(value for value in contents.areas if value not in contents.thin)
            for index, value in contents.indices:
                self._by_index[index].add(value)
        self._drop_blends({value.colour for value in (BLACK, *solid, *approximate)} | set(named))
        exact = {
            value: self._add_approximate(value, area, named) for value, area in approximate.most_common()
        }
        self.together |= {frozenset(exact[value] for value in values) for values in soft_sets}
        for peak in sorted(peaks, key=lambda colour: (max(colour), colour), reverse=True):
            if off_blend(np.array([peak]), [value.colour for value in (BLACK, *self.areas)])[0] > STRANGE:
                self._add_approximate(Value.of(peak), 1, named)

    def _drop_blends(self, solid: set[Colour]) -> None:
        thin = [value for value in self.areas if value.colour not in solid]
        has_class_numbers = any(0 < max(colour) < NOISE for colour in solid)
        thin = [value for value in thin if not (has_class_numbers and max(value.colour) < NOISE)]
        if thin:
            errors = off_blend(np.array([value.colour for value in thin]), solid)
            self.blends = {
                value for value, error in zip(thin, errors, strict=True) if error <= 2 and len(solid) > 1
            }
        for value in self.blends:
            del self.areas[value]
        self.together = {values - self.blends for values in self.together}

    def _add_approximate(self, value: Value, area: int, named: Collection[Colour]) -> Value:
        """As the known value that compression has moved, if one is near."""
        known = [BLACK, *self.areas, *map(Value.of, named), WHITE]
        nearest = min(known, key=lambda other: distance(other.colour, value.colour))
        exact = nearest if distance(nearest.colour, value.colour) < NOISE else value
        self.areas[exact] += area
        return exact

    def indices(self) -> dict[Value, int]:
        """Palette indices, if they are the same in every file: an optimiser gives each file its own."""
        pairs = [(value, index) for index, values in self._by_index.items() for value in values]
        return dict(pairs) if len(dict(pairs)) == len(pairs) == len(self._by_index) else {}

    def are_together(self, value: Value, others: Collection[Value]) -> bool:
        return any(value in values and (values - {value}).intersection(others) for values in self.together)
