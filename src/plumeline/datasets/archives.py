"""A zipped export, unpacked into a temporary folder that lasts as long as the process."""

import shutil
import zlib
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from plumeline.core.errors import InvalidDataset, in_one_line

MAX_BYTES = 32 * 2**30
MAX_FILES = 1_000_000
MAX_RATIO = 100
"""Pictures hardly compress. A zip may grow by this factor, or to `_ANY_RATIO_BYTES`."""
_ANY_RATIO_BYTES = 256 * 2**20
_MAX_DEPTH = 32

_unpacked: dict[tuple[Path, int, int], TemporaryDirectory[str]] = {}
"""Each removes its folder when the process exits."""


def _check_size(archive: ZipFile, path: Path, folder: Path) -> None:
    """The declared sizes can be trusted, because zipfile gives no byte beyond them."""
    members = archive.infolist()
    total = sum(member.file_size for member in members)
    limit = min(MAX_BYTES, max(_ANY_RATIO_BYTES, MAX_RATIO * path.stat().st_size))
    if total > limit or len(members) > MAX_FILES:
        raise InvalidDataset(
            f"{path} would unpack to {len(members):,} files of {total >> 20:,} MiB, and the limit for it is "
            f"{MAX_FILES:,} files of {limit >> 20:,} MiB. If you trust it, unzip it and give the folder."
        )
    if total > shutil.disk_usage(folder).free:
        raise InvalidDataset(
            f"{path} needs {total >> 20:,} MiB, and {folder.parent} has less free. "
            "Set TMPDIR to a larger disk, or unzip it there and give the folder."
        )


def _extract(archive: ZipFile, path: Path, root: Path) -> None:
    """Only plain files are written: a link becomes a file that holds its target's name."""
    root.mkdir()
    for member in archive.infolist():
        written = member.filename.replace("\\", "/")
        name = PurePosixPath(written)
        if name.is_absolute() or ".." in name.parts:
            raise InvalidDataset(f"{path} holds {member.filename}, which points outside it. Zip it again.")
        if len(name.parts) > _MAX_DEPTH:
            raise ValueError(f"its folders are more than {_MAX_DEPTH} deep")
        if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # others are inflated without a bound
            raise ValueError("it is not compressed with Deflate")
        if not written.endswith("/"):
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            with archive.open(member) as source, (root / name).open("xb") as target:
                shutil.copyfileobj(source, target)


def unpack(path: Path) -> Path:
    """The folder that holds the zip's files, named after the zip."""
    name = path.stem.strip(".") or "export"
    key = path, path.stat().st_size, path.stat().st_mtime_ns
    if key not in _unpacked:
        folder = TemporaryDirectory(prefix="plumeline-zip-")
        try:
            with ZipFile(path, metadata_encoding="utf-8") as archive:
                _check_size(archive, path, Path(folder.name))
                _extract(archive, path, Path(folder.name, name))
            _unpacked[key] = folder
        except (BadZipFile, EOFError, OSError, RuntimeError, ValueError, zlib.error) as error:
            raise InvalidDataset(
                f"{path} cannot be unpacked ({in_one_line(error)}). "
                "Download it again, or unzip it and give the folder."
            ) from None
        finally:
            if key not in _unpacked:
                folder.cleanup()
    return Path(_unpacked[key].name, name).resolve()
