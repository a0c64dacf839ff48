"""A dataset's files, listed once, and what their names and folders say about them."""

import re
import unicodedata
from functools import cache, cached_property
from itertools import takewhile
from pathlib import Path

from plumeline.core.files import IMAGE_SUFFIXES, visible_files
from plumeline.datasets.sample import Split, name_under

Folders = tuple[str, ...]

_SPLITS: dict[str, Split] = {
    "train": "train", "training": "train", "trainval": "train",
    "val": "val", "valid": "val", "validation": "val",
    "test": "test", "testing": "test",
}  # fmt: skip
_LITTER = {"thumbs.db", "desktop.ini"}
_PREVIEWS = re.compile("visuali[sz]ation|overlay|preview", re.IGNORECASE)
_INSTANCES = re.compile(r"segmentation.?object|^instances?$|instance.*mask|mask.*instance", re.IGNORECASE)
MASK_SUFFIX = re.compile("[ _-](mask|gt|seg|label)$", re.IGNORECASE)
BRUSH_EXPORT = re.compile(r"task-\d+-annotation-\d+-by-")
"""How Label Studio names the masks of its PNG export."""
_IMAGE_WORDS = {"image", "images", "img", "imgs", "jpegimages"}
_MASK_WORDS = {
    "mask", "masks", "gt", "gts", "truth", "groundtruth", "label", "labels", "annotation", "annotations",
    "segmentation", "segmentationclass", "segmentationclasspng", "segmentationobject",
    "segmentationobjectpng",
}  # fmt: skip
KIND_WORDS = _IMAGE_WORDS | _MASK_WORDS | {"json", "xml", "txt"}
"""These say what kind of file a folder holds, and not which pictures it is about."""


def comparable(name: str) -> str:
    """Names change case on Windows, and the form of their accents on macOS."""
    return unicodedata.normalize("NFC", name).casefold()


def words_in(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", comparable(name))


@cache
def split_in(*names: str) -> Split | None:
    """The split that the last telling name speaks of, as in `valid` or `instances_val2017`."""
    words = re.findall("[a-z]+", " ".join(names).lower())
    return next((_SPLITS[word] for word in reversed(words) if word in _SPLITS), None)


@cache
def place_in(folders: Folders) -> Folders:
    """What an image's folders share with its label's: `images/cam1` and `cam1_masks` are both `cam1`."""
    names = (" ".join(word for word in words_in(folder) if word not in KIND_WORDS) for folder in folders)
    return tuple(filter(None, names))


@cache
def _holds_masks(folders: Folders) -> bool:
    """By the innermost folder whose name speaks of images or of masks."""
    for name in reversed(folders):
        words = set(re.findall("[a-z]+", name.lower()))
        if words & (_MASK_WORDS | _IMAGE_WORDS):
            return bool(words & _MASK_WORDS) and not {"images", "and"} <= words
    return False


class Tree:
    def __init__(self, root: Path, confined: bool = False) -> None:
        self.root = root
        self.confined = confined
        """Whether the dataset is untrusted, so that its files may not point outside it."""
        self.files = [file for file in visible_files(root) if file.name.lower() not in _LITTER]
        self.images = self.ending(*IMAGE_SUFFIXES)
        self._wrapping = self._shared_depth(self.files)
        self._around_images = self._shared_depth(self.images)

    def _shared_depth(self, files: list[Path]) -> int:
        levels = zip(*set(map(self.folders_of, files)), strict=False)
        return len(list(takewhile(lambda names: len(set(names)) == 1, levels)))

    def _telling_folders(self, image: Path) -> Folders:
        """A folder that holds all the images does not tell masks from photos, whatever it is called."""
        return self.folders_of(image)[self._around_images :]

    def is_outermost(self, file: Path) -> bool:
        """Whether it lies in the dataset's own folder, which a zip may wrap in others."""
        return len(self.folders_of(file)) == self._wrapping

    def ending(self, *suffixes: str) -> list[Path]:
        return [file for file in self.files if file.name.lower().endswith(suffixes)]

    def folders_of(self, file: Path) -> Folders:
        depth = len(self.root.parts)
        if file.parts[:depth] == self.root.parts:
            return file.parts[depth:-1]
        return tuple(name_under(self.root, file).split("/")[:-1])

    def place_of(self, file: Path) -> Folders:
        return place_in(self.folders_of(file))

    def split_of(self, file: Path) -> Split | None:
        return split_in(*self.folders_of(file))

    @cached_property
    def stems(self) -> set[str]:
        return {comparable(image.stem) for image in self.images}

    @cached_property
    def masks(self) -> set[Path]:
        masks = {
            image
            for image in self.images
            if _holds_masks(self._telling_folders(image)) or BRUSH_EXPORT.match(image.name)
        }
        suffixed = [image for image in self.images if MASK_SUFFIX.search(image.stem)]
        if any(comparable(MASK_SUFFIX.sub("", image.stem)) in self.stems for image in suffixed):
            masks.update(suffixed)
        return masks

    @cached_property
    def photos(self) -> set[Path]:
        """The images that are neither masks nor pictures with labels drawn on them."""
        return {
            image
            for image in self.images
            if image not in self.masks and not self.is_preview(image) and not self.is_instance_mask(image)
        }

    @property
    def is_photos_alone(self) -> bool:
        """With nothing that could be a label, and not a dataset's `images`, whose labels lie beside it."""
        return (
            0 < len(self.photos) == len(self.files)
            and not {comparable(folder.name) for folder in (self.root, self.root.parent)} & _IMAGE_WORDS
        )

    def is_preview(self, image: Path) -> bool:
        return any(map(_PREVIEWS.search, self._telling_folders(image)))

    def is_instance_mask(self, image: Path) -> bool:
        """Its values count the objects in the order in which they were drawn, whatever their class."""
        return any(map(_INSTANCES.search, self._telling_folders(image)))
