"""Serving in fp16 with fp32 at hand: to check a version that was never measured in it, and for overflows."""

from collections.abc import Sequence

import numpy as np

from plumeline.core.geometry import Floats, Pixels, Size
from plumeline.datasets.synthetic import example
from plumeline.inference.engine import Engine
from plumeline.schema.spec import Precision

TOLERANCE = 0.1


def deviation(found: Floats, expected: Floats) -> float:
    """Absolute for scores and small logits, and relative for large ones and coordinates."""
    if not np.isfinite(found).all():
        return float("inf")
    return float(np.quantile(np.abs(found - expected) / (1 + np.abs(expected)), 0.999))


class CheckedHalf:
    """An input on which fp16 overflows is run again in fp32."""

    precision: Precision = "fp16"

    def __init__(self, half: Engine, full: Engine) -> None:
        self._half = half
        self._full = full

    def agrees(self, size: Size) -> bool:
        pictures = [example(size), example(size, with_smoke=False)]
        pairs = zip(self._half.run(pictures), self._full.run(pictures), strict=True)
        return all(deviation(*pair) <= TOLERANCE for pair in pairs)

    def run(self, inputs: Sequence[Pixels]) -> list[Floats]:
        return [
            output if np.isfinite(output).all() else self._full.run([pixels])[0]
            for pixels, output in zip(inputs, self._half.run(inputs), strict=True)
        ]
