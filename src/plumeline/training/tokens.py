"""Training on a frozen transformer, whose tokens are computed once for each picture and kept on disk."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from plumeline.core.geometry import Floats, Pixels, Size, bucket_for
from plumeline.datasets.sample import Sample
from plumeline.networks.base import Network
from plumeline.networks.transformer import TOKEN_STRIDE, TransformerBackbone
from plumeline.schema.spec import Precision
from plumeline.training.augment import Canvas
from plumeline.training.batches import Batches


def _as_input(pixels: Pixels, device: str) -> Tensor:
    return torch.from_numpy(pixels).to(device)[None].permute(0, 3, 1, 2) / 255


class TokenCache:
    def __init__(self, backbone: TransformerBackbone, folder: Path, device: str, bf16: bool) -> None:
        self._backbone = backbone
        self._folder = folder
        self.device = device
        self._bf16 = bf16
        folder.mkdir(exist_ok=True)

    @torch.no_grad()
    def of(self, pixels: Pixels) -> np.ndarray:
        """(rows, columns, C), in half precision."""
        file = self._folder / f"{hashlib.sha256(pixels.tobytes()).hexdigest()}-{len(pixels)}.npy"
        if not file.exists():
            with torch.autocast(torch.device(self.device).type, torch.bfloat16, self._bf16):
                tokens = self._backbone.tokens(_as_input(pixels, self.device))
            np.save(partial := self._folder / "partial.npy", tokens[0].permute(1, 2, 0).half().cpu().numpy())
            partial.replace(file)
        return np.load(file)


@dataclass
class TokenBatches(Batches):
    """Tokens cannot be recoloured or resized, so pictures are only cropped between tokens, and mirrored."""

    cache: TokenCache | None = None

    def whole(self, sample: Sample) -> tuple[Canvas, np.ndarray]:
        assert self.cache
        side = self.augmenter.recipe.image_size
        canvas = self.augmenter.plain(sample, bucket_for(sample.size, side), side)
        return canvas, self.cache.of(canvas.pixels)

    def _crop(self, sample: Sample, size: Size, rng: np.random.Generator) -> tuple[Canvas, np.ndarray]:
        whole, tokens = self.whole(sample)
        if rng.random() < 0.5:
            whole, tokens = whole.mirrored(), tokens[:, ::-1]
        column, row = (round(start / TOKEN_STRIDE) for start in self.augmenter.offset(whole, size, rng))
        canvas = Canvas.blank(size)
        canvas.paste(whole, column * TOKEN_STRIDE, row * TOKEN_STRIDE, (0, 0, *size))
        cropped = np.zeros((size[1] // TOKEN_STRIDE, size[0] // TOKEN_STRIDE, tokens.shape[2]), tokens.dtype)
        target = cropped[max(0, row) :, max(0, column) :]
        source = tokens[max(0, -row) :, max(0, -column) :][: target.shape[0], : target.shape[1]]
        target[: source.shape[0], : source.shape[1]] = source
        return canvas, cropped

    def __getitem__(self, index: int) -> tuple[list[Tensor], Tensor]:
        samples, size, rng = self.plan(index)
        canvases, tokens = zip(*(self._crop(sample, size, rng) for sample in samples), strict=True)
        pixels = torch.from_numpy(np.stack([canvas.pixels for canvas in canvases]))
        return [pixels, torch.from_numpy(np.stack(tokens)).permute(0, 3, 1, 2)], self.targets(canvases)


class TokenEngine:
    """For validation between epochs, which would otherwise take longer than the epoch."""

    precision: Precision = "fp32"

    def __init__(self, network: Network, cache: TokenCache) -> None:
        self._network = network
        self._cache = cache

    @torch.no_grad()
    def _run_one(self, pixels: Pixels) -> Floats:
        device = self._cache.device
        tokens = torch.from_numpy(self._cache.of(pixels)).to(device)[None].permute(0, 3, 1, 2).float()
        return self._network.finish(self._network(_as_input(pixels, device), tokens))[0].cpu().numpy()

    def run(self, inputs: Sequence[Pixels]) -> list[Floats]:
        return [self._run_one(pixels) for pixels in inputs]
