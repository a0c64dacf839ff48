"""CVAT's own XML, "for images" and "for video"."""

from collections import defaultdict
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from plumeline.core.geometry import Floats
from plumeline.datasets.readers import regions
from plumeline.datasets.readers.listing import (
    Extent,
    ImageName,
    LabelError,
    Listing,
    Record,
    Shape,
    declared_extent,
    points,
)
from plumeline.datasets.readers.tree import split_in


def _patch(drawn: Element, where: str) -> np.ndarray:
    """The runs go along the rows of the mask's own box, and start with background."""
    width, height = regions.mask_size(declared_extent(drawn.get("width"), drawn.get("height")), where)
    runs = [int(run) for run in drawn.attrib["rle"].split(",")]
    if sum(runs) != width * height or min(runs) < 0:
        raise LabelError(where, "the run lengths do not add up to the mask's size")
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(height, width)


def _shape(drawn: Element, label: str, record: Record) -> Shape:
    where = f"{record.where}, {drawn.tag}"
    attributes = {one.get("name", ""): one.text for one in drawn.findall("attribute")}
    record.describe("" if drawn.tag == "tag" else label, attributes)
    rotation = float(drawn.get("rotation") or 0)

    def coordinates(*names: str) -> Floats:
        return points([drawn.attrib[name] for name in names], where)

    match drawn.tag:
        case "box":
            return Shape(label, where, regions.upright_box(coordinates("xtl", "ytl", "xbr", "ybr"), rotation))
        case "polygon":
            ring = points([pair.split(",") for pair in drawn.attrib["points"].split(";")], where)
            return Shape(label, where, polygons=[ring])
        case "ellipse":
            centre, radii = coordinates("cx", "cy", "rx", "ry")
            return Shape(label, where, polygons=[regions.ellipse(centre, radii, rotation)])
        case "mask":
            [corner] = coordinates("left", "top")
            return Shape(label, where, rle=regions.pasted(_patch(drawn, where), corner, record.extent, where))
    return Shape(label, where, is_tag=drawn.tag == "tag")


def _record(file: Path, part: str, name: str, subset: str, extent: Extent | None) -> Record:
    """A project's export has a folder of images for each subset."""
    path = f"{subset}/{name}" if subset else name
    return Record(file, [ImageName.parse(path)], part, split_in(subset or file.stem), extent=extent)


def _read_images(file: Path, root: Element, listing: Listing) -> None:
    listing.lists_images = True
    for image in root.findall("image"):
        extent = declared_extent(image.get("width"), image.get("height"))
        part = f"image {image.get('id')}"
        record = _record(file, part, image.attrib["name"], image.get("subset", ""), extent)
        with listing.adding(record):
            record.shapes = [_shape(drawn, drawn.attrib["label"], record) for drawn in image]


def _read_tracks(file: Path, root: Element, listing: Listing) -> None:
    """The export gives a track's shape in every frame, and numbers the frames' files."""
    if len(root.findall("meta//task")) > 1:
        raise LabelError(file, "holds the tracks of several videos; export it as CVAT for images")
    frames = defaultdict(list)
    for owner in (*root.findall("track"), *root.findall("tag")):
        for drawn in owner if owner.tag == "track" else [owner]:
            if drawn.get("outside") != "1":
                frames[owner.get("subset", ""), int(drawn.attrib["frame"])].append((drawn, owner))
    extent = declared_extent(*(root.findtext(f"meta//original_size/{side}") for side in ("width", "height")))
    for (subset, frame), drawings in frames.items():
        with listing.adding(_record(file, f"frame {frame}", f"frame_{frame:06d}", subset, extent)) as record:
            record.shapes = [_shape(drawn, owner.attrib["label"], record) for drawn, owner in drawings]


def recognises(content: Any) -> bool:
    return isinstance(content, Element) and content.tag == "annotations"


def read(file: Path, root: Element, listing: Listing) -> None:
    listing.classes += [name.text for name in root.findall("meta//labels/label/name") if name.text]
    if root.find("image") is None:
        _read_tracks(file, root, listing)
    elif root.find("track") is None:
        _read_images(file, root, listing)
    else:
        raise LabelError(file, "holds both images and tracks; export it again as CVAT for images")
