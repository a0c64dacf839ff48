"""A dataset's files, listed once."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from plumeline.core.files import IMAGE_SUFFIXES, visible_files
from plumeline.datasets.sample import Split

_SPLITS: dict[str, Split] = {
    "train": "train", "training": "train", "trainval": "train",
    "val": "val", "valid": "val", "validation": "val",
    "test": "test", "testing": "test",
}  # fmt: skip
_PREVIEWS = re.compile("visuali[sz]ation|overlay|preview", re.IGNORECASE)
MASK_SUFFIX = re.compile("[ _-](mask|gt|seg|label)$", re.IGNORECASE)
_IMAGE_WORDS = {"image", "images", "img", "imgs", "jpegimages"}
_MASK_WORDS = {
    "mask", "masks", "gt", "gts", "truth", "groundtruth", "label", "labels", "annotation", "annotations",
    "segmentation", "segmentationclass", "segmentationobject",
}  # fmt: skip


def comparable(name: str) -> str:
    """Names change case on Windows, and the form of their accents on macOS."""
    return unicodedata.normalize("NFC", name).casefold()


def split_in(*names: str) -> Split | None:
    """The split that the last telling name speaks of, as in `valid` or `instances_val2017`."""
    words = re.findall("[a-z]+", " ".join(names).lower())
    return next((_SPLITS[word] for word in reversed(words) if word in _SPLITS), None)


def _shared_start(a: Sequence[str], b: Sequence[str]) -> int:
    return next((n for n, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


class Tree:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.files = visible_files(root)
        self.images = self.ending(*IMAGE_SUFFIXES)
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        for image in self.images:
            self._by_stem[comparable(image.stem)].append(image)

    def ending(self, *suffixes: str) -> list[Path]:
        return [file for file in self.files if file.suffix.lower() in suffixes]

    def folders_of(self, file: Path) -> tuple[str, ...]:
        return file.parent.parts[len(self.root.parts) :] if file.is_relative_to(self.root) else ()

    def split_of(self, file: Path) -> Split | None:
        return split_in(*self.folders_of(file))

    def is_mask(self, image: Path) -> bool:
        """By its own name, or by the innermost folder whose name speaks of images or of masks."""
        if MASK_SUFFIX.search(image.stem) and comparable(MASK_SUFFIX.sub("", image.stem)) in self._by_stem:
            return True
        for name in reversed(self.folders_of(image)):
            words = set(re.findall("[a-z]+", name.lower()))
            if words & (_MASK_WORDS | _IMAGE_WORDS):
                return bool(words & _MASK_WORDS) and not {"images", "and"} <= words
        return False

    def is_preview(self, image: Path) -> bool:
        return any(map(_PREVIEWS.search, self.folders_of(image)))

    def find_image(self, name: str, near: Path, split: Split | None = None) -> Path | None:
        """The image that the label file `near` calls `name`, which may be a path from another machine."""
        *folders, base = comparable(name).replace("\\", "/").split("/")
        found = self._by_stem.get(Path(base).stem) or self._by_stem.get(base, [])

        def likeness(image: Path) -> tuple[int, ...]:
            own = [comparable(part) for part in image.parent.parts]
            return (
                not (self.is_mask(image) or self.is_preview(image)),
                _shared_start(own[::-1], folders[::-1]),
                self.split_of(image) == (split or self.split_of(near)),
                _shared_start(image.parent.parts, near.parent.parts),
                image.parent.name == near.parent.name,
                comparable(image.name) == base,
            )

        return found[0] if len(found) == 1 else max(found, key=likeness, default=None)
