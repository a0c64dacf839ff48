"""LabelMe: a JSON file of polygons, rectangles, circles and masks for each image."""

import base64
from pathlib import Path
from typing import Any

import numpy as np

from plumeline.datasets.readers import regions
from plumeline.datasets.readers.listing import (
    Extent,
    ImageName,
    Listing,
    Record,
    Shape,
    declared_extent,
    points,
)
from plumeline.media import images


def _shape(drawn: dict[str, Any], extent: Extent | None, where: str) -> Shape:
    label = str(drawn["label"]).strip()
    vertices = points(drawn["points"], where)
    match kind := drawn.get("shape_type") or "polygon":
        case "polygon":
            return Shape(label, where, polygons=[vertices])
        case "rectangle" | "oriented_rectangle" | "rotation":
            return Shape(label, where, regions.box_around(vertices))
        case "circle":
            radius = np.full(2, np.linalg.norm(vertices[1] - vertices[0]))
            return Shape(label, where, polygons=[regions.ellipse(vertices[0], radius)])
        case "mask":  # a PNG of what lies between the two points
            patch = np.asarray(images.open_image(base64.b64decode(drawn["mask"])).convert("L")) > 0
            return Shape(label, where, rle=regions.pasted(patch, vertices.min(0), extent, where))
    return Shape(label, f"{where} ({kind})")  # no area, which is a problem only if it is smoke


def recognises(content: Any) -> bool:
    return isinstance(content, dict) and "shapes" in content


def read(file: Path, content: dict[str, Any], listing: Listing) -> None:
    with listing.adding(Record.of_file(file)) as record:
        if name := content.get("imagePath"):  # second, because renaming leaves the name inside stale
            record.names.append(ImageName.parse(name))
        record.extent = declared_extent(content.get("imageWidth"), content.get("imageHeight"))
        for number, drawn in enumerate(content["shapes"], 1):
            record.shapes.append(shape := _shape(drawn, record.extent, f"{file}, shape {number}"))
            record.describe(shape.label, {"": drawn.get("description"), **(drawn.get("flags") or {})})
        flags = content.get("flags") or {}
        record.shapes += [Shape(flag, record.where, is_tag=True) for flag in flags if flags[flag]]
