"""Label Studio's JSON and JSON-MIN: rectangles, polygons, ellipses and brush masks."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

import numpy as np

from plumeline.datasets.classes import is_called_smoke
from plumeline.datasets.readers import regions
from plumeline.datasets.readers.listing import (
    ImageName,
    LabelError,
    Listing,
    Record,
    Shape,
    declared_extent,
    points,
)
from plumeline.datasets.readers.tree import split_in
from plumeline.media import rle
from plumeline.schema.prediction import Rle

Json = dict[str, Any]


class _Bits:
    def __init__(self, data: bytes) -> None:
        self._bits = "".join(f"{byte:08b}" for byte in data)
        self._position = 0

    def take(self, count: int) -> int:
        self._position += count
        if self._position > len(self._bits):
            raise ValueError("a brush mask is cut short")
        return int(self._bits[self._position - count : self._position], 2)


def _brush(packed: list[int], record: Record) -> Rle:
    """RGBA values, packed as bits: a header, then runs that repeat one value or spell theirs out."""
    width, height = regions.mask_size(record.extent, record.where)
    bits = _Bits(bytes(packed))
    if bits.take(32) != width * height * 4:
        raise LabelError(record.where, f"a brush mask does not have the image's {width}×{height} pixels")
    value_bits = bits.take(5) + 1
    length_bits = [bits.take(4) + 1 for _ in range(4)]
    values = np.zeros(width * height * 4, np.uint8)
    start = 0
    while start < len(values):
        repeats = bits.take(1)
        length = bits.take(length_bits[bits.take(2)]) + 1
        values[start : start + length] = [bits.take(value_bits) for _ in range(1 if repeats else length)]
        start += length
    alpha = values[3::4].reshape(height, width)
    return rle.from_mask(alpha > alpha.max() / 2)


def _choices(region: Json) -> list[str]:
    """A taxonomy's choice is a path, such as Smoke/White."""
    chosen = [*region.get("choices", []), *region.get("taxonomy", [])]
    return ["/".join(map(str, one)) if isinstance(one, list) else str(one) for one in chosen]


def _shapes(region: Json, record: Record) -> list[Shape]:
    """One for each of the region's classes. Coordinates are percentages of the image."""
    where = record.where
    labels = [label for key in region if key.endswith("labels") for label in region[key]]
    choices = _choices(region)
    rotation = float(region.get("rotation") or 0)
    if rotation and not record.extent:
        raise KeyError("original_width")
    size = np.array(record.extent or (1, 1), np.float32)  # turning keeps its angles only in pixels
    geometry: Json
    if "rle" in region:
        geometry = {"rle": _brush(region["rle"], record)}
    elif "points" in region:
        geometry = {"polygons": [points(region["points"], where) / 100]}
    elif "radiusX" in region:
        centre, radii = points([region[key] for key in ("x", "y", "radiusX", "radiusY")], where) * size / 100
        geometry = {"polygons": [regions.ellipse(centre, radii, rotation) / size]}
    elif "height" in region:
        corner, sides = points([region[key] for key in ("x", "y", "width", "height")], where) * size / 100
        box = regions.upright_box(np.stack([corner, corner + sides]), rotation, pivot=corner)
        geometry = {"corners": box / size}
    else:
        tags = [Shape(choice, where, is_tag=True) for choice in choices]
        return tags + [Shape(str(label), where) for label in labels]
    labels = labels or choices or [region["from_name"]]
    return [Shape(str(label), where, **geometry) for label in labels]


def _regions(results: list[Json]) -> list[Json]:
    """A region's outline and its class may be two results of one id."""
    merged: dict[object, Json] = defaultdict(dict)
    for number, result in enumerate(results):
        value = result.get("value", {})
        outline = str([value[key] for key in ("x", "y", "points", "rle") if key in value])
        merged[result.get("id", number), outline].update(result | value)
    return list(merged.values())


def _accepted_results(task: Json, where: str) -> list[Json]:
    """A model's predictions, drafts and skipped tasks are no labels."""
    finished = [one for one in task.get("annotations") or [] if not one.get("was_cancelled")]
    annotations = [one for one in finished if one.get("ground_truth")] or finished
    if not annotations:
        raise LabelError(where, "was skipped or never annotated")
    if len({str([result.get("value") for result in one["result"]]) for one in annotations}) > 1:
        raise LabelError(where, f"has {len(annotations)} annotations that differ; mark one as ground truth")
    return annotations[0]["result"]


def _minimal_regions(task: Json, where: str) -> list[Json]:
    """JSON-MIN keeps each control's regions under the control's name."""
    if not task["annotation_id"]:
        raise LabelError(where, "was never annotated")
    found = []
    for name, value in task.items():
        if isinstance(value, list):
            found += [{"from_name": name} | region for region in value if isinstance(region, dict)]
        elif isinstance(value, str | dict) and re.match("choice|class|label", name):
            found.append(value if isinstance(value, dict) else {"choices": [value]})
    return found


def _image_name(data: Json, where: str) -> ImageName:
    """From an upload's address, a local file's or a URL, under whichever key the project uses."""
    names = {}
    for key, address in data.items():
        if isinstance(address, str):
            url = urlsplit(address, allow_fragments=False)
            name = ImageName.parse(parse_qs(url.query).get("d", [unquote(url.path)])[0])
            if name.suffix:
                names[key] = name._replace(folders=()) if "/upload/" in url.path else name
    if "image" not in names and len(names) != 1:
        raise LabelError(where, f"names {len(names)} images, and should name one")
    return names.get("image") or names.popitem()[1]


def _is_task(task: Any) -> bool:
    return isinstance(task, dict) and ("annotation_id" in task or {"data", "annotations"} <= set(task))


def recognises(content: Any) -> bool:
    return any(map(_is_task, content if isinstance(content, list) else [content]))


def read(file: Path, content: list[Json] | Json, listing: Listing) -> None:
    listing.lists_images = True
    split = split_in(file.stem)
    for number, task in enumerate(content if isinstance(content, list) else [content], 1):
        part = f"task {task.get('id', number)}"
        with listing.adding(Record(file, [], part, split, relative=True)) as record:
            record.names.append(_image_name(task.get("data", task), record.where))
            if "annotation_id" in task:
                found = _minimal_regions(task, record.where)
            else:
                found = _regions(_accepted_results(task, record.where))
            for region in found:
                extent = declared_extent(region.get("original_width"), region.get("original_height"))
                record.extent = extent or record.extent
                record.shapes += (shapes := _shapes(region, record))
                label = next((shape.label for shape in shapes if not shape.is_tag), "")
                remarks = [*_choices(region), *map(str, np.ravel(region.get("text", [])))]
                if not any(is_called_smoke(shape.label) for shape in shapes):
                    record.attributes += [(label, remark) for remark in remarks]
