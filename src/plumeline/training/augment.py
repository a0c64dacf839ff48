"""Drawing labelled images onto a training canvas: mosaic, scale, shift, flip, colour, synthetic smoke."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from plumeline.core.geometry import PADDING_GREY, Floats, Pixels, Size, Window, areas, fitted
from plumeline.datasets.checks import SIZES, relative_sizes
from plumeline.datasets.labels import boxes_of
from plumeline.datasets.sample import Sample
from plumeline.datasets.synthetic import SmokeSource, composite
from plumeline.media import images, rle
from plumeline.networks.bepanet.loss import UNKNOWN
from plumeline.training.conditions import vary_conditions
from plumeline.training.recipe import Recipe


@dataclass
class Canvas:
    pixels: Pixels
    mask: Pixels
    """1 for smoke, and UNKNOWN where a teacher could not tell."""
    boxes: Floats = field(default_factory=lambda: np.zeros((0, 4), np.float32))

    @classmethod
    def blank(cls, size: Size) -> "Canvas":
        width, height = size
        return cls(np.full((height, width, 3), PADDING_GREY, np.uint8), np.zeros((height, width), np.uint8))

    def paste(self, other: "Canvas", left: int, top: int, within: Window) -> None:
        """Put `other`'s corner at (left, top), keeping what falls `within`."""
        width, height = images.size_of(other.pixels)
        x0, y0 = max(left, within[0]), max(top, within[1])
        x1, y1 = min(left + width, within[2]), min(top + height, within[3])
        if x0 >= x1 or y0 >= y1:
            return
        source = np.s_[y0 - top : y1 - top, x0 - left : x1 - left]
        self.pixels[y0:y1, x0:x1], self.mask[y0:y1, x0:x1] = other.pixels[source], other.mask[source]
        boxes = (other.boxes + [left, top] * 2).clip([x0, y0] * 2, [x1, y1] * 2).astype(np.float32)
        sides = boxes[:, 2:] - boxes[:, :2]
        usable = (
            (sides.min(1) > 2)
            & (sides.max(1) < 100 * sides.min(1))
            & (areas(boxes) > 0.1 * areas(other.boxes))
        )
        self.boxes = np.concatenate([self.boxes, boxes[usable]])

    def mirrored(self) -> "Canvas":
        boxes = self.boxes.copy()
        boxes[:, ::2] = self.mask.shape[1] - self.boxes[:, [2, 0]]
        return Canvas(np.asarray(cv2.flip(self.pixels, 1)), np.asarray(cv2.flip(self.mask, 1)), boxes)


def _is_distant(sample: Sample) -> bool:
    """Its plumes, if it has any, are small."""
    return bool(relative_sizes(sample).max(initial=0) < 1.5 * SIZES["small"][1])


