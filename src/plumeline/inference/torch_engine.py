"""The network on PyTorch: for CUDA, and for validation between epochs."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from plumeline.core.geometry import Floats, Pixels
from plumeline.networks.base import Network
from plumeline.networks.deploy import Served, rewritten
from plumeline.schema.spec import Precision

MAX_BATCH = 8


class TorchEngine:
    """On CUDA, the kernels for each batch shape are recorded once as a graph and then replayed."""

    def __init__(
        self, network: Network, device: str, precision: Precision = "fp32", graphs: bool = True
    ) -> None:
        self.precision = precision
        self._device = torch.device(device)
        self._served = Served(rewritten(network)).to(self._device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._use_graphs = graphs and self._device.type == "cuda"
        self._graphs: dict[torch.Size, tuple[torch.cuda.CUDAGraph, Tensor, Tensor]] = {}

    def _forward(self, batch: Tensor) -> Tensor:
        with torch.autocast(self._device.type, torch.float16, self.precision == "fp16", cache_enabled=False):
            return self._served(batch)

    def _record(self, batch: Tensor) -> tuple[torch.cuda.CUDAGraph, Tensor, Tensor]:
        source, graph, side = batch.to(self._device), torch.cuda.CUDAGraph(), torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):  # libraries must set themselves up before the recording
            for _ in range(3):
                self._forward(source)
        torch.cuda.current_stream().wait_stream(side)
        with torch.cuda.graph(graph):
            result = self._forward(source)
        return graph, source, result

    def _run_batch(self, inputs: list[Pixels]) -> Floats:
        if not self._use_graphs:
            return self._forward(torch.from_numpy(np.stack(inputs)).to(self._device)).cpu().numpy()
        spare = (1 << (len(inputs) - 1).bit_length()) - len(inputs)  # batches of 1, 2, 4 or 8 need few graphs
        batch = torch.from_numpy(np.stack(inputs + inputs[:1] * spare))
        with torch.cuda.device(self._device):
            if batch.shape not in self._graphs:
                self._graphs[batch.shape] = self._record(batch)
            graph, source, result = self._graphs[batch.shape]
            source.copy_(batch)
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
