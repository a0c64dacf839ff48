"""From a path to a checked dataset. Every image is decoded once, so problems show before training."""

import hashlib
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from plumeline.core.errors import InvalidDataset, PlumelineError, in_one_line
from plumeline.core.hardware import usable_cores
from plumeline.datasets import archives, generated, labels, similarity
from plumeline.datasets.accounting import FAULTY, Entry, account
from plumeline.datasets.classes import is_called_smoke, parse_asked, smoke_among
from plumeline.datasets.mask_meaning import MaskMeaning
from plumeline.datasets.mask_survey import contents_of
from plumeline.datasets.readers import legends
from plumeline.datasets.readers.listing import LabelError, Record
from plumeline.datasets.readers.tree import Tree
from plumeline.datasets.recognition import Found, recognise
from plumeline.datasets.sample import Dataset, Problem, Sample, Split, name_under
from plumeline.media import images
from plumeline.models.definition import Task


@dataclass(frozen=True)
class Source:
    """Where labelled data is, and how to read it."""

    path: Path
    negatives: Path | None = None
    smoke_class: str | None = None
    """Class names, with commas between, where they cannot be found by the word "smoke"."""


def _threads() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(min(8, usable_cores()))


class _Inspector:
    def __init__(self, dataset: Dataset, meaning: MaskMeaning | None) -> None:
        self._dataset = dataset
        self._meaning = meaning

    def _inspect(self, entry: Entry, root: Path) -> Sample | Problem:
        where = entry.image
        record = entry.record or Record.of_file(entry.image)
        try:
            data = entry.image.read_bytes()
            picture = images.decode(data, long_side=64)
            where = record.file
            if self._meaning and record.is_mask:
                boxes, mask = labels.from_mask(self._meaning.smoke_in(record.file), picture.size, record.file)
            else:
                boxes, mask = labels.from_shapes(record, picture.size, self._dataset.smoke_classes)
            if entry.smoke_in and not len(boxes):
                raise LabelError(record.where, f"marks no smoke, but {entry.smoke_in} does; correct one")
        except LabelError as error:
            return error.problem
        except (PlumelineError, OSError, ValueError) as error:
            return Problem(str(where), in_one_line(error))
        return Sample(
            path=entry.image,
            name=name_under(root, entry.image),
            size=picture.size,
            boxes=boxes,
            mask=mask,
            digest=hashlib.sha256(data).hexdigest()[:16],
            phash=similarity.phash_of(picture.pixels),
            pixel_digest=similarity.pixel_digest_of(picture.pixels),
            encoding=similarity.encoding_of(data),
            generated=generated.is_generated(entry.image, data),
        )

    def by_split(self, entries: Sequence[Entry], root: Path) -> dict[Split, list[Sample]]:
        splits: dict[Split, list[Sample]] = {"train": [], "val": [], "test": []}
        with _threads() as pool:
            for entry, found in zip(
                entries, pool.map(lambda entry: self._inspect(entry, root), entries), strict=True
            ):
                if isinstance(found, Problem):
                    self._dataset.problems.append(found)
                    self._dataset.unused[entry.image] = FAULTY
                else:
                    splits[entry.split or "train"].append(found)
                    self._dataset.unused.pop(entry.image, None)
                    self._dataset.unlabelled += _is_unlabelled(entry.record)
        return splits


def _is_unlabelled(record: Record | None) -> bool:
    """An empty label file is a label: somebody looked at the image."""
    return record is None or (record.is_empty and bool(record.part))


def _read_mask_classes(found: Found, dataset: Dataset, asked: Sequence[str]) -> MaskMeaning:
    legend = legends.read(found.tree)
    found.used.listing.read.update(file for given in legend.values() for file in given.values())
    with _threads() as pool:
        files = [records[0].file for records in found.used.records.values()]
        meaning = MaskMeaning(pool.map(contents_of, files), legend, asked)
    dataset.classes = meaning.classes
    dataset.smoke_classes = meaning.smoke_classes
    dataset.notes += meaning.notes
    return meaning


