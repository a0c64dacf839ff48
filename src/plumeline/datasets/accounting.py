"""Every file under the path is used, or is listed with the reason why not."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from plumeline.datasets import split_lists
from plumeline.datasets.classes import is_called_smoke
from plumeline.datasets.doubts import Doubts
from plumeline.datasets.readers.listing import Record
from plumeline.datasets.readers.tree import Tree
from plumeline.datasets.recognition import Found
from plumeline.datasets.sample import Dataset, Problem, Split, name_under

FAULTY = "left out for a problem"
_IN_DOUBT = "not taken as smoke-free, because a file that was not read or paired could be their label"
_UNKNOWN = "neither images nor labels that were read"


@dataclass(slots=True)
class Entry:
    """An image that is to be opened."""

    image: Path
    split: Split | None
    record: Record | None = None
    smoke_in: Path | None = None
    """A label file in another format that marks smoke in this image."""


def _split(record: Record, image: Path, tree: Tree) -> Split | None:
    """A file that lists images gives their split; otherwise the image's own folder comes first."""
    if record.part:
        return record.split or tree.split_of(record.file) or tree.split_of(image)
    return tree.split_of(image) or tree.split_of(record.file)


def _entries(found: Found) -> list[Entry]:
    """An image that is declared in two splits stays in both, and is reported as a leak."""
    tree, listing, records = found.tree, found.used.listing, found.used.records
    if listing.declared:
        placed = dict.fromkeys(listing.declared)
        return [
            Entry(image, split, records[image][0] if image in records else None) for image, split in placed
        ]
    entries = []
    for image, (first, *others) in records.items():
        named = dict.fromkeys(filter(None, (_split(record, image, tree) for record in (first, *others))))
        entries += [Entry(image, split, first) for split in named] or [Entry(image, None, first)]
    if not listing.lists_images:
        entries += [Entry(image, tree.split_of(image)) for image in tree.images if image not in records]
        order = {image: position for position, image in enumerate(tree.images)}
        entries.sort(key=lambda entry: order[entry.image])
    return entries


def _set_aside_other_labels(found: Found, unused: dict[Path, str]) -> None:
    for pairing in found.passed_over:
        listing = pairing.listing
        files = [*(record.file for record in listing.records), *sorted(listing.read)]
        unused |= dict.fromkeys(files, f"{listing.kind}, where {found.used.listing.kind} are read")


def _set_aside_other_pictures(found: Found, entries: list[Entry], unused: dict[Path, str]) -> None:
    """Masks, previews and contact sheets have no labels either, but must not count as smoke-free."""
    tree, listing = found.tree, found.used.listing
    labelled = {*found.used.records, *found.used.disputed}
    is_flat = any(map(tree.is_outermost, labelled))
    listed = {entry.image for entry in entries}
    masks = {record.file for record in listing.records}
    for image in tree.images:
        if image in masks or (image in labelled and image in listed):
            unused.pop(image, None)
        elif tree.is_instance_mask(image):
            unused[image] = "instance masks, which number objects and not classes"
        elif image not in labelled and (
            image not in tree.photos or (tree.is_outermost(image) and not is_flat)
        ):
            unused.setdefault(image, "pictures that look like masks or previews")
        elif image not in listed and listing.declared:
            files = [image, *(record.file for record in found.used.records.get(image, []))]
            unused |= dict.fromkeys(files, "in none of the splits that the YAML file names")
        elif image not in listed:
            unused[image] = f"images that no {listing.format} record names"


def _report_faults(found: Found, dataset: Dataset) -> None:
    for image, (first, second, *_) in found.used.disputed.items():
        message = f"both {first.where} and {second.where} label it, differently; keep one"
        dataset.problems.append(Problem(str(image), message))
        dataset.unused[image] = FAULTY
    for image, (record, *_) in found.used.records.items():
        if record.problem and image not in dataset.unused:
            dataset.problems.append(record.problem)
            dataset.unused[image] = FAULTY


def _report_loose_ends(found: Found, causes: dict[Path, Path], dataset: Dataset) -> None:
    """Each label without an image is a problem, which names the images that are left out for it."""
    suspects = defaultdict(list)
    for image, file in sorted(causes.items()):
        suspects[file].append(name_under(dataset.root, image))
        dataset.unused[image] = _IN_DOUBT

    def consequence(file: Path) -> str:
        first, *others = suspects.pop(file)
        return f"it could be the label of {first}" + (f" or of {len(others)} more images" if others else "")

    broken = [(record, record.problem) for record in found.broken if record.problem]
    for record, problem in (*broken, *found.used.unpaired):
        if not record.part:
            dataset.unused[record.file] = FAULTY
        if record.file in suspects and not record.part:
            problem = Problem(problem.where, f"{problem.message}; {consequence(record.file)}")
        dataset.problems.append(problem)
    for file in list(suspects):
        dataset.problems.append(Problem(str(file), f"was not read or paired, and {consequence(file)}"))


def _mark_smoke_in_other_formats(found: Found, entries: list[Entry], smoke: list[str]) -> None:
    files = {
        image: record.file
        for pairing in found.passed_over
        for image, (record, *_) in pairing.records.items()
        if any(shape.label in smoke or is_called_smoke(shape.label) for shape in record.shapes)
    }
    for entry in entries:
        entry.smoke_in = files.get(entry.image)


def account(found: Found, dataset: Dataset) -> list[Entry]:
    """The images to open. All other files go to the dataset's `unused`, and faults to its `problems`."""
    tree, listing = found.tree, found.used.listing
    entries = _entries(found)
    _set_aside_other_labels(found, dataset.unused)
    _set_aside_other_pictures(found, entries, dataset.unused)
    _report_faults(found, dataset)

    label_files = {record.file for record in (*listing.records, *found.broken)}
    lists = [file for file in split_lists.files_in(tree) if file not in label_files]
    unplaced = [entry for entry in entries if not entry.split and entry.image not in label_files]
    splits = split_lists.read(lists, [entry.image for entry in unplaced], tree, dataset.notes)
    for entry in unplaced:
        entry.split = splits.get(entry.image)
    for file in (*lists, *listing.read):
        dataset.unused.pop(file, None)

    known = {*tree.images, *label_files, *lists, *listing.read, *dataset.unused}
    unknown = [file for file in tree.files if file not in known]
    dataset.unused |= dict.fromkeys(unknown, _UNKNOWN)
    entries = [e for e in entries if e.image not in dataset.unused and e.image not in label_files]
    instance_masks = [
        image for image in filter(tree.is_instance_mask, tree.images) if image in dataset.unused
    ]
    unlabelled = [entry.image for entry in entries if not entry.record]
    doubts = Doubts(found, unlabelled, unknown + instance_masks, dataset.smoke_classes)
    _report_loose_ends(found, doubts.causes, dataset)
    _mark_smoke_in_other_formats(found, entries, dataset.smoke_classes)
    return [entry for entry in entries if entry.image not in doubts.causes]
