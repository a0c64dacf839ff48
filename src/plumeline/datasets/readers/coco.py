"""COCO JSON: boxes, polygons and run-length masks."""

import re
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

from plumeline.core.limits import MAX_IMAGE_PIXELS
from plumeline.datasets.readers.listing import (
    ImageName,
    LabelError,
    Listing,
    Record,
    Shape,
    declared_extent,
    points,
)
from plumeline.datasets.readers.regions import upright_box
from plumeline.datasets.readers.tree import split_in
from plumeline.datasets.sample import Problem
from plumeline.media import rle
from plumeline.schema.prediction import Rle


def _run_lengths(segmentation: dict[str, Any], where: str) -> Rle:
    (height, width), counts = segmentation["size"], segmentation["counts"]
    if 0 < height * width <= MAX_IMAGE_PIXELS:
        if not isinstance(counts, str) and sum(counts) == height * width and min(counts) >= 0:
            return rle.from_runs(counts, (width, height))
        with suppress(ValueError):  # pycocotools fills what short runs leave with whatever memory held
            if rle.from_mask(rle.to_mask(mask := Rle(size=[height, width], counts=counts))) == mask:
                return mask
    raise LabelError(where, "the run lengths do not add up to the mask's size")


def _shape(annotation: dict[str, Any], names: dict[str, str], file: Path) -> Shape:
    where = f"{file}, annotation {annotation.get('id')}"
    if (label := names.get(str(annotation["category_id"]))) is None:
        raise LabelError(where, f"category {annotation['category_id']} is not among the categories")
    segmentation = annotation.get("segmentation") or []
    corners = None
    if annotation.get("bbox"):
        corners = points(annotation["bbox"], where)
        if corners.shape != (2, 2):
            raise LabelError(where, "a bbox has four numbers")
        corners[1] += corners[0]
        if not segmentation and isinstance(attributes := annotation.get("attributes"), dict):
            corners = upright_box(corners, float(attributes.get("rotation") or 0))  # as CVAT writes it
    if isinstance(segmentation, dict):
        return Shape(label, where, corners, rle=_run_lengths(segmentation, where))
    rings = segmentation if segmentation and isinstance(segmentation[0], list) else [segmentation]
    return Shape(label, where, corners, [points(ring, where) for ring in rings if len(ring) >= 6])


def _classes(content: dict[str, Any]) -> dict[str, str]:
    """By id. Roboflow adds the project's name as an unused category 0, the parent of the others."""
    used = {str(annotation.get("category_id")) for annotation in content["annotations"]}
    parents = {c.get("supercategory") for c in content["categories"] if c.get("supercategory") != c["name"]}
    names: dict[str, str] = {}
    for category in content["categories"]:
        number, name = str(category["id"]), str(category["name"]).strip()
        if number not in used and (number == "0" or name in parents):
            continue
        if names.setdefault(number, name) != name:
            raise ValueError(f"category {number} is both {names[number]} and {name}")
    return names


def is_companion(file: Path) -> bool:
    """COCO's other tasks list the same images as `instances_*.json` does, without its objects."""
    match = re.fullmatch("(captions|image_info|labels|panoptic|person_keypoints|stuff)(_.+)", file.name)
    return bool(match and file.with_name(f"instances{match[2]}").exists())


def recognises(content: Any) -> bool:
    return isinstance(content, dict) and {"images", "categories"} <= set(content)


def read(file: Path, content: dict[str, Any], listing: Listing) -> None:
    listing.lists_images = True
    names = _classes(content)
    listing.classes += names.values()
    listing.numbers.update(names.items())
    by_image = defaultdict(list)
    for annotation in content["annotations"]:
        by_image[str(annotation["image_id"])].append(annotation)
    ids = Counter(str(image["id"]) for image in content["images"])
    split = split_in(file.stem)
    for image in content["images"]:
        key = str(image["id"])
        with listing.adding(Record(file, [], f"image {key}", split)) as record:
            record.names.append(ImageName.parse(image["file_name"]))
            if ids[key] > 1:
                raise LabelError(record.where, f"{ids[key]} images have this id; give each its own")
            record.shapes = [_shape(annotation, names, file) for annotation in by_image.get(key, [])]
            for shape, annotation in zip(record.shapes, by_image.get(key, []), strict=True):
                if isinstance(attributes := annotation.get("attributes"), dict):
                    record.describe(shape.label, attributes)
            record.extent = declared_extent(image.get("width"), image.get("height"))
    listing.problems += [
        Problem(str(file), f"annotations name image {key}, which is not listed")
        for key in by_image
        if key not in ids
    ]
