"""From a path to a checked dataset. Every image is decoded once, so problems show before training."""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from plumeline.core.catalog import Task
from plumeline.core.errors import InvalidDataset, PlumelineError, in_one_line
from plumeline.core.hardware import usable_cores
from plumeline.datasets import labels, similarity, splitting
from plumeline.datasets.readers import coco, masks, sidecars, yolo
from plumeline.datasets.readers.listing import Entry, LabelError, Listing
from plumeline.datasets.readers.tree import Tree
from plumeline.datasets.sample import Dataset, Problem, Sample, Split
from plumeline.media import images

_SHAPE_READERS = [coco.read, yolo.read, sidecars.read_voc, sidecars.read_labelme]
_FILE_READERS = {".json": coco.read, ".yaml": yolo.read, ".yml": yolo.read}


@dataclass(frozen=True)
class Source:
    """Where labelled data is, and how to read it."""

    path: Path
    negatives: Path | None = None
    smoke_class: str | None = None
    """Class names, with commas between, where they cannot be found by the word "smoke"."""


def _recognise(path: Path, task: Task | None) -> tuple[Tree, Listing]:
    if not path.exists():
        raise InvalidDataset(f"{path} does not exist. Give a dataset's folder, data.yaml or COCO file.")
    if path.is_dir():
        tree, chosen = Tree(path), None
        readers = [*_SHAPE_READERS, masks.read] if task == "boxes" else [masks.read, *_SHAPE_READERS]
    else:
        tree, chosen = Tree(path.parents[path.parent.name.lower() == "annotations"]), path
        readers = [reader for suffix, reader in _FILE_READERS.items() if suffix == path.suffix.lower()]
    for reader in readers:
        if listing := reader(tree, chosen):
            return tree, listing
    raise InvalidDataset(
        f"{path} has {len(tree.images)} images and no labels that can be read. "
        "Give a YOLO, COCO, Pascal VOC or LabelMe dataset, or a folder with images/ and masks/."
    )


def _smoke_classes(classes: list[str], asked: str | None) -> list[str]:
    if asked:
        found = [name for name in classes if name.lower() in {n.strip().lower() for n in asked.split(",")}]
    elif classes == ["0"]:  # YOLO labels of one class, without names
        found = classes
    else:
        not_smoke = re.compile(
            r"(^|[^a-z])(no|non|not|without)[^a-z]*smoke|smoke[^a-z]*(r\b|less|free|stack|detector|alarm)"
        )
        found = [name for name in classes if "smoke" in name.lower() and not not_smoke.search(name.lower())]
    if classes and not found:
        raise InvalidDataset(
            f"No class is called {asked or 'smoke'}. The classes are: {', '.join(classes[:40])}. "
            "Say which one is smoke with --smoke-class."
        )
    return found


def _without_strays(entries: list[Entry], dataset: Dataset) -> list[Entry]:
    """A picture beside the dataset's folders is a preview or a contact sheet, and may well show smoke."""
    loose = [entry for entry in entries if entry.image.parent == dataset.root]
    if not loose or any(entry.labelled for entry in loose):
        return entries
    dataset.notes.append(
        f"{len(loose)} images outside its folders are ignored, such as {loose[0].image.name}."
    )
    return [entry for entry in entries if entry.image.parent != dataset.root]


def _inspect(entry: Entry, root: Path, smoke_classes: set[str]) -> Sample | Problem:
    where = entry.image
    try:
        data = entry.image.read_bytes()
        picture = images.decode(data, long_side=64)
        where = entry.mask or where
        boxes, mask = labels.resolve(entry, picture.size, smoke_classes)
    except LabelError as error:
        return error.problem
    except (PlumelineError, OSError, ValueError) as error:
        return Problem(str(where), in_one_line(error))
    name, digest = Path(os.path.relpath(entry.image, root)).as_posix(), hashlib.sha256(data).hexdigest()[:16]
    return Sample(entry.image, name, picture.size, boxes, mask, digest, similarity.look_of(picture.pixels))


def _inspect_all(entries: Sequence[Entry], root: Path, dataset: Dataset) -> dict[Split | None, list[Sample]]:
    by_split, smoke_classes = defaultdict(list), set(dataset.smoke_classes)
    with ThreadPoolExecutor(min(8, usable_cores())) as pool:
        found = pool.map(lambda entry: _inspect(entry, root, smoke_classes), entries)
        for entry, outcome in zip(entries, found, strict=True):
            if isinstance(outcome, Problem):
                dataset.problems.append(outcome)
            else:
                by_split[entry.split].append(outcome)
                dataset.unlabelled += not entry.labelled
    return by_split


def load_dataset(source: Source, task: Task | None = None, only: str | None = None) -> Dataset:
    """Read all that can be read and list the rest as problems. Images in no split count as `train`.

    `only` saves opening the other splits' images, if the dataset has a split of that name.
    """
    tree, listing = _recognise(source.path.expanduser().resolve(), task)
    classes = list(dict.fromkeys([*listing.classes, *(s.label for e in listing.entries for s in e.shapes)]))
    smoke_classes = _smoke_classes(classes, source.smoke_class)
    dataset = Dataset(tree.root, listing.format, classes, smoke_classes, {}, problems=listing.problems)
    entries = _without_strays(listing.entries, dataset)
    if others := sum(bool(e.shapes) and not any(s.label in smoke_classes for s in e.shapes) for e in entries):
        dataset.notes.append(f"{others} images have only other classes' labels, and count as smoke-free.")
    wanted = [entry for entry in entries if only and entry.split == only]
    found = _inspect_all(wanted or entries, tree.root, dataset)
    dataset.splits = {"train": [*found["train"], *found[None]], "val": found["val"], "test": found["test"]}
    if source.negatives:
        folder = Tree(source.negatives.expanduser().resolve())
        if not folder.images:
            raise InvalidDataset(f"There are no images in {folder.root}. Give a folder of smoke-free photos.")
        entries = [Entry(image, folder.split_of(image)) for image in folder.images]
        splitting.add_negatives(dataset, _inspect_all(entries, folder.root.parent, dataset))
    return dataset
