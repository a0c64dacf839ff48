"""Which image each label belongs to. A name that fits two images, or only another folder's, fits none."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from plumeline.datasets.readers.listing import ImageName, Listing, Record
from plumeline.datasets.readers.tree import Folders, Tree, comparable, place_in
from plumeline.datasets.sample import Problem, Split

UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(-|__)(?=.)")
"""Label Studio puts this before the name of each file that it takes in."""


def _runs_of_words(name: str) -> Iterator[str]:
    """The longest first."""
    words = name.split()
    for length in range(len(words), 0, -1):
        yield from (" ".join(words[start : start + length]) for start in range(len(words) - length + 1))


class ImageIndex:
    def __init__(self, tree: Tree, images: Collection[Path]) -> None:
        self._tree = tree
        self._by_stem: dict[str, set[Path]] = defaultdict(set)
        self._by_place: dict[Folders, set[Path]] = defaultdict(set)
        self._by_folder: dict[str, set[Path]] = defaultdict(set)
        self._by_split: dict[Split | None, set[Path]] = defaultdict(set)
        for image in images:
            self._by_stem[comparable(image.stem)].add(image)
            self._by_place[tree.place_of(image)].add(image)
            self._by_split[tree.split_of(image)].add(image)
        for place, members in self._by_place.items():
            for folder in place:
                self._by_folder[folder] |= members

    def _folder_named_in(self, file: Path) -> set[Path]:
        """The images in `task_a`, for `instances_task_a.json`."""
        runs = _runs_of_words("".join(place_in((file.stem,))))
        return next((self._by_folder[run] for run in runs if run in self._by_folder), set())

    def _lies_elsewhere(self, image: Path, written: Folders) -> bool:
        """As `cam1/day/a.jpg` does for `cam2/day/a.jpg`, where there is a folder `cam2`."""
        place = self._tree.place_of(image)
        pairs = zip(reversed(place), reversed(written), strict=False)
        other = next((theirs for ours, theirs in pairs if ours != theirs), None)
        return other in self._by_folder and other not in place

    def find(self, name: ImageName, file: Path, split: Split | None = None) -> set[Path]:
        """The images that `file` may mean by `name`, which can be a path on another machine.

        The file's own folders, the name's last folder and the split bind wherever images have them too.
        """
        found = self._by_stem.get(comparable(name.stem), set())
        if name.suffix and (exact := Path(os.path.normpath(file.parent / str(name)))) in found:
            return {exact}
        own = self._tree.place_of(file)
        written = place_in(name.folders)
        for folder in (*written[-1:], *reversed(own)):
            found = found & self._by_folder[folder] if folder in self._by_folder else found
        if split and split in self._by_split:
            found = found & self._by_split[split] or found & self._by_split.get(None, set())
        if len(written) > 1:
            found = {image for image in found if not self._lies_elsewhere(image, written)}
        if len(found) < 2:
            return found
        preferences = [self._by_folder.get(folder, set()) for folder in reversed(written)]
        if name.suffix:
            preferences.append(self._folder_named_in(file))
        for preferred in (*preferences, self._by_place.get(own + written, set())):
            found = found & preferred or found
        return {image for image in found if comparable(image.suffix) == comparable(name.suffix)} or found

    def fit(self, name: ImageName, file: Path, image: Path) -> tuple[int, ...]:
        """Of two labels that found one image, the one with the greater fit means it."""
        place = self._tree.place_of(image)
        written = place_in(name.folders)
        return (
            comparable(name.stem) == comparable(image.stem),
            place == self._tree.place_of(file) + written,
            len(set(written).intersection(place)),
            bool(name.suffix) and image in self._folder_named_in(file),
            comparable(name.suffix) in ("", comparable(image.suffix)),
        )


class _Claim(NamedTuple):
    record: Record
    name: ImageName


@dataclass
class Pairing:
    listing: Listing
    records: dict[Path, list[Record]] = field(default_factory=dict)
    """By image. Where there are several they agree, as a split's file and a file of everything do."""
    unpaired: list[tuple[Record, Problem]] = field(default_factory=list)
    disputed: dict[Path, list[Record]] = field(default_factory=dict)
    """Images with labels that differ and fit equally well."""
    prefixed: int = 0
    """How many labels found their image without Label Studio's prefix."""


def _content(record: Record) -> object:
    if record.is_mask:
        return record.file.read_bytes() if record.file.is_file() else None
    return record.problem, sorted(
        repr((s.label, [part.tolist() for part in (s.corners, *s.polygons) if part is not None], s.rle))
        for s in record.shapes
    )


