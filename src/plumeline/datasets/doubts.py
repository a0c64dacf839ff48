"""Which images cannot count as smoke-free, because what could be their label went unread or unpaired."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from urllib.parse import unquote

from plumeline.core.files import IMAGE_SUFFIXES
from plumeline.datasets import mask_files
from plumeline.datasets.classes import is_called_smoke
from plumeline.datasets.pairing import UPLOAD_PREFIX
from plumeline.datasets.readers.listing import Record
from plumeline.datasets.readers.tree import KIND_WORDS, Folders
from plumeline.datasets.recognition import Found

_EXTENSIONS = "|".join(suffix[1:] for suffix in sorted(IMAGE_SUFFIXES))
_ADDED = re.compile(rf"\.rf\.\w+$|[._]({_EXTENSIONS}|txt|xml|json)\b|\bcopy\b")
_MENTION = re.compile(rf"""(?<![^/\\"',;<>\t\n])[^/\\"',;<>\t\n]+?\.(?:{_EXTENSIONS})""", re.IGNORECASE)
_TABLES = (".json", ".jsonl", ".ndjson", ".xml", ".csv", ".tsv", ".txt")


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


class Doubts:
    """Each image in `causes` is given with a file that could hold its label."""

    def __init__(
        self, found: Found, unlabelled: Collection[Path], unknown: Collection[Path], smoke: Collection[str]
    ) -> None:
        self.causes: dict[Path, Path] = {}
        self._tree = found.tree
        self._unlabelled = set(unlabelled)
        self._empty = {image for image, records in found.used.records.items() if records[0].is_empty}
        self._unclaimed: dict[Folders, Path] = {}
        self._namesakes: dict[str, list[Path]] = defaultdict(list)
        self._from_other_formats(found, smoke)
        loose_ends = found.broken + [
            record for pairing in (found.used, *found.passed_over) for record, _ in pairing.unpaired
        ]
        if not (loose_ends or (unknown and unlabelled)):
            return
        for image in {*found.tree.photos, *unlabelled, *found.used.records}:
            self._namesakes[_loose(image.stem)].append(image)
        self._suspected: set[tuple[str, Folders | None]] = set()
        for record in loose_ends:
            self._from_loose_end(record)
        for file in unknown if unlabelled else ():
            for stem in (file.stem, *_mentioned_in(file)):
                self._suspect(stem, file)
        self._from_unclaimed()

    def _from_other_formats(self, found: Found, smoke: Collection[str]) -> None:
        for pairing in found.passed_over:
            for image, (record, *_) in (pairing.records | pairing.disputed).items():
                if image in self._unlabelled:
                    blank = mask_files.is_blank(record.file) if record.is_mask else record.is_empty
                    if not blank or image in pairing.disputed:
                        self.causes[image] = record.file
                elif image in self._empty and any(
                    shape.label in smoke or is_called_smoke(shape.label) for shape in record.shapes
                ):
                    self.causes[image] = record.file

    def _suspect(self, stem: str, file: Path, place: Folders | None = None) -> bool:
        """Whether any image has nearly this name. One with an empty label is in doubt only in `place`."""
        name = _loose(stem)
        if (name, place) not in self._suspected:
            self._suspected.add((name, place))
            for image in self._namesakes.get(name, ()):
                if image in self._unlabelled or (
                    image in self._empty and self._tree.place_of(image) == place
                ):
                    self.causes.setdefault(image, file)
        return name in self._namesakes

    def _from_loose_end(self, record: Record) -> None:
        if record.is_empty or (record.is_mask and mask_files.is_blank(record.file)):
            return
        place = self._tree.place_of(record.file)
        if not record.names or not self._suspect(
            record.names[0].stem, record.file, None if record.part else place
        ):
            self._unclaimed.setdefault(place, record.file)

    def _from_unclaimed(self) -> None:
        """A label that resembles no image could be that of any in its folder, or the nearest with images."""
        places = {self._tree.place_of(image) for images in self._namesakes.values() for image in images}
        occupied = {place[:depth] for place in places for depth in range(len(place) + 1)}
        for place, file in self._unclaimed.items():
            while place and place not in occupied:
                place = place[:-1]
            split = self._tree.split_of(file)
            for image in self._unlabelled:
                same_split = not split or self._tree.split_of(image) in (split, None)
                if same_split and self._tree.place_of(image)[: len(place)] == place:
                    self.causes.setdefault(image, file)
