"""The network on PyTorch: for CUDA, and for validation between epochs."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import torch
from torch import Tensor

from plumeline.core.geometry import Floats, Pixels, Size
from plumeline.networks.base import Network
from plumeline.networks.deploy import Served, rewritten
from plumeline.schema.spec import Precision

BATCH_SIZES = (8, 4, 2, 1)
"""The largest first, so that the others' graphs fit into its memory."""
MAX_BATCH = BATCH_SIZES[0]


class TorchEngine:
    """On CUDA, the kernels for inputs of `sizes` are recorded as graphs at the start, and then replayed.

    The graphs share one pool of memory, which is safe because each result is copied out at once.
    """

    def __init__(
        self, network: Network, device: str, precision: Precision = "fp32", sizes: Sequence[Size] = ()
    ) -> None:
        self.precision = precision
        self._device = torch.device(device)
        self._served = Served(rewritten(network)).to(self._device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._graphs: dict[tuple[int, ...], tuple[torch.cuda.CUDAGraph, Tensor, Tensor]] = {}
        if self._device.type == "cuda":
            with torch.cuda.device(self._device), torch.no_grad():
                pool, stream = torch.cuda.graph_pool_handle(), torch.cuda.Stream()
                for count, (width, height) in product(BATCH_SIZES, sizes):
                    shape = count, height, width, 3
                    self._graphs[shape] = self._record(shape, pool, stream)

    def _forward(self, batch: Tensor) -> Tensor:
        with torch.autocast(self._device.type, torch.float16, self.precision == "fp16", cache_enabled=False):
            return self._served(batch)

    def _record(
        self, shape: tuple[int, ...], pool: Any, side: torch.cuda.Stream
    ) -> tuple[torch.cuda.CUDAGraph, Tensor, Tensor]:
        source = torch.zeros(shape, dtype=torch.uint8, device=self._device)
        graph = torch.cuda.CUDAGraph()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):  # libraries must set themselves up before the recording
            for _ in range(3):
                self._forward(source)
        torch.cuda.current_stream().wait_stream(side)
        with torch.cuda.graph(graph, pool, side):
            result = self._forward(source)
        return graph, source, result

    def _run_batch(self, inputs: list[Pixels]) -> Floats:
        batch = torch.from_numpy(np.stack(inputs))
        count = min(size for size in BATCH_SIZES if size >= len(inputs))
        if not (recorded := self._graphs.get((count, *batch.shape[1:]))):
            return self._forward(batch.to(self._device)).cpu().numpy()
        graph, source, result = recorded
        with torch.cuda.device(self._device):
            source[: len(inputs)].copy_(batch)
            graph.replay()
            return result[: len(inputs)].cpu().numpy()

    @torch.no_grad()
    def run(self, inputs: Sequence[Pixels]) -> list[Floats]:
        by_shape, outputs = defaultdict(list), dict[int, Floats]()
        for index, pixels in enumerate(inputs):
            by_shape[pixels.shape].append(index)
        for indices in by_shape.values():
            for start in range(0, len(indices), MAX_BATCH):
                chosen = indices[start : start + MAX_BATCH]
                outputs.update(zip(chosen, self._run_batch([inputs[i] for i in chosen]), strict=True))
        return [outputs[index] for index in range(len(inputs))]
