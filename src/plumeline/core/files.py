"""Finding media in folders. Names only choose what to try; content decides how a file is read."""

import os
from pathlib import Path

IMAGE_SUFFIXES = {
    ".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".avif", ".heic", ".heif", ".tif", ".tiff",
    ".bmp", ".gif", ".ppm", ".pgm",
}  # fmt: skip
VIDEO_SUFFIXES = {
    ".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".flv",
    ".wmv", ".ogv", ".gif", ".asf", ".dav", ".h264", ".264", ".avc", ".h265", ".265", ".hevc", ".mjpeg",
    ".mjpg", ".mxf", ".vob", ".m2v", ".3g2", ".f4v", ".dv", ".apng", ".avifs", ".heics",
}  # fmt: skip


def visible_files(root: Path) -> list[Path]:
    """Every file below `root`, without the hidden ones that operating systems leave."""
    files, seen = [], set()
    for folder, folders, names in os.walk(root, followlinks=True):
        real = os.path.realpath(folder)
        looped = real in seen
        seen.add(real)
        folders[:] = [] if looped else sorted(n for n in folders if n[0] != "." and n != "__MACOSX")
        files += [Path(folder, name) for name in sorted(names) if name[0] != "." and not looped]
    return files
