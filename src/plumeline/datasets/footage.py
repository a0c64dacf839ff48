"""Footage: recordings of fixed cameras, each with the time of its first smoke."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from plumeline.core.errors import InvalidDataset
from plumeline.datasets.footage_table import TABLE, Row, read_table
from plumeline.datasets.readers.tree import Tree, comparable
from plumeline.datasets.sample import name_under

_NAMED_FILES = 10


class Recording(BaseModel):
    path: str
    """As the table gives it."""
    camera: str
    interval: float | None
    onset: float | None
    folder: Path
    files: list[str]
    """Below `folder`: one video, or the pictures in order."""
    is_video: bool
    digest: str
    """Of its files' bytes, in order."""


@dataclass(frozen=True)
class Footage:
    name: str
    recordings: Sequence[Recording]
    notes: Sequence[str] = ()


def is_footage(path: Path) -> bool:
    return path.name == TABLE or (path.expanduser() / TABLE).is_file()


def _name_order(name: str) -> list[int | str]:
    """Numbers go by value, so that 9.jpg comes before 10.jpg."""
    return [int(part) if n % 2 else part for n, part in enumerate(re.split(r"(\d+)", name))]


def _digest(files: Iterable[Path]) -> str:
    whole = hashlib.sha256()
    for file in files:
        with file.open("rb") as stream:
            whole.update(hashlib.file_digest(stream, "sha256").digest())
    return whole.hexdigest()[:16]


def _locate(root: Path, row: Row) -> Path:
    """A table that was written on another system may differ in slashes, case and the form of accents."""
    place = root
    for part in Path(row.path.replace("\\", "/")).parts:
        if not (place / part).exists() and place.is_dir():
            alike = [entry.name for entry in place.iterdir() if comparable(entry.name) == comparable(part)]
            part = alike[0] if len(alike) == 1 else part
        place /= part
    if not (place.is_dir() or place.is_file()):
        raise InvalidDataset(f"{row.where}: there is no video or folder {row.path} in {root}.")
    return place


def check_onset(where: str, onset: float | None, last: float) -> None:
    """With an onset past the end, a fire's frames would count as smoke-free, and its alarm as false."""
    if onset and onset > last + 1e-6:
        raise InvalidDataset(
            f"{where}: the onset is at {onset:g} s, and the last picture at {last:g} s. Write the seconds "
            "from the first picture, or nothing if there is no smoke. A time-lapse needs its real interval."
        )


def _pictures(folder: Path, row: Row) -> list[str]:
    names = sorted((name_under(folder, file) for file in Tree(folder).images), key=_name_order)
    if not names:
        raise InvalidDataset(f"{row.where}: {row.path} holds no pictures. Give each video a row of its own.")
    if not row.interval:
        raise InvalidDataset(f"{row.where}: a folder needs an interval, the seconds between its pictures.")
    check_onset(row.where, row.onset, (len(names) - 1) * row.interval)
    return names


def _recording(place: Path, row: Row) -> Recording:
    is_video = place.is_file()
    folder = place.parent if is_video else place
    files = [place.name] if is_video else _pictures(place, row)
    return Recording(
        path=row.path,
        camera=row.camera,
        interval=row.interval,
        onset=row.onset,
        folder=folder,
        files=files,
        is_video=is_video,
        digest=_digest(folder / name for name in files),
    )


def _unused(root: Path, recordings: Sequence[Recording]) -> list[str]:
    """A note on the files that belong to no recording, by the outermost folder or file."""
    used = {root / TABLE, *(one.folder / name for one in recordings for name in one.files)}
    folders = {name_under(root, file).split("/")[0] for file in used}
    unused = [name_under(root, file) for file in Tree(root).files if file not in used]
    names = list(dict.fromkeys(n if (top := n.split("/")[0]) in folders else top for n in unused))
    if not names:
        return []
    more = f" and {len(names) - _NAMED_FILES} more" if len(names) > _NAMED_FILES else ""
    return [f"Not used, as no recording in {TABLE} has them: {', '.join(names[:_NAMED_FILES])}{more}."]


def read_footage(path: Path) -> Footage:
    """`path` is the folder, or its table. Nothing is decoded."""
    path = path.expanduser().resolve()
    root = path.parent if path.name == TABLE else path
    if not (root / TABLE).is_file():
        raise InvalidDataset(
            f"There is no {TABLE} in {root}. It lists the recordings, as path,camera,interval,onset."
        )
    if not (rows := read_table(root / TABLE)):
        raise InvalidDataset(f"{root / TABLE} lists no recordings.")
    recordings: dict[Path, Recording] = {}
    for row in rows:
        place = _locate(root, row)
        if place.resolve() in recordings:
            raise InvalidDataset(f"{row.where}: {row.path} is listed twice. Keep one row.")
        recordings[place.resolve()] = _recording(place, row)
    listed = list(recordings.values())
    return Footage(root.name, listed, _unused(root, listed))
