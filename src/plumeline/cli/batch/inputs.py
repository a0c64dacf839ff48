"""The files that `plumeline predict` is given, and those in folders that it passes over."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from plumeline.core.errors import InvalidRequest
from plumeline.core.files import IMAGE_SUFFIXES, VIDEO_SUFFIXES, visible_files

OUTPUT_MARK = ".plumeline-output"


@dataclass
class Inputs:
    files: list[Path] = field(default_factory=list)
    skipped: list[Path] = field(default_factory=list)
    """Neither images nor videos, by name or by content."""


def named_as_video(file: Path) -> bool:
    return file.suffix.lower() in VIDEO_SUFFIXES


def _holds(file: Path, *, pictures_too: bool) -> bool:
    """Whether its content is a clip. One that cannot be opened is tried, and so gets its error."""
    from plumeline.media import images  # slow to import, and most files are known by name
    from plumeline.video import reader

    if not file.is_file():  # opening a pipe would wait for ever
        return False
    try:
        with file.open("rb") as content:
            return bool(pictures_too and images.format_of(content.read(64))) or reader.is_clip(content)
    except OSError:
        return True


def any_clip(files: Sequence[Path]) -> bool:
    """A GIF's name does not tell."""
    by_name = any(file.suffix.lower() in VIDEO_SUFFIXES - IMAGE_SUFFIXES for file in files)
    return by_name or any(_holds(file, pictures_too=False) for file in files)


def _in_folder(folder: Path) -> list[Path]:
    """Without our own output."""
    files = visible_files(folder)
    ours = {parent for parent in {f.parent for f in files} - {folder} if (parent / OUTPUT_MARK).exists()}
    return [file for file in files if file.parent not in ours]


def find_inputs(paths: Sequence[Path]) -> Inputs:
    """Files as they are given; from folders, the images and videos."""
    inputs = Inputs()
    for path in paths:
        if not path.is_dir():
            inputs.files.append(path)
            continue
        for file in _in_folder(path):
            known = file.suffix.lower() in IMAGE_SUFFIXES | VIDEO_SUFFIXES
            (inputs.files if known or _holds(file, pictures_too=True) else inputs.skipped).append(file)
    if not inputs.files:
        others = f" None of its {len(inputs.skipped)} files can be read as one." if inputs.skipped else ""
        raise InvalidRequest(f"There are no images or videos in {paths[0]}.{others}")
    inputs.files = list({file.resolve(): file for file in inputs.files}.values())
    return inputs
