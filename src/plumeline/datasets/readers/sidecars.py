"""Pascal VOC and LabelMe, which both keep one label file for each image."""

import json
from collections.abc import Callable
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from plumeline.datasets.readers.listing import Entry, LabelError, Listing, Shape, declared_extent, points
from plumeline.datasets.readers.tree import Tree

# A file's shapes, the image name that it gives and its declared size; None if it is some other file.
Parsed = tuple[list[Shape], str, tuple[float, float] | None] | None


def _voc(file: Path) -> Parsed:
    root = ElementTree.parse(file).getroot()
    if root.tag != "annotation":
        return None
    shapes = []
    for number, thing in enumerate(root.findall("object"), 1):
        where = f"{file}, object {number}"
        corners = points(
            [thing.findtext(f"bndbox/{side}") for side in ("xmin", "ymin", "xmax", "ymax")], where
        )
        shapes.append(Shape(thing.findtext("name", "").strip(), where, corners))
    extent = declared_extent(root.findtext("size/width"), root.findtext("size/height"))
    return shapes, root.findtext("filename", "").strip(), extent


def _labelme(file: Path) -> Parsed:
    content = json.loads(file.read_bytes())
    if not isinstance(content, dict) or "shapes" not in content:
        return None
    shapes = []
    for number, drawn in enumerate(content["shapes"], 1):
        where, kind = f"{file}, shape {number}", drawn.get("shape_type") or "polygon"
        vertices, label = points(drawn["points"], where), str(drawn["label"]).strip()
        if kind == "rectangle":
            shapes.append(Shape(label, where, np.stack([vertices.min(0), vertices.max(0)])))
        elif kind == "circle":
            angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
            ring = np.linalg.norm(vertices[1] - vertices[0]) * np.stack([np.cos(angles), np.sin(angles)], 1)
            shapes.append(Shape(label, where, polygons=[vertices[0] + ring]))
        else:  # a point or a line has no area, which is a problem only if it is labelled as smoke
            shapes.append(Shape(label, f"{where} ({kind})", polygons=[vertices] if kind == "polygon" else []))
    return (
        shapes,
        content.get("imagePath") or "",
        declared_extent(content.get("imageWidth"), content.get("imageHeight")),
    )


def _read(name: str, files: list[Path], parse: Callable[[Path], Parsed], tree: Tree) -> Listing | None:
    listing, claimed = Listing(name), set()
    for file in files:
        image = tree.find_image(f"{file.stem}.image", file)  # renaming leaves the name inside stale
        claimed.add(image)
        with listing.reading(file):
            if (parsed := parse(file)) is None:
                continue
            shapes, named, extent = parsed
            if not (image := image or tree.find_image(named, file)):
                raise LabelError(file, f"its image {named} was not found")
            claimed.add(image)
            listing.entries.append(Entry(image, tree.split_of(image), shapes, extent))
    if not listing.entries and not (listing.problems and claimed - {None}):
        return None
    rest = [i for i in tree.images if i not in claimed]
    listing.entries += [Entry(image, tree.split_of(image), labelled=False) for image in rest]
    return listing


def read_voc(tree: Tree, chosen: Path | None) -> Listing | None:
    return _read("Pascal VOC", tree.ending(".xml"), _voc, tree)


def read_labelme(tree: Tree, chosen: Path | None) -> Listing | None:
    return _read("LabelMe", tree.ending(".json"), _labelme, tree)