class Augmenter:
    def __init__(self, samples: Sequence[Sample], recipe: Recipe, with_masks: bool) -> None:
        self.samples = samples
        self.recipe = recipe
        self.with_masks = with_masks
        self.smoke = SmokeSource(recipe.smoke)
        self._donors = [
            s for s in samples if with_masks and s.has_smoke and s.unknown is None and _is_distant(s)
        ]

    def _load(self, sample: Sample, size: Size) -> Canvas:
        # Decoding a tenth too small and stretching is far quicker than decoding at twice the size.
        pixels = images.resize(
            images.decode(sample.path.read_bytes(), math.ceil(0.9 * max(size))).pixels, size
        )
        mask = np.zeros(size[::-1], np.uint8)
        if self.with_masks and sample.has_smoke:
            for region, value in ((sample.unknown, UNKNOWN), (sample.mask, 1)):
                if region:
                    mask[rle.to_mask(region, size) > 0] = value
        return Canvas(
            pixels, mask, (sample.boxes * np.tile(np.divide(size, sample.size), 2)).astype(np.float32)
        )

    def _transplant(self, piece: Canvas, rng: np.random.Generator) -> None:
        """Add a real plume from another image, thinned and stretched, at about the height of its own."""
        donor = self._donors[rng.integers(len(self._donors))]
        source = self._load(donor, donor.size if max(donor.size) <= 1024 else fitted(donor.size, 1024))
        left, top, right, bottom = (source.boxes[0] + [-4, -4, 4, 4]).clip(min=0).astype(int)
        alpha = cv2.blur(source.mask[top:bottom, left:right] * np.uint8(rng.uniform(110, 240)), (5, 5))
        cutout, room = np.dstack([source.pixels[top:bottom, left:right], alpha]), images.size_of(piece.pixels)
        factor = max(room) / max(source.mask.shape) * np.exp(rng.uniform([-0.3, -0.4], [0.8, 0.4]))
        size = np.multiply(images.size_of(cutout), factor).clip(1, room).astype(int)
        x, y = (
            rng.integers(room[0] - size[0] + 1),
            piece.boxes[0, 3] - size[1] + room[1] * rng.uniform(0, 0.15),
        )
        place = int(x), int(np.clip(y, 0, room[1] - size[1]))
        piece.pixels, mask = composite(piece.pixels, images.resize(cutout, tuple(size.tolist())), *place)
        piece.mask[mask > 0] = 1
        piece.boxes = np.concatenate([piece.boxes, boxes_of(mask)])

    def _varied(self, sample: Sample, long_side: float, rng: np.random.Generator) -> Canvas:
        recipe = self.recipe
        if (distant := _is_distant(sample)) and rng.random() < 0.7:
            long_side *= rng.uniform(1, recipe.zoom)  # smoke-free images too, or blur would give smoke away
        stretch = math.sqrt(1 + rng.uniform(-recipe.stretch, recipe.stretch))
        width, height = fitted(sample.size, round(long_side))
        piece = self._load(sample, (max(1, round(width * stretch)), max(1, round(height / stretch))))
        if not sample.has_smoke and rng.random() < recipe.synthetic:
            pixels, mask = self.smoke.add_to(piece.pixels, rng)
            piece = Canvas(pixels, mask, boxes_of(mask))
        elif distant and sample.has_smoke and self._donors and rng.random() < recipe.transplant:
            self._transplant(piece, rng)
        return piece.mirrored() if rng.random() < 0.5 else piece

    def offset(self, piece: Canvas, size: Size, rng: np.random.Generator) -> list[int]:
        """Somewhere near the middle. A crop keeps one plume in view."""
        room = np.subtract(size, images.size_of(piece.pixels))
        offset = room * rng.random(2)
        shift = self.recipe.shift * np.multiply(size, rng.uniform(-1, 1, 2))
        if rng.random() < 0.5:
            offset += shift
        if len(piece.boxes):
            box = piece.boxes[rng.integers(len(piece.boxes))]
            bounds = np.sort([-box[:2], size - box[2:]], axis=0)
            offset = offset.clip(*bounds)
        return offset.round().astype(int).tolist()

    def plain(self, sample: Sample, size: Size, long_side: int) -> Canvas:
        canvas = Canvas.blank(size)
        canvas.paste(self._load(sample, fitted(sample.size, long_side)), 0, 0, (0, 0, *size))
        return canvas

    def draw(self, sample: Sample, size: Size, long_side: int, rng: np.random.Generator) -> Canvas:
        (width, height), recipe = size, self.recipe
        if not recipe.augment:
            return self.plain(sample, size, long_side)
        canvas = Canvas.blank(size)
        side = long_side * rng.uniform(1 - recipe.scale, 1 + recipe.scale)
        if rng.random() < recipe.mosaic:
            x, y = (round(length * rng.uniform(0.25, 0.75)) for length in size)
            others = [self.samples[index] for index in rng.integers(len(self.samples), size=3)]
            quarters = [(0, 0, x, y), (x, 0, width, y), (0, y, x, height), (x, y, width, height)]
            for part, quarter in zip([sample, *others], quarters, strict=True):
                piece = self._varied(part, side * recipe.canvas**2, rng)
                left, top = self.offset(piece, (quarter[2] - quarter[0], quarter[3] - quarter[1]), rng)
                canvas.paste(piece, quarter[0] + left, quarter[1] + top, quarter)
        else:
            piece = self._varied(sample, side, rng)
            left, top = self.offset(piece, size, rng)
            canvas.paste(piece, left, top, (0, 0, *size))
        canvas.pixels = vary_conditions(canvas.pixels, recipe, rng)
        return canvas
