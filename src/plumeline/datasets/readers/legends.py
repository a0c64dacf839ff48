"""The files that say which class each mask value stands for."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from plumeline.core.errors import InvalidDataset
from plumeline.datasets.readers.listing import lines_of
from plumeline.datasets.readers.tree import Tree, words_in

Legend = dict[str, dict[str, Path]]
"""For a value, such as `2` or `#800000`, the names that it is given and a file that gives each."""

BACKGROUND = re.compile(r"_*(background|bg|unlabell?ed)_*", re.IGNORECASE)
_NUMBER = re.compile(r"\d{1,5}(\.0*)?")


def _labelmap(file: Path) -> Iterator[tuple[str, str]]:
    """CVAT's `name:r,g,b::` or names alone. After a leading background, lines number the classes too."""
    lines = lines_of(file)
    numbered = bool(lines and BACKGROUND.fullmatch(lines[0][1].partition(":")[0].strip()))
    for index, (number, line) in enumerate(lines):
        coloured = re.fullmatch(r"(.+?)\s*:\s*(\d+)\s*,\s*(\d+)\s*,\s*(\d+)\s*(:.*)?", line)
        if not coloured and re.search(r":.*\d", line):
            raise InvalidDataset(f"{file}:{number} should be a name and a colour, as in smoke:128,0,0::")
        name = coloured[1] if coloured else line.partition(":")[0].strip()
        if coloured:
            yield "#{:02x}{:02x}{:02x}".format(*map(int, coloured.group(2, 3, 4))), name
        if numbered:
            yield str(index), name


def _pixel_values(file: Path) -> Iterator[tuple[str, str]]:
    """Roboflow's `Pixel Value, Class`. Titles and headings are the rows that hold no number."""
    value_column, class_column = 0, 1
    for number, line in lines_of(file):
        cells = [cell.strip(" \"'") for cell in re.split("[,;\t|]", line)]
        headings = [" ".join(words_in(cell)) for cell in cells]
        if {"pixel value", "class"} <= set(headings):
            value_column, class_column = headings.index("pixel value"), headings.index("class")
        elif any(map(_NUMBER.fullmatch, cells)):
            row = dict(enumerate(cells))
            if not _NUMBER.fullmatch(row.get(value_column, "")) or not row.get(class_column):
                raise InvalidDataset(f"{file}:{number} should be a pixel value and a class, as in 1, smoke")
            yield str(int(float(row[value_column]))), row[class_column]


_READERS = {"labelmap.txt": _labelmap, "class_names.txt": _labelmap, "_classes.csv": _pixel_values}
FILE_NAMES = tuple(_READERS)


def read(tree: Tree) -> Legend:
    legend: Legend = defaultdict(dict)
    for file in tree.files:
        if reader := _READERS.get(file.name.lower()):
            for value, name in reader(file):
                legend[value][name] = file
    return dict(legend)
