"""Recall as pictures get darker, paler, softer and smaller, beside how many of them are called blind.

python -m benchmarks.visibility SPLIT VERSION_FOLDER...
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from plumeline.core.files import IMAGE_SUFFIXES, visible_files
from plumeline.core.geometry import Pixels
from plumeline.inference.predictor import Predictor
from plumeline.inference.visibility import blindness
from plumeline.media import images

SIDE = 640
SAMPLED = 60


def faded(contrast: float, towards: int) -> Callable[[Pixels], Pixels]:
    return lambda pixels: cv2.convertScaleAbs(pixels, alpha=contrast, beta=towards * (1 - contrast))


def blurred(sigma: float) -> Callable[[Pixels], Pixels]:
    return lambda pixels: cv2.GaussianBlur(pixels, (0, 0), sigma * max(pixels.shape) / SIDE)


CHANGES = {
    "none": np.asarray,
    **{f"{share:.0%} of the light": faded(share, 0) for share in (0.25, 0.15, 0.1)},
    "overexposed, to 10% of the contrast": faded(0.1, 255),
    **{f"fog, to {share:.0%} of the contrast": faded(share, 170) for share in (0.25, 0.1)},
    **{f"blur of {sigma} pixels": blurred(sigma) for sigma in (1.5, 2.5, 4)},
    **{f"{side} pixels wide": lambda pixels, side=side: images.shrink(pixels, side) for side in (96, 48, 24)},
}


def has_smoke(file: Path) -> bool:
    labels = (file.parents[1] / "labels" / file.name).with_suffix(".txt")
    return labels.exists() and bool(labels.read_text().strip())


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.visibility")
    parser.add_argument("split", type=Path, help="A YOLO split, with images/ and labels/")
    parser.add_argument("versions", type=Path, nargs="+", help="Folders that hold a version's spec.json")
    arguments = parser.parse_args()
    files = [file for file in visible_files(arguments.split / "images") if file.suffix in IMAGE_SUFFIXES]
    pictures = (images.decode(file.read_bytes(), SIDE) for file in files)
    blind = sum(bool(blindness(picture.pixels, picture.size)) for picture in pictures)
    print(f"{blind} of {len(files)} pictures are blind as they are")
    smoky = list(filter(has_smoke, files))
    chosen = smoky[:: max(1, len(smoky) // SAMPLED)][:SAMPLED]
    originals = [images.shrink(images.decode(file.read_bytes(), SIDE).pixels, SIDE) for file in chosen]
    predictors = [Predictor.load(folder) for folder in arguments.versions]
    for name, change in CHANGES.items():
        changed = [images.encode(change(pixels), ".jpg") for pixels in originals]
        replies = [[predictor.predict(data) for data in changed] for predictor in predictors]
        found = " and ".join(str(sum(reply.smoke for reply in row)) for row in replies)
        blind = sum(bool(reply.blind) for reply in replies[0])
        print(f"{name}: smoke found in {found} of {len(changed)}; {blind} are blind", flush=True)


if __name__ == "__main__":
    main()
