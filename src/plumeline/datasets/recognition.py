"""Which labels a path holds, and which of them to use."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from plumeline.core.errors import InvalidDataset
from plumeline.datasets.footage import is_footage
from plumeline.datasets.pairing import Pairing, pair
from plumeline.datasets.readers import coco, documents, masks, yolo
from plumeline.datasets.readers.listing import Listing, Record
from plumeline.datasets.readers.tree import BRUSH_EXPORT, Tree
from plumeline.models.definition import Task

_FORMATS = "Give a YOLO, COCO, Pascal VOC, CVAT, Label Studio or LabelMe dataset, or images/ and masks/."


@dataclass
class Found:
    tree: Tree
    used: Pairing
    passed_over: list[Pairing]
    """Labels in other formats."""
    broken: list[Record]
    """JSON and XML files that cannot be parsed, whatever they were."""


def _listings(tree: Tree, chosen: Path | None, asked: Collection[str]) -> tuple[list[Listing], list[Record]]:
    if chosen and chosen.suffix.lower() in documents.SUFFIXES:
        listings, broken = documents.read([chosen])
        if any(not record.part for listing in listings for record in listing.records):
            raise InvalidDataset(f"{chosen} labels one image. Give the dataset's folder.")
        return listings, broken
    listings, broken = documents.read(
        [file for file in tree.ending(*documents.SUFFIXES) if not coco.is_companion(file)]
    )
    has_coco = bool(listings) and listings[0].format == "COCO"
    listings.insert(1 if has_coco else 0, yolo.read(tree, chosen, asked))
    return [*listings, masks.read(tree)], broken


def _choose(pairings: list[Pairing], task: Task | None) -> Pairing | None:
    """The shapes that mark the most images, unless masks suit the task or cover as many."""
    paired = [pairing for pairing in pairings if pairing.records or pairing.disputed]
    masked = next((pairing for pairing in paired if pairing.listing.format == "masks"), None)
    shaped = max(
        (pairing for pairing in paired if pairing is not masked),
        key=lambda pairing: sum(bool(records[0].shapes) for records in pairing.records.values()),
        default=None,
    )
    if not shaped or not masked:
        return shaped or masked
    if task:
        return masked if task == "masks" else shaped
    labelled = sum(not (record.part and record.is_empty) for record, *_ in shaped.records.values())
    return shaped if labelled > len(masked.records) else masked


def _why_unreadable(path: Path, tree: Tree, pairings: list[Pairing]) -> str:
    if is_footage(path):
        return f"{path} is footage, which has no labels for single pictures. Give it to plumeline replay."
    if brushes := [file for file in tree.files if BRUSH_EXPORT.match(file.name)]:
        return (
            f"{path} holds Label Studio's brush export: {len(brushes)} mask files match no image name, "
            "because they are named after tasks. Export the project as JSON, and put that beside the images."
        )
    if unpaired := max(pairings, key=lambda pairing: len(pairing.unpaired), default=None):
        kind = "mask" if unpaired.listing.format == "masks" else f"{unpaired.listing.format} label"
        photo = f", and images are called {min(tree.photos).name} and so on" if tree.photos else ""
        return (
            f"{len(unpaired.unpaired)} {kind} files match no image name in {path}. Give each its image's "
            f"name. The first is {unpaired.unpaired[0][1]}{photo}."
        )
    if instances := next(filter(tree.is_instance_mask, tree.images), None):
        return (
            f"{instances.parent} holds instance masks, whose values number the objects and say nothing of "
            "their classes. Export the class masks (SegmentationClass) too."
        )
    if archives := tree.ending(".zip"):
        return f"{path} has no labels that can be read, but holds {archives[0].name}. Give that as the path."
    pictures = set(tree.images)
    other = next((f" {file.name} is in no known format." for file in tree.files if file not in pictures), "")
    return f"{path} has {len(tree.images)} images and no labels that can be read.{other} {_FORMATS}"


def _refuse_rival_mask_folders(pairing: Pairing) -> None:
    for image, (first, second, *_) in pairing.disputed.items():
        if first.is_mask and first.file.parent != second.file.parent:
            raise InvalidDataset(
                f"{first.file} and {second.file} are different masks for {image.name}. "
                "Keep only the folder of masks that shows the smoke."
            )


def recognise(path: Path, task: Task | None, asked: Collection[str], confined: bool) -> Found:
    chosen = None if path.is_dir() else path
    if chosen and chosen.suffix.lower() not in (".yaml", ".yml", *documents.SUFFIXES):
        raise InvalidDataset(
            f"{path} is not a folder, a zip, a data.yaml or a JSON or XML export. "
            "If it is another kind of archive, unpack it and give the folder."
        )
    tree = Tree(path.parents[path.parent.name.lower() == "annotations"] if chosen else path, confined)
    listings, broken = _listings(tree, chosen, asked)
    pairings = [pair(listing, tree) for listing in listings if listing.records]
    eligible = pairings
    if chosen and chosen.suffix.lower() not in documents.SUFFIXES:
        eligible = [pairing for pairing in pairings if pairing.listing.format == "YOLO"]
    # An export whose images are all missing, or whose files are all broken, is reported file by file.
    used = _choose(eligible, task) or next((one for one in eligible if one.listing.records[0].part), None)
    if not used and broken:
        used = Pairing(Listing(broken[0].file.suffix[1:].upper(), lists_images=True))
    if not used:
        raise InvalidDataset(_why_unreadable(path, tree, eligible))
    _refuse_rival_mask_folders(used)
    return Found(tree, used, [pairing for pairing in pairings if pairing is not used], broken)
