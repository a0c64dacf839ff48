"""YOLO text labels, boxes or polygons, with or without a data.yaml."""

from pathlib import Path
from typing import Any

import numpy as np
import yaml

from plumeline.core.errors import InvalidDataset, in_one_line
from plumeline.datasets.readers.listing import Entry, LabelError, Listing, Shape, points
from plumeline.datasets.readers.tree import Tree, comparable, split_in
from plumeline.datasets.sample import Problem, Split

_PAIRED_FOLDERS = ("images", "image", "img", "jpegimages", "labels", "label")
_NAME_FILES = ("classes.txt", "obj.names", "classes.names", "_darknet.labels")


def _configuration(tree: Tree, chosen: Path | None) -> dict[str, Any]:
    for file in [chosen] if chosen else sorted(tree.ending(".yaml", ".yml"), key=lambda f: len(f.parts)):
        try:
            content = yaml.safe_load(file.read_bytes())
        except yaml.YAMLError as error:
            raise InvalidDataset(f"{file} is not valid YAML: {in_one_line(error)}") from None
        if isinstance(content, dict) and {"names", "train"} & set(content):
            return content | {"file": file}
    return {}


def _class_names(tree: Tree, configuration: dict[str, Any]) -> dict[str, str]:
    names = configuration.get("names")
    if not names and (file := next((f for f in tree.files if f.name.lower() in _NAME_FILES), None)):
        names = [line.strip() for line in file.read_text("utf-8-sig", "replace").strip().splitlines()]
    pairs = (
        names.items()
        if isinstance(names, dict)
        else enumerate([names] if isinstance(names, str) else names or [])
    )
    return {str(index): str(name) for index, name in pairs}


def _locate(written: str, bases: list[Path]) -> Path | None:
    """Exports name places on other machines, so drop leading folders until one exists here."""
    parts = Path(written.replace("\\", "/")).parts
    tails = [Path(*parts[start:]) for start in range(len(parts))] or [Path()]
    if any(map(split_in, parts[-2:])):  # dropping the split's own name would find all the images
        tails = [tail for tail in tails if split_in(*tail.parts)]
    tails.sort(
        key=lambda tail: tail.is_absolute() or ".." in tail.parts or len(tail.parts) < min(2, len(parts))
    )
    return next((base / tail for tail in tails for base in bases if (base / tail).exists()), None)


def _declared_images(configuration: dict[str, Any], listing: Listing) -> list[tuple[Path, Split | None]]:
    found: list[tuple[Path, Split | None]] = []
    for key, places in configuration.items():
        if not (split := split_in(str(key))) or not places or not isinstance(places, str | list):
            continue
        home = configuration["file"].parent
        bases = [home / str(configuration.get("path") or ""), home]
        for written in [places] if isinstance(places, str) else places:
            place = _locate(str(written), bases)
            if place is None:
                listing.problems.append(
                    Problem(str(configuration["file"]), f"{key}: {written} does not exist")
                )
            elif place.is_dir():
                found += [(image, split) for image in Tree(place).images]
            else:
                lines = [line.strip() for line in place.read_text("utf-8-sig", "replace").splitlines()]
                found += [(_locate(n, [place.parent, *bases]) or Path(n), split) for n in lines if n]
    return found


def _place(file: Path) -> str:
    """The same for an image and its label file."""
    parts = [comparable(part) for part in file.with_suffix("").parts]
    return "/".join(part for part in parts[:-1] if part not in _PAIRED_FOLDERS) + "/" + parts[-1]


def _shape(row: list[str], where: str, names: dict[str, str]) -> Shape:
    if len(row) != 5 and (len(row) < 7 or len(row) % 2 == 0):
        raise LabelError(
            where,
            f"expected a class and then 4 numbers or a polygon, with spaces between: {' '.join(row)[:60]}",
        )
    index = row[0].partition(".")[0] if row[0].rstrip("0").endswith(".") else row[0]
    if not index.isdecimal() or (names and index not in names):
        raise LabelError(where, f"{row[0]} is not one of the dataset's class numbers")
    values, label = points(row[1:], where), names.get(index, index)
    if values.min() < -0.05 or values.max() > 1.05:
        worst = values.flat[np.abs(values - 0.5).argmax()]
        raise LabelError(where, f"{worst:g} is not between 0 and 1; YOLO coordinates are shares of the image")
    if len(values) > 2:
        return Shape(label, where, polygons=[values])
    if values[1].min() < 0:
        raise LabelError(where, "the width or height is negative")
    return Shape(label, where, corners=np.stack([values[0] - values[1] / 2, values[0] + values[1] / 2]))


def read(tree: Tree, chosen: Path | None) -> Listing | None:
    configuration = _configuration(tree, chosen)
    names = _class_names(tree, configuration)
    listing = Listing("YOLO", classes=list(names.values()))
    images = _declared_images(configuration, listing) or [(i, tree.split_of(i)) for i in tree.images]
    texts = tree.ending(".txt")
    outside = {
        image.parent for image, _ in images if ".." in image.parts or not image.is_relative_to(tree.root)
    }
    for folder in outside:
        beside = Path(*("labels" if part == "images" else part for part in folder.parts))
        texts += [*folder.glob("*.txt"), *beside.glob("*.txt")]
    labels = {_place(text): text for text in texts}
    if not any(_place(image) in labels for image, _ in images):
        return None
    for image, split in images:
        label = labels.get(_place(image))
        with listing.reading(label):
            rows = [line.split() for line in label.read_text("utf-8-sig").splitlines()] if label else []
            shapes = [_shape(row, f"{label}:{number}", names) for number, row in enumerate(rows, 1) if row]
            listing.entries.append(Entry(image, split, shapes, relative=True, labelled=label is not None))
    pictured = {_place(image) for image in (*tree.images, *(image for image, _ in images))}
    for place, text in labels.items():
        if place not in pictured and "labels" in text.parts[-3:-1] and text.name.lower() not in _NAME_FILES:
            listing.problems.append(Problem(str(text), "there is no image of this name"))
    return listing
