"""Files such as val.txt, with a name or a path on each line, for images whose folder gives no split."""

import re
from collections.abc import Sequence
from pathlib import Path

from plumeline.core.errors import InvalidDataset
from plumeline.datasets.pairing import ImageIndex
from plumeline.datasets.readers.listing import ImageName, lines_of
from plumeline.datasets.readers.tree import Tree, split_in
from plumeline.datasets.sample import Split

_NAME = re.compile(r"(train(ing)?|val(id(ation)?)?|test(ing)?)([ _-]?(list|set|\d+))?", re.IGNORECASE)


def files_in(tree: Tree) -> list[Path]:
    """With Pascal VOC's other image sets, which name images too, and give no split."""
    return [
        file
        for file in tree.ending(".txt")
        if _NAME.fullmatch(file.stem) or file.stem == "trainval" or "ImageSets" in tree.folders_of(file)
    ]


def _images_on(line: str, file: Path, index: ImageIndex) -> set[Path]:
    """The whole line, or else its first column: some lists add a mask's path or a class."""
    for written in (line, re.split(r"[,;\t]", line)[0], line.split()[0]):
        if found := index.find(ImageName.parse(written.strip("\"' ")), file):
            return found
    return set()


def read(files: Sequence[Path], unplaced: Sequence[Path], tree: Tree, notes: list[str]) -> dict[Path, Split]:
    """An image that two lists name goes to the later one's split."""
    splits: dict[Path, Split] = {}
    if not files or not unplaced:
        return splits
    wanted = set(unplaced)
    index = ImageIndex(tree, tree.photos | wanted)
    for file in files:
        if not _NAME.fullmatch(file.stem) or not (split := split_in(file.stem)):
            continue
        missing, moved = [], []
        for number, line in lines_of(file):
            found = _images_on(line, file, index)
            if len(found) > 1 and found & wanted:
                raise InvalidDataset(
                    f"{file}:{number}: {len(found)} images are called {line}. Write it with its folder."
                )
            if not found:
                missing.append(line)
            for image in found & wanted:
                if splits.get(image, split) != split:
                    moved.append(line)
                splits[image] = split
        if missing:
            notes.append(f"{len(missing)} lines of {file} name no image, such as {missing[0]}.")
        if moved:
            notes.append(f"{len(moved)} images in {file} are in another list too, and count as {split}.")
    return splits