class _Matcher:
    def __init__(self, listing: Listing, tree: Tree) -> None:
        self._tree = tree
        self._pairing = Pairing(listing)
        self._photos = ImageIndex(tree, tree.photos | {image for image, _ in listing.declared})
        self._others = ImageIndex(tree, set(tree.images) - tree.photos)
        named = [record for record in listing.records if record.names]
        self._labelled_folders = {self._folder(record, record.names[0]) for record in named}
        spellings = {(record.file, record.names[0]) for record in named}
        self._namesakes = Counter((file, comparable(name.stem)) for file, name in spellings)
        prefixes = (UPLOAD_PREFIX.match(record.names[0].stem) for record in named)
        self._uploaded = listing.format == "Label Studio" or any(
            match and not match[0][:8].isdigit()  # eight digits are more often a date
            for match in prefixes
        )

    def _folder(self, record: Record, name: ImageName) -> Folders:
        """The innermost folder that a label speaks of or lies in."""
        return (place_in(name.folders) or self._tree.place_of(record.file))[-1:]

    def _is_foreign(self, image: Path, record: Record) -> bool:
        """Whether the label is for one folder, and the image in another that other labels could mean."""
        folder = self._folder(record, record.names[0])
        place = self._tree.place_of(image)
        if not folder or folder[0] in place:
            return False
        if self._namesakes[record.file, comparable(record.names[0].stem)] > 1:
            return True
        return place[-1:] in self._labelled_folders and bool(place or not record.part)

    def _is_surely_meant(self, image: Path, record: Record, name: ImageName) -> bool:
        """Photos may lie in a folder whose name suggests masks or previews, such as `annotations`."""
        if image.suffix == name.suffix or image.parent == record.file.parent:
            return True
        return image not in self._tree.masks and self._tree.place_of(image) == self._tree.place_of(
            record.file
        )

    def _candidates(self, record: Record, name: ImageName) -> set[Path]:
        split = record.split or self._tree.split_of(record.file)
        found = self._photos.find(name, record.file, split)
        if not found and not record.is_mask:
            others = self._others.find(name, record.file, split)
            found = {image for image in others if self._is_surely_meant(image, record, name)}
        return set() if len(found) == 1 and self._is_foreign(next(iter(found)), record) else found

    def _find(self, record: Record) -> tuple[Path, ImageName] | None:
        names = list(record.names)
        if self._uploaded:
            names += [name._replace(stem=UPLOAD_PREFIX.sub("", name.stem)) for name in record.names]
        several: set[Path] = set()
        for name in names:
            found = self._candidates(record, name)
            if len(found) == 1 and (not several or found <= several):
                self._pairing.prefixed += name not in record.names
                return next(iter(found)), name
            several = several or found
        if several:
            self._reject(record, f"{len(several)} images are called {names[0]}; rename them, or add a folder")
        else:
            self._reject(
                record, f"{names[0]} was not found" if record.part else "there is no image of this name"
            )
        return None

    def _reject(self, record: Record, message: str) -> None:
        self._pairing.unpaired.append((record, Problem(record.where, message)))

    def _settle(self, image: Path, claims: list[_Claim]) -> None:
        def fit(claim: _Claim) -> tuple[int, ...]:
            trusted = claim.name == claim.record.names[0]
            return trusted, *self._photos.fit(claim.name, claim.record.file, image)

        best, *others = sorted(claims, key=fit, reverse=True)
        agreed = [best.record]
        differing = []
        for claim in others:
            is_namesake = claim.record.file == best.record.file and claim.name != best.name
            if not is_namesake and _content(claim.record) == _content(best.record):
                agreed.append(claim.record)
            elif fit(claim) == fit(best):
                differing.append(claim.record)
            else:
                self._reject(claim.record, f"{claim.name} was not found; {best.record.where} has that image")
        if differing:
            self._pairing.disputed[image] = [best.record, *differing, *agreed[1:]]
        else:
            self._pairing.records[image] = agreed

    def pair(self) -> Pairing:
        claims: dict[Path, list[_Claim]] = defaultdict(list)
        for record in self._pairing.listing.records:
            if record.problem and not record.names:
                self._pairing.unpaired.append((record, record.problem))
            elif match := self._find(record):
                claims[match[0]].append(_Claim(record, match[1]))
        for image, rivals in claims.items():
            if len(rivals) == 1:
                self._pairing.records[image] = [rivals[0].record]
            else:
                self._settle(image, rivals)
        return self._pairing


def pair(listing: Listing, tree: Tree) -> Pairing:
    return _Matcher(listing, tree).pair()
