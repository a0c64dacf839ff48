"""What each mask value means, decided once for the whole dataset."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np

from plumeline.core.errors import InvalidDataset
from plumeline.core.geometry import Pixels
from plumeline.datasets.classes import smoke_among
from plumeline.datasets.mask_files import (
    BLACK,
    NOISE,
    WHITE,
    Colour,
    FlatMask,
    Value,
    brightest,
    hex_of,
    read_mask,
)
from plumeline.datasets.mask_survey import STRANGE, Contents, Survey, distinct, off_blend
from plumeline.datasets.readers.legends import BACKGROUND, Legend
from plumeline.datasets.readers.listing import LabelError

_VOC_VOID = Value.of((224, 224, 192))
_PATCH = np.ones((3, 3), np.uint8)


def _colours_in(names: Iterable[str]) -> list[Colour]:
    colours: list[Colour] = []
    for name in names:
        if re.fullmatch("#[0-9a-f]{6}", name):
            colours.append(tuple(bytes.fromhex(name[1:])))
        elif name.isdecimal() and int(name) < 256:
            colours.append((int(name),) * 3)
    return colours


def _listed(values: Iterable[Value]) -> str:
    return ", ".join(value.name for value in sorted(values, key=lambda value: value.colour))


class MaskMeaning:
    def __init__(self, files: Iterable[Contents], legend: Legend, asked: Sequence[str]) -> None:
        self.notes: list[str] = []
        self._survey = Survey(files, _colours_in([*legend, *asked]))
        self._indices = self._survey.indices()
        self._legend = legend
        self._background = self._find_background(asked)
        marks = sorted(set(self._survey.areas) - self._background, key=lambda value: value.colour)
        void = [value for value in marks if self._is_void(value, marks, asked)]
        if void:
            self.notes.append(f"In the masks, {_listed(void)} marks pixels to ignore, which are not smoke.")
        if blends := self._survey.blends:
            self.notes.append(f"{len(blends)} mask values lie only along edges, and are taken as smoothing.")
        marks = [value for value in marks if value not in void]
        names = self._class_names(marks, asked)
        declared = [name for given in legend.values() for name in given if not BACKGROUND.fullmatch(name)]
        self.classes = list(dict.fromkeys([*declared, *names.values()]))
        aliases = {(alias, names[value]) for value in marks for alias in self._aliases(value)}
        if len(self.classes) == 1 and not declared and set(asked) <= {"smoke"}:
            self.smoke_classes = self.classes
        else:
            self.smoke_classes = smoke_among(self.classes, asked, aliases, self.notes)
        self._smoke = {value for value in marks if names[value] in self.smoke_classes}
        self._unnamed = {value for value in marks if declared and names[value] not in declared} - self._smoke
        self._is_binary = self._smoke == set(marks) and self._background == {BLACK} and not void
        if sum(self._survey.areas[value] for value in self._smoke) > self._survey.areas.total() * 0.6:
            self.notes.append("Smoke covers most of the masks. If it is the black, give --smoke-class 0.")

    def _aliases(self, value: Value) -> list[str]:
        index = [str(self._indices[value])] if value in self._indices else []
        return [hex_of(value.colour), value.name, *index]

    def _given_name(self, value: Value) -> str | None:
        given = next((self._legend[alias] for alias in self._aliases(value) if alias in self._legend), {})
        if len({name.casefold() for name in given}) > 1:
            places = " but ".join(f"{name} in {file}" for name, file in given.items())
            raise InvalidDataset(f"Mask value {value.name} is {places}. Use one meaning for all the masks.")
        return next(iter(given), None)

    def _find_background(self, asked: Sequence[str]) -> set[Value]:
        """Black and whatever is called so; in masks without black, their commonest colour."""
        areas = self._survey.areas
        background = {value for value in areas if BACKGROUND.fullmatch(self._given_name(value) or "")}
        is_asked = {"0", "#000000"}.intersection(asked) and 0 < areas[BLACK] < areas.total() / 2
        if BLACK in background or not (is_asked or self._given_name(BLACK)):
            background.add(BLACK)
        coloured = [
            values
            for values in self._survey.together
            if len(values) > 1 and not values & {BLACK, *background} and any("#" in v.name for v in values)
        ]
        if coloured:
            commonest = max(sorted(frozenset().union(*coloured)), key=lambda value: areas[value])
            is_named = self._given_name(commonest) or set(self._aliases(commonest)).intersection(asked)
            if not is_named and not self._survey.are_together(commonest, [BLACK]):
                background.add(commonest)
                self.notes.append(f"In the masks, {commonest.name} is taken as the background.")
        return background

    def _is_void(self, value: Value, marks: Sequence[Value], asked: Sequence[str]) -> bool:
        """Pascal VOC's outline colour, and 255 where some mask has it beside a class number."""
        if self._given_name(value) or set(self._aliases(value)).intersection(asked):
            return False
        numbered = [mark for mark in marks if max(mark.colour) < NOISE or self._given_name(mark)]
        if value == _VOC_VOID or (value != WHITE and self._indices.get(value) == 255):
            return True
        if self._indices.get(value) == 255:
            numbered = [mark for mark in marks if self._indices.get(mark, 255) < NOISE]
        return value == WHITE and self._survey.are_together(value, numbered)

    def _are_alike(self, marks: Sequence[Value]) -> bool:
        """Whether these are one class as different tools save it: as 1, as 255 or as one colour."""
        colours = [mark for mark in marks if mark.name not in ("1", "255")]
        if len(colours) > 1 or any("#" not in c.name or self._indices.get(c, 1) != 1 for c in colours):
            return False
        return not any(self._survey.are_together(mark, marks) for mark in marks)

    def _class_names(self, marks: Sequence[Value], asked: Sequence[str]) -> dict[Value, str]:
        greys = {mark.name for mark in marks}
        names = {}
        for mark in marks:
            index = str(self._indices.get(mark))  # a palette's class 2 is the grey masks' class 2
            names[mark] = self._given_name(mark) or (index if index in greys else mark.name)
        declared = {
            name for given in self._legend.values() for name in given if not BACKGROUND.fullmatch(name)
        }
        is_picked = len(marks) > 1 and any(set(self._aliases(mark)).intersection(asked) for mark in marks)
        if len(declared) > 1 or is_picked or not self._are_alike(marks):
            return names
        if len(marks) > 1:
            self.notes.append(f"No mask holds two of the values {_listed(marks)}, so they are one class.")
        if declared or len(marks) > 1 or list(marks) == [WHITE]:
            return dict.fromkeys(marks, next(iter(declared), "smoke"))
        return names

    def smoke_in(self, file: Path) -> Pixels:
        """Zeros and ones."""
        mask = read_mask(file)
        if not isinstance(mask, FlatMask):
            return self._from_soft(mask.pixels, mask.is_lossy, file)
        if unnamed := self._unnamed.intersection(mask.values.values()):
            raise LabelError(file, f"holds {_listed(unnamed)}, which the list of classes does not name")
        if self._background.issuperset(mask.values.values()):
            return np.zeros_like(mask.codes)
        colours = np.zeros((256, 3), np.uint8)
        is_smoke = np.zeros(256, np.uint8)
        for code, value in mask.values.items():
            colours[code] = value.colour
            is_smoke[code] = value in self._smoke
        if self._survey.blends.intersection(mask.values.values()):
            return self._from_soft(colours[mask.codes], False, file)
        return np.asarray(cv2.LUT(mask.codes, is_smoke))

    def _from_soft(self, pixels: Pixels, is_lossy: bool, file: Path) -> Pixels:
        brightness = brightest(pixels)
        peak = int(brightness.max())
        if is_lossy and peak <= NOISE and BLACK in self._background:
            # JPEG keeps black exactly, and may wipe out a small region of a class number altogether.
            is_noise = np.bincount(brightness.ravel()).max() < brightness.size / 2
            if (peak and not is_noise) or any(0 < max(value.colour) < NOISE for value in self._smoke):
                raise LabelError(file, "may hold class numbers, which JPEG damages; save the masks as PNG")
            return np.zeros_like(brightness)
        if self._is_binary:
            if len(levels := [level for value in self._smoke if (level := max(value.colour)) > NOISE]) > 1:
                peak = min(peak, *levels)
            return (brightness > max(peak / 2, NOISE if is_lossy else 0)).astype(np.uint8)
        return self._by_nearest_class(pixels, file)

    def _by_nearest_class(self, pixels: Pixels, file: Path) -> Pixels:
        values = sorted({*self._survey.areas, *self._background})
        palette = {value.colour for value in values}
        used, codes, _ = distinct(pixels)
        nearest = np.array([np.square(used - value.colour).sum(1) for value in values]).argmin(0)
        smoke = np.array([value in self._smoke for value in values], np.uint8)[nearest][codes]
        present = {values[index].colour for index in np.unique(nearest)}
        blended = any(off_blend(np.array([one]), present - {one})[0] < NOISE for one in present)
        strange = (off_blend(used, palette) > STRANGE)[codes].astype(np.uint8)
        if blended or cv2.erode(strange, _PATCH).any():
            raise LabelError(
                file,
                "has smoothed edges or compression, and its classes cannot be told apart; "
                "save it as PNG with exact values, resized by nearest neighbour",
            )
        return smoke
