"""YOLO and Darknet text labels: boxes or polygons."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from plumeline.datasets.readers import legends
from plumeline.datasets.readers.listing import LabelError, Listing, Record, Shape, points
from plumeline.datasets.readers.tree import Tree, comparable
from plumeline.datasets.readers.yolo_project import Names, Project, is_names_file, names_in

_ROW = re.compile(rb"^\W*\w+([ \t,;]+[-+.\deE]+){4}", re.MULTILINE)
_WHOLE_NUMBER = re.compile(r"(\d+)(\.0*(e\+00)?)?")

Row = list[str]


def _is_label_file(file: Path, tree: Tree) -> bool:
    """By its name, its folder or its first rows: a README or a list of images is none."""
    if is_names_file(file) or file.name.lower() in legends.FILE_NAMES:
        return False
    if comparable(file.stem) in tree.stems or not file.is_file():
        return True
    if "labels" in tree.folders_of(file) and not file.name.lower().startswith("readme"):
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


def _has_track_ids(rows: Iterable[Row]) -> bool:
    """Seven columns are a triangle, or a box with a confidence and a track id. All the rows tell which."""
    has_polygons = False
    for row in rows:
        if len(row) == 7 and (whole := _WHOLE_NUMBER.fullmatch(row[6])):
            if int(whole[1]) > 1:
                return True
        elif len(row) >= 7:
            has_polygons = True
    return not has_polygons


@dataclass(frozen=True)
class _Dialect:
    """How this dataset's rows are read."""

    asked: Collection[str]
    single_class: bool
    has_keypoints: bool
    has_track_ids: bool

    def has_extras(self, row: Row) -> bool:
        """Whether the row is a box with more columns after it."""
        if len(row) == 7 and self.has_track_ids and _WHOLE_NUMBER.fullmatch(row[6]):
            return True
        return len(row) == 6 or (len(row) > 6 and self.has_keypoints)

    def label(self, written: str, names: Names, where: str) -> str:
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
        label = self.label(row[0], names, where)
        if self.has_extras(row):
            row = row[:5]
        if len(row) % 2 == 0:
            raise LabelError(where, f"the polygon has an extra column, {row[-1]}; remove any confidence")
        values = points(row[1:], where)
        if values.min() < -0.05 or values.max() > 1.05:
            worst = values.flat[np.abs(values - 0.5).argmax()]
            raise LabelError(
                where, f"{worst:g} is not between 0 and 1; YOLO coordinates are shares of the image"
            )
        if len(values) > 2:
            return Shape(label, where, polygons=[values])
        if values[1].min() < 0:
            raise LabelError(where, "the width or height is negative")
        return Shape(label, where, corners=np.stack([values[0] - values[1] / 2, values[0] + values[1] / 2]))


def _rows(record: Record) -> dict[int, Row]:
    """By line number."""
    with record.reading():
        text = record.file.read_text("utf-8-sig")
        if "\0" in text:
            raise UnicodeError
        rows = enumerate((line.partition("#")[0].split() for line in text.splitlines()), 1)
        return {number: row for number, row in rows if row}
    return {}


def read(tree: Tree, chosen: Path | None, asked: Collection[str]) -> Listing:
    """`asked` are the classes that were named as smoke, which need not be among the declared ones."""
    listing = Listing("YOLO")
    project = Project(tree, chosen)
    project.declare_images(listing)
    listing.records = [Record.of_file(file) for file in _label_files(tree, listing)]
    if not listing.records:
        return listing
    lists = project.class_lists()
    listing.read.update(lists)
    listing.numbers = {pair for names in lists.values() for pair in names.items()}
    listing.classes = [name for names in lists.values() for name in names.values()]
    folders = dict.fromkeys(record.file.parent for record in listing.records)
    names = {folder: names_in(folder, lists) for folder in folders}
    tables = [_rows(record) for record in listing.records]
    rows = [row for table in tables for row in table.values()]
    dialect = _Dialect(asked, project.says("single_cls"), project.says("kpt_shape"), _has_track_ids(rows))
    for record, table in zip(listing.records, tables, strict=True):
        record.relative = True
        own = names[record.file.parent]
        with record.reading():
            record.shapes = [dialect.shape(row, own, f"{record.file}:{line}") for line, row in table.items()]
    if extended := sum(map(dialect.has_extras, rows)):
        listing.notes.append(
            f"{extended} rows have extra columns after the box (a confidence, a track id or keypoints), "
            "which are dropped."
        )
    if dialect.single_class and len(set(listing.classes)) == 1 and not asked:
        listing.notes.append(f"single_cls is set, so every row counts as {listing.classes[0]}.")
    return listing
