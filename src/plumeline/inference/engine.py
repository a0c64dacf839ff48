"""What the predictor needs from a runtime, and the choice of one."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from plumeline.core.errors import BrokenVersion
from plumeline.core.geometry import Floats, Pixels
from plumeline.core.hardware import gpu_count, usable_cores
from plumeline.schema.spec import WEIGHTS, Precision, Spec


class Engine(Protocol):
    precision: Precision

    def run(self, inputs: Sequence[Pixels]) -> list[Floats]:
        """One finished network output for each (H, W, 3) input. Their shapes may differ."""
        ...


def cuda_device() -> str | None:
    if not gpu_count():  # saves importing PyTorch
        return None
    import torch

    return "cuda" if torch.cuda.is_available() else None


def runnable_precisions(device: str | None) -> list[Precision]:
    """`device` names a PyTorch device, or is None for OpenVINO on the CPU."""
    if device:
        return ["fp32"] if device == "cpu" else ["fp16", "fp32"]
    from plumeline.inference.openvino_engine import cpu_precisions

    return cpu_precisions()


def open_engine(
    folder: Path,
    spec: Spec,
    device: str | None,
    precision: Precision | None = None,
    threads: int | None = None,
) -> Engine:
    """By default at the first precision that the version was measured at and this machine can run."""
    runnable = runnable_precisions(device)
    if not (precision := precision or next((p for p in spec.precisions if p in runnable), None)):
        raise BrokenVersion(f"It was measured at none of this machine's precisions ({', '.join(runnable)}).")
    if device:
        from plumeline.inference.torch_engine import TorchEngine
        from plumeline.networks.deploy import load_network

        return TorchEngine(load_network(spec.architecture, folder / WEIGHTS), device, precision)
    from plumeline.inference.openvino_engine import OpenVinoEngine

    return OpenVinoEngine(folder, precision, threads or usable_cores())
