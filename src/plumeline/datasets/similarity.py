"""Finding the same or nearly the same picture twice."""

import hashlib
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from plumeline.core.geometry import Pixels
from plumeline.media import images

SAME = 4
"""Bits in which the hashes of a picture and of its resized or recompressed copy may differ."""
NEAR = 6
"""The same for neighbouring frames of one scene."""
SCENE = 10
"""The same for one camera's view as the light and the weather change."""


def phash_of(pixels: Pixels) -> int:
    """A 64-bit perceptual hash: which low frequencies lie above their median."""
    grey = cv2.resize(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), (32, 32), interpolation=cv2.INTER_AREA)
    low = cv2.dct(grey.astype(np.float32))[1:9, 1:9]
    return int.from_bytes(np.packbits(low > np.median(low)).tobytes())


def pixel_digest_of(pixels: Pixels) -> str:
    """Survives a change of the file's metadata."""
    return hashlib.sha256(pixels.tobytes()).hexdigest()[:12]


def encoding_of(data: bytes) -> str:
    """The same for all of a camera's frames, and another for a resized or recompressed copy of one."""
    image = images.open_image(data)
    settings = image.format, image.size, getattr(image, "quantization", None)
    return hashlib.sha256(repr(settings).encode()).hexdigest()[:8]


def close_pairs(phashes: np.ndarray, distance: int) -> Iterator[tuple[int, int]]:
    """Hashes within `distance` bits agree in one of `distance + 1` bands, so only those are compared."""
    bits = 64 // (distance + 1)
    for band in range(distance + 1):
        keys = (phashes >> np.uint64(band * bits)) & np.uint64(2**bits - 1)
        order = keys.argsort()
        keys, ordered = keys[order], phashes[order]
        first = np.arange(len(phashes))
        for gap in range(1, len(phashes)):
            first = first[first + gap < len(phashes)]
            if not len(first := first[keys[first] == keys[first + gap]]):
                break
            close = first[np.bitwise_count(ordered[first] ^ ordered[first + gap]) <= distance]
            yield from zip(order[close].tolist(), order[close + gap].tolist(), strict=True)


def groups(phashes: Sequence[int], distance: int) -> list[int]:
    """A group number for each hash. Chains of close hashes share one."""
    distinct, places = np.unique(np.array(phashes, np.uint64), return_inverse=True)
    parents = list(range(len(distinct)))

    def root(index: int) -> int:
        while parents[index] != index:
            parents[index] = index = parents[parents[index]]
        return index

    for a, b in close_pairs(distinct, distance):
        parents[root(a)] = root(b)
    return [root(place) for place in places.tolist()]


def twins(phashes: Sequence[int], among: Sequence[int], distance: int = SAME) -> list[int | None]:
    """For each of `phashes`, the index of a picture in `among` that looks the same, if there is one."""
    numbers = groups([*among, *phashes], distance)
    known = {number: index for index, number in enumerate(numbers[: len(among)])}
    return [known.get(number) for number in numbers[len(among) :]]