def _read_shape_classes(found: Found, dataset: Dataset, asked: Sequence[str]) -> None:
    listing = found.used.listing
    drawn = [{shape.label: None for shape in record.shapes} for record, *_ in found.used.records.values()]
    dataset.classes = list(dict.fromkeys([*listing.classes, *(label for one in drawn for label in one)]))
    dataset.smoke_classes = smoke_among(dataset.classes, asked, listing.numbers, dataset.notes)
    # A name that is declared for smoke and never used has no labels to ignore.
    in_use = {*dataset.smoke_classes, *(label for one in drawn for label in one)}
    dataset.classes = [name for name in dataset.classes if name in in_use or not is_called_smoke(name)]
    if others := sum(bool(one) and one.keys().isdisjoint(dataset.smoke_classes) for one in drawn):
        dataset.notes.append(f"{others} images have only other classes' labels, and count as smoke-free.")


def _pictures_in(folder: Path, wanted: str, known: Collection[Path] = ()) -> list[Entry]:
    if not (tree := Tree(folder)).images:
        raise InvalidDataset(f"There are no images in {folder}. Give a folder of {wanted}.")
    return [Entry(image, tree.split_of(image)) for image in tree.images if image not in known]


def _load(source: Source, path: Path, task: Task | None, only: str | None, confined: bool) -> Dataset:
    asked = parse_asked(source.smoke_class)
    found = recognise(path, task, asked, confined)
    listing = found.used.listing
    dataset = Dataset(found.tree.root, listing.format, problems=listing.problems, notes=listing.notes)
    if found.used.prefixed:
        dataset.notes.append(
            f"{found.used.prefixed} labels were paired without Label Studio's prefix to their names."
        )
    meaning = None
    if listing.format == "masks":
        meaning = _read_mask_classes(found, dataset, asked)
    else:
        _read_shape_classes(found, dataset, asked)
    entries = account(found, dataset)
    inspector = _Inspector(dataset, meaning)
    wanted = [entry for entry in entries if only and entry.split == only]
    dataset.splits = inspector.by_split(wanted or entries, dataset.root)
    if source.negatives:
        folder = source.negatives.expanduser().resolve()
        known = {*(entry.image for entry in entries), *found.used.records, *found.used.disputed}
        dataset.negatives = inspector.by_split(
            _pictures_in(folder, "smoke-free photos", known), folder.parent
        )
    for reason, names in dataset.unused_by_reason().items():
        if reason != FAULTY:
            dataset.notes.append(f"{len(names)} files are not used, such as {names[0]}: {reason}.")
    return dataset


def _load_zip(source: Source, path: Path, task: Task | None, only: str | None) -> Dataset:
    """Messages name the files inside the zip, since the unpacked ones will be gone."""
    folder = archives.unpack(path)

    def inside(text: str) -> str:
        return text.replace(str(folder), str(path))

    try:
        dataset = _load(source, folder, task, only, confined=True)
    except InvalidDataset as error:
        raise InvalidDataset(inside(str(error))) from None
    dataset.problems = [Problem(inside(one.where), inside(one.message)) for one in dataset.problems]
    dataset.notes = [inside(note) for note in dataset.notes]
    return dataset


def load_pictures(folder: Path) -> Dataset:
    """Every image below the folder, with no labels read. Splits come from the names of its subfolders."""
    folder = folder.expanduser().resolve()
    dataset = Dataset(folder, "pictures")
    dataset.splits = _Inspector(dataset, None).by_split(_pictures_in(folder, "photos"), folder)
    return dataset


def load_dataset(source: Source, task: Task | None = None, only: str | None = None) -> Dataset:
    """Read all that can be read, and list the rest with the reason. Images in no split count as `train`.

    Where a folder has both masks and other labels, `task` chooses, or else whichever cover more images.
    `only` saves opening the other splits' images, if the dataset has a split of that name.
    """
    path = source.path.expanduser().resolve()
    if not path.exists():
        raise InvalidDataset(
            f"{path} does not exist. Give a dataset's folder, zip, data.yaml or export file."
        )
    try:
        if path.is_file() and path.suffix.lower() == ".zip":
            return _load_zip(source, path, task, only)
        return _load(source, path, task, only, confined=False)
    except OSError as error:
        raise InvalidDataset(f"{error.filename or path} cannot be read: {error.strerror}.") from None
