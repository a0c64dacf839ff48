"""What goes with YOLO labels: data.yaml's splits, and the class names that hold in each folder."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import yaml

from plumeline.core.errors import InvalidDataset, in_one_line
from plumeline.datasets.readers.listing import Listing, lines_of
from plumeline.datasets.readers.tree import Tree, comparable, split_in
from plumeline.datasets.sample import Problem, Split

Names = dict[str, str]
"""Class names by number."""


def is_names_file(file: Path) -> bool:
    return file.name.lower() in ("classes.txt", "_darknet.labels") or file.suffix.lower() == ".names"


def _configuration(file: Path) -> dict[str, Any]:
    """Empty for a YAML file that is about something else."""
    data = file.read_bytes()
    try:
        content = yaml.safe_load(data)
    except yaml.YAMLError as error:
        if b"names" in data or b"train" in data:
            raise InvalidDataset(f"{file} is not valid YAML: {in_one_line(error)}") from None
        return {}
    settings = {str(key).lower(): content[key] for key in content} if isinstance(content, dict) else {}
    if "names" not in settings and not isinstance(settings.get("train"), str | list):
        return {}
    for key, value in settings.items():
        parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
        if (key in ("names", "path") or split_in(key)) and any(isinstance(p, list | dict) for p in parts):
            raise InvalidDataset(f"In {file}, {key} should be one name or a plain list of them.")
    return settings


def _numbered(names: Any) -> Names:
    if isinstance(names, dict):
        return {str(number): str(name).strip() for number, name in names.items()}
    if not isinstance(names, list):
        names = re.split("[,;\t]", str(names))
    return {str(number): str(name).strip(" \"'[]") for number, name in enumerate(names)}


def _listed_names(file: Path) -> Names:
    """A name on each line, perhaps after its number, or all on one line."""
    lines = lines_of(file)
    numbered = [re.fullmatch(r"(\d+)[\s:,;=]+(\D.*)", line) for _, line in lines]
    names = {match[1]: match[2] for match in numbered if match}
    if len(names) == len(lines) and "0" in names:
        return names
    if lines and lines[-1][0] - lines[0][0] >= len(lines):
        raise InvalidDataset(
            f"{file} has blank lines or comments between its names, so their numbers are unclear. "
            "Leave one name on each line."
        )
    return _numbered(lines[0][1] if len(lines) == 1 else [line for _, line in lines])


def _locate(written: str, bases: list[Path], tree: Tree) -> Path | None:
    """Exports name places on other machines, so drop leading folders until one exists here."""
    parts = Path(written.strip("\"' ").replace("\\", "/")).parts
    tails = [Path(*parts[start:]) for start in range(len(parts))] or [Path()]
    if any(map(split_in, parts[-2:])):  # dropping the split's own name would find all the images
        tails = [tail for tail in tails if split_in(*tail.parts)]
    tails.sort(
        key=lambda tail: tail.is_absolute() or ".." in tail.parts or len(tail.parts) < min(2, len(parts))
    )
    places = (Path(os.path.normpath(base / tail)) for tail in tails for base in bases)
    allowed = (place for place in places if not tree.confined or place.is_relative_to(tree.root))
    return next(filter(os.path.exists, allowed), None)


class Project:
    def __init__(self, tree: Tree, chosen: Path | None) -> None:
        self._tree = tree
        files = [chosen] if chosen else tree.ending(".yaml", ".yml")
        files.sort(key=lambda file: (len(file.parts), file.stem.lower() not in ("data", "dataset")))
        self._settings = {file: content for file in files if (content := _configuration(file))}
        self._chosen = chosen

    def says(self, setting: str) -> bool:
        return any(content.get(setting) for content in self._settings.values())

    def class_lists(self) -> dict[Path, Names]:
        """By the file that gives them. A data.yaml that was given as the path has the last word."""
        lists = {file: _numbered(c["names"]) for file, c in self._settings.items() if c.get("names")}
        if not (self._chosen and lists):
            lists |= {file: _listed_names(file) for file in filter(is_names_file, self._tree.files)}
        return {file: names for file, names in lists.items() if names}

    def declare_images(self, listing: Listing) -> None:
        """From the outermost data.yaml, or from each of several that lie side by side in folders."""
        homes: list[Path] = []
        for file, content in self._settings.items():
            if not any(file.is_relative_to(home) for home in homes):
                homes.append(file.parent)
                listing.read.add(file)
                listing.declared += self._images(file, content, listing)

    def _images(self, file: Path, content: dict[str, Any], listing: Listing) -> Iterator[tuple[Path, Split]]:
        bases = [file.parent / str(content.get("path") or ""), file.parent]
        for key, places in content.items():
            if not (split := split_in(key)) or not places or not isinstance(places, str | list):
                continue
            for written in [places] if isinstance(places, str) else places:
                place = _locate(str(written), bases, self._tree)
                if place is None:
                    listing.problems.append(Problem(str(file), f"{key}: {written} does not exist"))
                elif place.is_dir():
                    yield from ((image, split) for image in Tree(place).images)
                else:
                    listing.read.add(place)
                    for number, line in lines_of(place):
                        if image := _locate(line, [place.parent, *bases], self._tree):
                            yield image, split
                        else:
                            listing.problems.append(Problem(f"{place}:{number}", f"{line} does not exist"))


def names_by_folder(
    folders: Collection[Path], lists: dict[Path, Names], notes: list[str]
) -> dict[Path, Names]:
    """By the nearest list above each folder, or else by all the lists, which must agree."""
    files_in = defaultdict(list)
    for file in lists:
        files_in[file.parent].append(file)
    names = {}
    borrowing = []
    for folder in folders:
        levels = [files_in[above] for above in (folder, *folder.parents) if above in files_in]
        files = list(levels[0] if levels else lists)
        if all(map(is_names_file, files)):  # labelImg leaves its own list behind, which may be stale
            files += [file for level in levels for file in level if not is_names_file(file)]
        if files and not levels:
            borrowing.append(folder)
        names[folder] = _agreed_names(files, lists, folder)
    if borrowing:
        notes.append(f"{borrowing[0]} has no list of classes in or above it, and takes {next(iter(lists))}.")
    return names


def _agreed_names(files: list[Path], lists: dict[Path, Names], folder: Path) -> Names:
    names: Names = {}
    given_in: dict[str, Path] = {}
    for file in files:
        for number, name in lists[file].items():
            given_in.setdefault(number, file)
            if comparable(names.setdefault(number, name)) != comparable(name):
                raise InvalidDataset(
                    f"For the labels in {folder}, class {number} is {names[number]} in {given_in[number]} "
                    f"but {name} in {file}. Keep one list for that folder, or give a data.yaml as the path."
                )
    return names
