"""From saved weights to the ONNX graph, checked against PyTorch."""

import warnings
from pathlib import Path

import numpy as np
import torch

from plumeline.core.errors import TrainingFailed
from plumeline.core.geometry import buckets
from plumeline.core.hardware import usable_cores
from plumeline.datasets.synthetic import example
from plumeline.inference.openvino_engine import OpenVinoEngine
from plumeline.networks.deploy import Served, load_network, rewritten
from plumeline.schema.spec import GRAPH, WEIGHTS, Spec

_TOLERANCE = 0.01


def exportable(folder: Path, spec: Spec) -> Served:
    return Served(rewritten(load_network(spec.architecture, folder / WEIGHTS)))


def write_graph(served: Served, file: Path) -> None:
    """One graph for every input size. The tracing exporter takes seconds where dynamo takes a minute."""
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            served,
            (torch.zeros(1, 128, 160, 3, dtype=torch.uint8),),
            file,
            input_names=["pixels"],
            output_names=["output"],
            dynamic_axes={"pixels": {1: "height", 2: "width"}},
            opset_version=18,
            dynamo=False,
        )


def export_graph(folder: Path, spec: Spec) -> None:
    write_graph(exportable(folder, spec), folder / GRAPH)


@torch.no_grad()
def check_graph(folder: Path, spec: Spec) -> float:
    """The largest relative difference from the network as trained, over a wide, a tall and a square input."""
    reference = Served(load_network(spec.architecture, folder / WEIGHTS))
    engine, shapes, worst = OpenVinoEngine(folder, "fp32", usable_cores()), buckets(spec.image_size), 0.0
    for size in {*shapes[:2], shapes[-1]}:
        pixels = example(size)
        expected = reference(torch.from_numpy(pixels)[None])[0].numpy()
        difference = float((np.abs(engine.run([pixels])[0] - expected) / (1 + np.abs(expected))).max())
        if not difference <= _TOLERANCE:
            raise TrainingFailed(
                f"The ONNX graph differs from PyTorch by {difference:.3g}. Nothing was registered."
            )
        worst = max(worst, difference)
    return worst
