"""What the predictor needs from a runtime, and the choice of one."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from plumeline.core.devices import devices
from plumeline.core.errors import BrokenVersion
from plumeline.core.geometry import Floats, Pixels, Size, bucket_for
from plumeline.core.hardware import usable_cores
from plumeline.schema.spec import WEIGHTS, Precision, Spec


class Engine(Protocol):
    precision: Precision

    def run(self, inputs: Sequence[Pixels]) -> list[Floats]:
        """One finished network output for each (H, W, 3) input. Their shapes may differ."""
        ...


def cuda_device() -> str | None:
    gpus = devices().gpus
    return f"cuda:{gpus[0]}" if gpus else None


def common_sizes(spec: Spec) -> list[Size]:
    """The inputs that an engine is made ready for before its first request."""
    if spec.imported:
        return [spec.imported.input_size]
    return [bucket_for(shape, spec.image_size) for shape in ((16, 9), (4, 3))]


def runnable_precisions(device: str | None) -> list[Precision]:
    """`device` names a PyTorch device, or is None for OpenVINO on the CPU."""
    if device:
        return ["fp32"] if device == "cpu" else ["fp16", "fp32"]
    from plumeline.inference.openvino_engine import cpu_precisions

    return cpu_precisions()


def _open_torch(folder: Path, spec: Spec, device: str, precision: Precision, may_halve: bool) -> Engine:
    from plumeline.inference.half import CheckedHalf
    from plumeline.inference.torch_engine import TorchEngine
    from plumeline.networks.deploy import load_network

    network, sizes = load_network(spec.architecture, folder / WEIGHTS), common_sizes(spec)
    if may_halve:
        half = CheckedHalf(TorchEngine(network, device, "fp16", sizes), TorchEngine(network, device))
        if precision == "fp16" or half.agrees(sizes[0]):
            return half
    return TorchEngine(network, device, precision, sizes)


def open_engine(
    folder: Path,
    spec: Spec,
    device: str | None,
    precision: Precision | None = None,
    threads: int | None = None,
) -> Engine:
    """By default at the first precision that the version was measured at and this machine can run, or
    on a GPU at fp16, if that was never measured and agrees with fp32."""
    runnable = runnable_precisions(device)
    may_halve = not precision and "fp16" in runnable and "fp16" not in spec.dropped
    if not (precision := precision or next((p for p in spec.precisions if p in runnable), None)):
        raise BrokenVersion(f"It was measured at none of this machine's precisions ({', '.join(runnable)}).")
    if device:
        return _open_torch(folder, spec, device, precision, may_halve)
    from plumeline.inference.openvino_engine import OpenVinoEngine

    return OpenVinoEngine(folder, precision, threads or usable_cores())
