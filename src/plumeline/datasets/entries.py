"""Tidying what a reader listed, in the same way for every format."""

from pathlib import Path

from plumeline.datasets.readers.listing import Entry, Listing
from plumeline.datasets.readers.tree import Tree, comparable, split_in


def _drop_strays(listing: Listing, tree: Tree) -> None:
    """Masks, previews and contact sheets have no labels either, but must not count as smoke-free."""
    flat = any(entry.labelled and entry.image.parent == tree.root for entry in listing.entries)

    def is_stray(image: Path) -> bool:
        return tree.is_mask(image) or tree.is_preview(image) or (image.parent == tree.root and not flat)

    strays = {entry.image for entry in listing.entries if not entry.labelled and is_stray(entry.image)}
    if strays:
        listing.notes.append(
            f"{len(strays)} pictures look like masks or previews and are ignored, such as {min(strays).name}."
        )
        listing.entries = [entry for entry in listing.entries if entry.image not in strays]


def _apply_split_lists(listing: Listing, tree: Tree) -> None:
    """Files such as val.txt, with a name or a path on each line, for images whose folder does not tell."""
    splits = {}
    for file in (
        file for file in tree.ending(".txt") if file.stem.lower() in ("train", "val", "valid", "test")
    ):
        for line in file.read_text("utf-8-sig", "replace").splitlines():
            splits[comparable(line.strip().replace("\\", "/").rpartition("/")[2])] = split_in(file.stem)
    for entry in listing.entries:
        entry.split = (
            entry.split
            or splits.get(comparable(entry.image.name))
            or splits.get(comparable(entry.image.stem))
        )


def _drop_repeats(entries: list[Entry]) -> list[Entry]:
    """An image that is declared in two splits stays in both, and is reported as a leak."""
    placed = {entry.image for entry in entries if entry.split}
    once = {(entry.image, entry.split): entry for entry in sorted(entries, key=lambda entry: entry.labelled)}
    return [e for e in entries if once[e.image, e.split] is e and (e.split or e.image not in placed)]


def tidy(listing: Listing, tree: Tree) -> None:
    _drop_strays(listing, tree)
    _apply_split_lists(listing, tree)
    listing.entries = _drop_repeats(listing.entries)
