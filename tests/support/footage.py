"""Footage for the detectors of `graphs.py`, written from a script with a character for each frame.

`.` is clear, `#` has a red box, `@` has one elsewhere, `n` is night, `=` repeats the frame before, and `!` is
a broken file.
"""

from functools import cache

import numpy as np

from plumeline.datasets.synthetic import example
from plumeline.media import images
from support.media import write_clip

_BOXES = {"#": np.s_[60:140, 100:200], "@": np.s_[10:50, 250:310]}


@cache
def _scene():
    return example((320, 240), with_smoke=False)


def frames_of(script):
    frames = []
    for number, kind in enumerate(script):
        pixels = _scene() // 12 if kind == "n" else _scene().copy()
        pixels[-16:, :16] = 1 + number % 32 * 4  # a live camera never repeats itself
        if kind in _BOXES:
            pixels[_BOXES[kind]] = (255, 0, 0)
        frames.append(frames[-1] if kind == "=" else pixels)
    return frames


def write_recording(path, script, **options):
    """A video of ten frames a second if its name has a suffix, and otherwise a folder of pictures."""
    if path.suffix:
        return write_clip(path, frames_of(script), **options)
    path.mkdir(parents=True)
    for number, (kind, pixels) in enumerate(zip(script, frames_of(script), strict=True)):
        data = images.encode(pixels, ".jpg")
        (path / f"{number}.jpg").write_bytes(data[: len(data) // 2] if kind == "!" else data)
    return path


def write_footage(folder, scripts):
    """`scripts` are by their rows in the table."""
    folder.mkdir(parents=True, exist_ok=True)
    for row, script in scripts.items():
        write_recording(folder / row.split(",")[0], script)
    (folder / "footage.csv").write_text("\n".join(["path,camera,interval,onset", *scripts, ""]))
    return folder
