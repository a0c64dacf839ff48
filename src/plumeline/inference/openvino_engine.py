"""The ONNX graph, or its INT8 form, on OpenVINO."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import openvino as ov

from plumeline.core.geometry import Floats, Pixels
from plumeline.schema.spec import GRAPH, INT8_GRAPH, Precision

_KEPT_SHAPES = 8
"""Our networks take seven. An imported graph of any input size may meet dozens."""
_COMPILED_AT_ONCE = 2


@cache
def core() -> ov.Core:
    return ov.Core()


def cpu_precisions() -> list[Precision]:
    capabilities = core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    extras: list[Precision] = ["int8", "bf16"]
    return [*(precision for precision in extras if precision.upper() in capabilities), "fp32"]


class OpenVinoEngine:
    """Compiles the graph once for each input shape that it meets; fixed shapes run fastest."""

    def __init__(self, folder: Path, precision: Precision, threads: int) -> None:
        self.precision = precision
        self._graph = core().read_model(folder / (INT8_GRAPH if precision == "int8" else GRAPH))
        self._settings = {
            "INFERENCE_PRECISION_HINT": "bf16" if precision == "bf16" else "f32",
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": threads,
            "ENABLE_CPU_PINNING": False,  # every worker would pin itself to the same cores
            "CPU_DENORMALS_OPTIMIZATION": True,
        }
        self._requests: dict[tuple[int, ...], ov.InferRequest] = {}
        self._lock = threading.Lock()  # a request has one input and one output, and a pyfunc may meet threads

    def _compile(self, shape: tuple[int, ...]) -> ov.InferRequest:
        graph = self._graph.clone()
        graph.reshape([1, *shape])
        return core().compile_model(graph, "CPU", self._settings).create_infer_request()

    def _make_ready(self, shapes: set[tuple[int, ...]]) -> None:
        """Side by side, because compiling takes one core."""
        if not (new := list(shapes - self._requests.keys())):
            return
        unused = [shape for shape in self._requests if shape not in shapes]
        for shape in unused[: max(0, len(self._requests) + len(new) - _KEPT_SHAPES)]:
            del self._requests[shape]
        with ThreadPoolExecutor(_COMPILED_AT_ONCE) as pool:
            self._requests.update(zip(new, pool.map(self._compile, new), strict=True))

    def _run_one(self, pixels: Pixels) -> Floats:
        request = self._requests[pixels.shape]
        request.get_input_tensor().data[0] = pixels  # quicker than the wrapper's own conversions
        request.infer(share_outputs=True)
        return request.get_output_tensor().data[0].copy()

    def run(self, inputs: Sequence[Pixels]) -> list[Floats]:
        with self._lock:
            self._make_ready({pixels.shape for pixels in inputs})
            return [self._run_one(pixels) for pixels in inputs]
