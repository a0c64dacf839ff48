"""YOLO and Darknet text labels: boxes or polygons."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from plumeline.datasets.readers import legends
from plumeline.datasets.readers.listing import NOT_UTF8, LabelError, Listing, Record, Shape, points
from plumeline.datasets.readers.tree import Tree, comparable
from plumeline.datasets.readers.yolo_project import Names, Project, is_names_file, names_by_folder

_ROW = re.compile(rb"^\W*\w+([ \t,;]+[-+.\deE]+){4}", re.MULTILINE)
_NO_LABELS = re.compile("readme.*|train|trainval|val|valid|test", re.IGNORECASE)
_WHOLE_NUMBER = re.compile(r"(\d+)(\.0*(e\+00)?)?")
_OVERSHOOT = 0.05

Row = list[str]


def _is_label_file(file: Path, tree: Tree) -> bool:
    """By its name, its folder or its first rows: a README or a list of images is none."""
    if is_names_file(file) or file.name.lower() in legends.FILE_NAMES:
        return False
    if comparable(file.stem) in tree.stems or not file.is_file():
        return True
    if "labels" in tree.folders_of(file) and not _NO_LABELS.fullmatch(file.stem):
        return True
    with file.open("rb") as stream:
        return bool(_ROW.search(stream.read(1000)))


def _label_files(tree: Tree, listing: Listing) -> list[Path]:
    """With those of the images that a data.yaml names outside the folder."""
    files = [file for file in tree.ending(".txt") if file not in listing.read and _is_label_file(file, tree)]
    inside = set(tree.images)
    for folder in sorted({image.parent for image, _ in listing.declared if image not in inside}):
        beside = Path(*("labels" if part == "images" else part for part in folder.parts))
        files += [file for one in (folder, beside) for file in one.glob("*.txt") if not is_names_file(file)]
    return list(dict.fromkeys(files))


def _rows(file: Path) -> dict[int, Row]:
    """By line number."""
    text = file.read_text("utf-8-sig")
    if "\0" in text:
        raise LabelError(file, NOT_UTF8)
    rows = enumerate((line.partition("#")[0].split() for line in text.splitlines()), 1)
    return {number: row for number, row in rows if row}


def _could_be_tracked_box(row: Row, where: str) -> bool:
    """Seven columns are a triangle, or a box with a confidence and a track id."""
    if len(row) != 7 or not _WHOLE_NUMBER.fullmatch(row[6]):
        return False
    centre, sides = points(row[1:5], where)
    return float(row[6]) > 1 or bool((np.abs(centre - 0.5) + sides / 2 <= 0.5 + _OVERSHOOT).all())


@dataclass
class _RowReader:
    files: list[Path]
    asked: Collection[str]
    single_class: bool
    has_keypoints: bool
    shortened: int = 0
    """How many rows had extra columns."""

    @cached_property
    def _has_polygons(self) -> bool:
        for file in self.files:
            with suppress(LabelError, OSError, UnicodeError):  # reported when that file is read
                if any(len(row) >= 7 and not _could_be_tracked_box(row, "") for row in _rows(file).values()):
                    return True
        return False

    def _has_extras(self, row: Row, where: str) -> bool:
        """Whether the row is a box with more columns after it."""
        if len(row) == 6 or (len(row) > 6 and self.has_keypoints):
            return True
        if not _could_be_tracked_box(row, where):
            return False
        if float(row[6]) > 1 or not self._has_polygons:
            return True
        if row[6].isdecimal():
            raise LabelError(
                where,
                f"may be a triangle, or a box with a confidence and track id {row[6]}; "
                f"write {row[6]}.0 for a triangle, or remove the last two columns",
            )
        return False

    def _label(self, written: str, names: Names, where: str) -> str:
        if not (whole := _WHOLE_NUMBER.fullmatch(written)):
            raise LabelError(where, f"{written[:20]} is not a class number")
        number = str(int(whole[1]))
        if number in names or not names or number in self.asked:
            return names.get(number, number)
        if self.single_class and len(names) == 1:
            return number if any(name.isdecimal() for name in self.asked) else next(iter(names.values()))
        raise LabelError(
            where,
            f"{number} is not one of the dataset's class numbers; "
            f"add it to the names, or give --smoke-class {number} if it is smoke",
        )

    def shape(self, row: Row, names: Names, where: str) -> Shape:
        if len(row) < 5:
            expected = "expected a class and then 4 numbers or a polygon, with spaces between"
            raise LabelError(where, f"{expected}: {' '.join(row)[:60]}")
        label = self._label(row[0], names, where)
        if self._has_extras(row, where):
            self.shortened += 1
            row = row[:5]
        if len(row) % 2 == 0:
            raise LabelError(where, f"the polygon has an extra column, {row[-1]}; remove any confidence")
        values = points(row[1:], where)
        if values.min() < -_OVERSHOOT or values.max() > 1 + _OVERSHOOT:
            worst = values.flat[np.abs(values - 0.5).argmax()]
            raise LabelError(
                where, f"{worst:g} is not between 0 and 1; YOLO coordinates are shares of the image"
            )
        if len(values) > 2:
            return Shape(label, where, polygons=[values])
        if values[1].min() < 0:
            raise LabelError(where, "the width or height is negative")
        return Shape(label, where, corners=np.stack([values[0] - values[1] / 2, values[0] + values[1] / 2]))


def read(tree: Tree, chosen: Path | None, asked: Collection[str]) -> Listing:
    """`asked` are the classes that were named as smoke, which need not be among the declared ones."""
    listing = Listing("YOLO")
    project = Project(tree, chosen)
    project.declare_images(listing)
    if not (files := _label_files(tree, listing)):
        return listing
    lists = project.class_lists()
    listing.read.update(lists)
    listing.numbers = {pair for names in lists.values() for pair in names.items()}
    listing.classes = [name for names in lists.values() for name in names.values()]
    names = names_by_folder(dict.fromkeys(file.parent for file in files), lists, listing.notes)
    reader = _RowReader(files, asked, project.says("single_cls"), project.says("kpt_shape"))
    for file in files:
        with listing.adding(Record.of_file(file)) as record:
            record.relative = True
            rows = _rows(file).items()
            record.shapes = [reader.shape(row, names[file.parent], f"{file}:{line}") for line, row in rows]
    if reader.shortened:
        listing.notes.append(
            f"{reader.shortened} rows have extra columns after the box (a confidence, a track id or "
            "keypoints), which are dropped."
        )
    if reader.single_class and len(set(listing.classes)) == 1 and not asked:
        listing.notes.append(f"single_cls is set, so every row counts as {listing.classes[0]}.")
    return listing
