"""From a path to a checked dataset. Every image is decoded once, so problems show before training."""

import hashlib
import os
import re
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from plumeline.core.catalog import Task
from plumeline.core.errors import InvalidDataset, PlumelineError, in_one_line
from plumeline.core.geometry import Floats, Size
from plumeline.core.hardware import usable_cores
from plumeline.core.prediction import Rle
from plumeline.datasets import labels, similarity
from plumeline.datasets.entries import tidy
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
        tree, chosen, readers = Tree(path), None, _SHAPE_READERS
    else:
        tree, chosen = Tree(path.parents[path.parent.name.lower() == "annotations"]), path
        readers = [reader for suffix, reader in _FILE_READERS.items() if suffix == path.suffix.lower()]
    shaped = next(filter(None, (reader(tree, chosen) for reader in readers)), None)
    masked = None if chosen or (shaped and task == "boxes") else masks.read(tree, chosen)
    if masked and not (shaped and task is None and shaped.labelled > masked.labelled):
        return tree, masked
    if shaped:
        return tree, shaped
    raise InvalidDataset(
        f"{path} has {len(tree.images)} images and no labels that can be read. "
        "Give a YOLO, COCO, Pascal VOC or LabelMe dataset, or a folder with images/ and masks/."
    )


def _smoke_classes(classes: list[str], asked: Sequence[str]) -> list[str]:
    if asked:
        found = [name for name in classes if name.lower() in asked]
    elif classes == ["0"]:  # YOLO labels of one class, without names
        found = classes
    else:
        not_smoke = re.compile(
            r"(^|[^a-z])(no|non|not|without)[^a-z]*smoke|smoke[^a-z]*(r\b|less|free|stack|detector|alarm)"
        )
        found = [name for name in classes if "smoke" in name.lower() and not not_smoke.search(name.lower())]
    if classes and not found:
        raise InvalidDataset(
            f"No class is called {' or '.join(asked) or 'smoke'}. "
            f"The classes are: {', '.join(classes[:40])}. "
            "Say which one is smoke with --smoke-class."
        )
    return found


class _Inspector:
    def __init__(self, dataset: Dataset, smoke_classes: Collection[str]) -> None:
        self._dataset, self._smoke_classes = dataset, smoke_classes
        self.mask_classes: set[str] = set()

    def _labels(self, entry: Entry, size: Size) -> tuple[Floats, Rle | None]:
        if not entry.mask:
            return labels.from_shapes(entry, size, self._smoke_classes)
        boxes, mask, classes = labels.from_mask_file(entry.mask, size, self._smoke_classes)
        self.mask_classes.update(classes)
        return boxes, mask

    def _inspect(self, entry: Entry, root: Path) -> Sample | Problem:
        where = entry.image
        try:
            data = entry.image.read_bytes()
            picture = images.decode(data, long_side=64)
            where = entry.mask or where
            boxes, mask = self._labels(entry, picture.size)
        except LabelError as error:
            return error.problem
        except (PlumelineError, OSError, ValueError) as error:
            return Problem(str(where), in_one_line(error))
        name, digest = (
            Path(os.path.relpath(entry.image, root)).as_posix(),
            hashlib.sha256(data).hexdigest()[:16],
        )
        return Sample(
            entry.image, name, picture.size, boxes, mask, digest, similarity.look_of(picture.pixels)
        )

    def by_split(self, entries: Sequence[Entry], root: Path) -> dict[Split, list[Sample]]:
        splits: dict[Split, list[Sample]] = {"train": [], "val": [], "test": []}
        with ThreadPoolExecutor(min(8, usable_cores())) as pool:
            for entry, found in zip(
                entries, pool.map(lambda entry: self._inspect(entry, root), entries), strict=True
            ):
                if isinstance(found, Problem):
                    self._dataset.problems.append(found)
                else:
                    splits[entry.split or "train"].append(found)
                    self._dataset.unlabelled += not entry.labelled
        return splits


def _negatives_in(folder: Path, known: Collection[Path]) -> list[Entry]:
    if not (tree := Tree(folder)).images:
        raise InvalidDataset(f"There are no images in {folder}. Give a folder of smoke-free photos.")
    return [Entry(image, tree.split_of(image)) for image in tree.images if image not in known]


def load_dataset(source: Source, task: Task | None = None, only: str | None = None) -> Dataset:
    """Read all that can be read and list the rest as problems. Images in no split count as `train`.

    Where a folder has both masks and other labels, `task` chooses, or else whichever cover more images.
    `only` saves opening the other splits' images, if the dataset has a split of that name.
    """
    tree, listing = _recognise(source.path.expanduser().resolve(), task)
    tidy(listing, tree)
    entries, asked = (
        listing.entries,
        [name.strip().lower() for name in (source.smoke_class or "").split(",") if name.strip()],
    )
    classes = list(dict.fromkeys([*listing.classes, *(shape.label for e in entries for shape in e.shapes)]))
    smoke = _smoke_classes(classes, asked)
    dataset = Dataset(
        tree.root, listing.format, classes, smoke, {}, problems=listing.problems, notes=listing.notes
    )
    if others := sum(bool(e.shapes) and not any(shape.label in smoke for shape in e.shapes) for e in entries):
        dataset.notes.append(f"{others} images have only other classes' labels, and count as smoke-free.")

    inspector = _Inspector(dataset, set(smoke or asked))
    dataset.splits = inspector.by_split(
        [entry for entry in entries if only and entry.split == only] or entries, tree.root
    )
    if any(entry.mask for entry in entries):  # their classes show only once they have been read
        dataset.classes = found = sorted(inspector.mask_classes) or ["smoke"]
        dataset.smoke_classes = _smoke_classes(found, asked) if asked or len(found) > 1 else found
    if source.negatives:
        folder = source.negatives.expanduser().resolve()
        dataset.negatives = inspector.by_split(
            _negatives_in(folder, {entry.image for entry in entries}), folder.parent
        )
    return dataset
