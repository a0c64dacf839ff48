"""Which images cannot count as smoke-free, because what could be their label went unread or unpaired."""

import re
import unicodedata
import zipfile
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from plumeline.core.files import IMAGE_SUFFIXES
from plumeline.datasets import mask_files
from plumeline.datasets.pairing import UPLOAD_PREFIX
from plumeline.datasets.readers.listing import Record
from plumeline.datasets.readers.tree import KIND_WORDS, Folders, split_in
from plumeline.datasets.recognition import Found

_EXTENSIONS = "|".join(suffix[1:] for suffix in sorted(IMAGE_SUFFIXES))
_ADDED = re.compile(rf"\.rf\.\w+$|[._]({_EXTENSIONS}|txt|xml|json)\b|\bcopy\b")
_MENTION = re.compile(rf"""(?<![^/\\"',;<>\t\n])[^/\\"',;<>\t\n]+?\.(?:{_EXTENSIONS})""", re.IGNORECASE)
_TABLES = (".json", ".jsonl", ".ndjson", ".xml", ".csv", ".tsv", ".txt")
_ARCHIVES = (".zip", ".7z", ".rar", ".tar", ".tgz", ".gz", ".bz2", ".xz", ".zst")


def _loose(stem: str) -> str:
    """A name without what copying, uploading and exporting do to it."""
    name = unicodedata.normalize("NFKD", UPLOAD_PREFIX.sub("", unquote(stem))).casefold()
    words = re.findall(r"\d+|[^\W\d_]+", re.sub("[\u0300-\u036f]", "", _ADDED.sub(" ", name)))
    return " ".join(word.lstrip("0") or "0" for word in words if word not in KIND_WORDS)


def _mentioned_in(file: Path) -> Iterator[str]:
    if file.suffix.lower() in _TABLES and file.is_file():
        with file.open(encoding="utf-8-sig", errors="replace") as lines:
            for line in lines:
                yield from (name.rpartition(".")[0] for name in _MENTION.findall(line))


def _is_blank(record: Record) -> bool:
    return mask_files.is_blank(record.file) if record.is_mask else record.is_empty


class Doubts:
    """Each image in `causes` is given with a file that could hold its label."""

    def __init__(
        self, found: Found, unlabelled: Collection[Path], unknown: Collection[Path], smoke: Collection[str]
    ) -> None:
        self.causes: dict[Path, Path] = {}
        self._found = found
        self._tree = found.tree
        self._unlabelled = set(unlabelled)
        self._empty = {image for image, records in found.used.records.items() if records[0].is_empty}
        if self._unlabelled or self._empty:
            self._from_other_formats()
            self._from_loose_ends()
        if found.broken:
            self._from_broken_lists(smoke)
        if self._unlabelled:
            self._from_unknown_files(unknown)

    @cached_property
    def _namesakes(self) -> dict[str, set[Path]]:
        namesakes = defaultdict(set)
        for image in (*self._tree.photos, *self._unlabelled, *self._found.used.records):
            namesakes[_loose(image.stem)].add(image)
        return dict(namesakes)

    @cached_property
    def _by_place(self) -> dict[Folders, set[Path]]:
        """The images in each place, with those in the folders below it."""
        images = defaultdict(set)
        for image in set().union(*self._namesakes.values()):
            place = self._tree.place_of(image)
            for depth in range(len(place) + 1):
                images[place[:depth]].add(image)
        return dict(images)

    def _doubt(self, images: set[Path], file: Path) -> None:
        for image in images:
            self.causes.setdefault(image, file)

    def _from_other_formats(self) -> None:
        for pairing in self._found.passed_over:
            for image, records in (pairing.records | pairing.disputed).items():
                is_open = image in self._unlabelled or (image in self._empty and records[0].is_mask)
                if is_open and not all(map(_is_blank, records)):
                    self._doubt({image}, records[0].file)

    def _from_loose_ends(self) -> None:
        """A label that resembles no image could be that of any in its folder, or the nearest with images."""
        pairings = self._found.used, *self._found.passed_over
        unclaimed: dict[Folders, Path] = {}
        for record in (*self._found.broken, *(record for one in pairings for record, _ in one.unpaired)):
            if record.file in self._found.used.records or _is_blank(record):
                continue
            place = self._tree.place_of(record.file)
            while place and place not in self._by_place:
                place = place[:-1]
            namesakes = self._namesakes.get(_loose(record.names[0].stem), set()) if record.names else set()
            near = namesakes & self._by_place.get(place, set())
            self._doubt(likely := namesakes & self._unlabelled, record.file)
            if not record.part and place == self._tree.place_of(record.file):
                self._doubt({i for i in near & self._empty if self._tree.place_of(i) == place}, record.file)
            if not likely and not near:
                unclaimed.setdefault(place, record.file)
        for place, file in unclaimed.items():
            self._doubt(self._unlabelled & self._by_place.get(place, set()), file)

    def _near(self, file: Path) -> set[Path]:
        """The images in a file's folder, or in the nearest above it that has any."""
        place = self._tree.place_of(file)
        while place and place not in self._by_place:
            place = place[:-1]
        return self._by_place.get(place, set())

    def _from_broken_lists(self, smoke: Collection[str]) -> None:
        """A broken file that is named after no image may label many, whatever other files say of them."""
        clear = {
            image: record
            for image, (record, *_) in self._found.used.records.items()
            if not (record.is_mask or record.problem or any(shape.label in smoke for shape in record.shapes))
        }
        for file in (record.file for record in self._found.broken):
            if _loose(file.stem) in self._namesakes:
                continue
            split = split_in(file.stem)
            named = set(map(_loose, _mentioned_in(file)))
            for image in self._near(file).intersection(clear):
                record = clear[image]
                is_sibling = record.part and record.file.suffix == file.suffix  # its lost part may name any
                is_elsewhere = split and (record.split or self._tree.split_of(image) or split) != split
                if not is_elsewhere and (is_sibling or _loose(image.stem) in named):
                    self._doubt({image}, file)

    @cached_property
    def _unpacked(self) -> set[tuple[str, int]]:
        return {(file.name, file.stat().st_size) for file in self._tree.files if file.is_file()}

    def _packed_in(self, archive: Path) -> list[Path] | None:
        """A zip's files that do not also lie unpacked in the dataset. None if it cannot be listed."""
        if not archive.is_file():
            return None
        try:
            with zipfile.ZipFile(archive) as opened:
                members = [
                    (Path(one.filename), one.file_size) for one in opened.infolist() if not one.is_dir()
                ]
        except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError):
            return None
        return [path for path, size in members if (path.name, size) not in self._unpacked]

    def _names_in_archive(self, archive: Path) -> set[str]:
        """Those of the images that it could label. A table or an archive in it could label any."""
        members = self._packed_in(archive)
        names = {_loose(member.stem) for member in members or []}
        if members is None or any(
            member.suffix.lower() in _TABLES + _ARCHIVES and _loose(member.stem) not in self._namesakes
            for member in members
        ):
            self._doubt(self._unlabelled & self._near(archive), archive)
        return names

    def _from_unknown_files(self, files: Collection[Path]) -> None:
        """By a file's own name, and by the images that it names."""
        for file in files:
            names = set(map(_loose, (file.stem, *_mentioned_in(file))))
            if file.suffix.lower() in _ARCHIVES:
                names |= self._names_in_archive(file)
            for name in names:
                self._doubt(self._unlabelled & self._namesakes.get(name, set()), file)
