"""Synthetic smoke by BEPA-Net's Eq. 2: I = αS + (1 − α)B."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from plumeline.core.errors import InvalidDataset, InvalidRequest, PlumelineError
from plumeline.core.geometry import Pixels, Size, fitted
from plumeline.datasets import plumes
from plumeline.datasets.generated import marked_jpeg
from plumeline.datasets.labels import boxes_of
from plumeline.datasets.readers.tree import Tree
from plumeline.media import images

SMOKE_OPACITY = 0.1
"""The opacity from which a pixel counts as smoke."""
_SMOKE_FREE_SHARE = 0.25
_MIN_CONTRAST = 10


def composite(background: Pixels, smoke: Pixels, left: int, top: int) -> tuple[Pixels, Pixels]:
    """The picture and its exact mask. The RGBA `smoke` lies wholly inside the background."""
    window = np.s_[top : top + smoke.shape[0], left : left + smoke.shape[1]]
    alpha = smoke[..., 3].astype(np.float32) / 255
    picture, mask = background.copy(), np.zeros(background.shape[:2], np.uint8)
    picture[window] = cv2.blendLinear(np.ascontiguousarray(smoke[..., :3]), picture[window], alpha, 1 - alpha)
    mask[window] = alpha >= SMOKE_OPACITY
    return picture, mask


def _read_cutout(file: Path) -> Pixels:
    image, _ = images.load_upright(images.open_image(file.read_bytes()))
    if not image.has_transparency_data:
        raise InvalidDataset("it has no transparency. Smoke pictures must be RGBA.")
    return np.asarray(image.convert("RGBA"))


def _pictures_in(folder: Path, what: str) -> list[Path]:
    """Checked now, so that a bad file cannot stop a run half way."""
    if not (files := Tree(folder).images):
        raise InvalidDataset(f"There are no images in {folder}. Give a folder of {what}.")
    for file in files:
        try:
            _read_cutout(file) if what == "RGBA smoke" else images.decode(file.read_bytes(), 64)
        except PlumelineError as error:
            raise InvalidDataset(f"{file}: {error}") from None
    return files


class SmokeSource:
    """The user's RGBA smoke pictures, or generated plumes if there are none."""

    def __init__(self, folder: Path | None = None) -> None:
        self.cutouts = _pictures_in(folder, "RGBA smoke") if folder else []

    def add_to(self, background: Pixels, rng: np.random.Generator) -> tuple[Pixels, Pixels]:
        """Smoke that would not show against this background is drawn again, then given up."""
        height, width = background.shape[:2]
        for _ in range(4):
            side = max(2, round(min(width, height) * np.exp(rng.uniform(np.log(0.1), np.log(0.9)))))
            if self.cutouts:
                smoke = _read_cutout(self.cutouts[rng.integers(len(self.cutouts))])
                smoke = images.resize(smoke, fitted(images.size_of(smoke), side))
            else:
                smoke = plumes.plume(rng, (max(2, round(side * rng.uniform(0.6, 1.6))), side))
            smoke = smoke[:height, :width]
            left, top = (int(rng.integers(background.shape[i] - smoke.shape[i] + 1)) for i in (1, 0))
            picture, mask = composite(background, smoke, left, top)
            if max(cv2.mean(cv2.absdiff(picture, background), mask)) >= _MIN_CONTRAST:
                return picture, mask
        return background, np.zeros((height, width), np.uint8)


def write_dataset(
    folder: Path,
    count: int,
    image_size: int,
    seed: int,
    backgrounds: Path | None = None,
    smoke: Path | None = None,
) -> Iterator[Path]:
    """Write images with both masks and YOLO boxes, a fifth for validation, and yield each one."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InvalidRequest(f"{folder} is not empty. Give a new folder.")
    source, rng = SmokeSource(smoke), np.random.default_rng(seed)
    photos: Sequence[Path] = _pictures_in(backgrounds, "smoke-free photos") if backgrounds else []
    held_out = photos[::5] if len(photos) > 1 else photos
    pools = {"val": held_out, "train": sorted(set(photos) - set(held_out)) or photos}
    for number in range(count):
        split = "val" if number % 5 == 0 else "train"
        if pool := pools[split]:
            photo = pool[int(rng.integers(len(pool)))]
            picture = images.shrink(images.decode(photo.read_bytes(), image_size).pixels, image_size)
        else:
            picture = plumes.landscape(rng, (image_size, image_size * 3 // 4))
        mask = np.zeros(picture.shape[:2], np.uint8)
        if number < 2 or rng.random() >= _SMOKE_FREE_SHARE:
            picture, mask = source.add_to(picture, rng)
        corners = boxes_of(mask).reshape(-1, 2, 2) / images.size_of(mask)
        rows = [
            "0 {:.6f} {:.6f} {:.6f} {:.6f}\n".format(*(low + high) / 2, *high - low) for low, high in corners
        ]
        for kind, suffix, content in (
            ("masks", ".png", images.encode(mask * 255, ".png")),
            ("labels", ".txt", "".join(rows).encode()),
            ("images", ".jpg", marked_jpeg(picture)),
        ):
            file = folder / split / kind / f"{number:06d}{suffix}"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
        yield file
    settings = json.dumps({"seed": seed, "smoke_opacity": SMOKE_OPACITY})
    (folder / "data.yaml").write_text(
        f"train: train/images\nval: val/images\nnames: [smoke]\nsynthetic: {settings}\n"
    )


def example(size: Size, seed: int = 3, with_smoke: bool = True) -> Pixels:
    """A made-up landscape, for checks and demonstrations."""
    rng, (width, height) = np.random.default_rng(seed), size
    scene = plumes.landscape(rng, size)
    smoke = plumes.plume(rng, (width // 2, height * 2 // 3))
    return composite(scene, smoke, width // 4, height // 8)[0] if with_smoke else scene
