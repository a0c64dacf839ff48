"""COCO JSON: boxes, polygons and run-length masks."""

import json
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

from plumeline.core.limits import MAX_IMAGE_PIXELS
from plumeline.core.prediction import Rle
from plumeline.datasets.readers.listing import Entry, LabelError, Listing, Shape, declared_extent, points
from plumeline.datasets.readers.tree import Tree, split_in
from plumeline.datasets.sample import Problem
from plumeline.media import rle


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
    corners = None
    if annotation.get("bbox"):
        corners = points(annotation["bbox"], where)
        if corners.shape != (2, 2):
            raise LabelError(where, "a bbox has four numbers")
        corners[1] += corners[0]
    segmentation = annotation.get("segmentation") or []
    if isinstance(segmentation, dict):
        return Shape(label, where, corners, rle=_run_lengths(segmentation, where))
    rings = segmentation if segmentation and isinstance(segmentation[0], list) else [segmentation]
    return Shape(label, where, corners, [points(ring, where) for ring in rings if len(ring) >= 6])


def _read_file(file: Path, content: dict[str, Any], tree: Tree, listing: Listing) -> None:
    names = {str(category["id"]): str(category["name"]) for category in content["categories"]}
    listing.classes += names.values()
    by_image = defaultdict(list)
    for annotation in content["annotations"]:
        by_image[str(annotation["image_id"])].append(annotation)
    split = split_in(*tree.folders_of(file), file.stem)
    for record in content["images"]:
        annotations = by_image.pop(str(record["id"]), [])
        with listing.reading(where := f"{file}, image {record['id']}"):
            if not (image := tree.find_image(record["file_name"], file, split)):
                raise LabelError(where, f"{record['file_name']} was not found")
            shapes = [_shape(annotation, names, file) for annotation in annotations]
            extent = declared_extent(record.get("width"), record.get("height"))
            listing.entries.append(
                Entry(image, split or tree.split_of(image), shapes, extent, labelled=bool(shapes))
            )
    listing.problems += [
        Problem(str(file), f"annotations name image {key}, which is not listed") for key in by_image
    ]


def read(tree: Tree, chosen: Path | None) -> Listing | None:
    listing, recognised = Listing("COCO"), False
    for file in (files := [chosen] if chosen else tree.ending(".json")):
        with listing.reading(file):
            content = json.loads(file.read_bytes())
            if isinstance(content, dict) and {"images", "categories"} <= set(content):
                recognised = True
                _read_file(file, content, tree, listing)
    only_broken = len(listing.problems) == len(files) > 0 and not tree.ending(".txt", ".xml")
    return listing if recognised or only_broken else None
