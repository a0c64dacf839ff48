"""The INT8 graph, calibrated on training images."""

import contextlib
import io
import logging
import random
import tempfile
from collections.abc import Sequence
from pathlib import Path

import nncf
import openvino as ov
import torch
from nncf.quantization.advanced_parameters import AdvancedQuantizationParameters, OverflowFix

from plumeline.datasets.sample import Sample
from plumeline.inference.openvino_engine import core
from plumeline.inference.views import view_of
from plumeline.media import images
from plumeline.schema.spec import GRAPH, INT8_GRAPH, Spec
from plumeline.training.export import exportable, write_graph
from plumeline.training.rounding import round_kernels

_CALIBRATION_IMAGES = 200


def _after_last_convolutions(graph: ov.Model) -> list[str]:
    """The nodes between the heads and the output: box decoding, which must stay in float."""
    names, waiting = set[str](), [result.input_value(0).get_node() for result in graph.get_results()]
    while waiting:
        node = waiting.pop()
        if (
            node.get_type_name() not in ("Convolution", "ShapeOf", "Constant")
            and node.friendly_name not in names
        ):
            names.add(node.friendly_name)
            waiting += [value.get_node() for value in node.input_values()]
    return sorted(names)


def quantise_graph(folder: Path, spec: Spec, samples: Sequence[Sample]) -> None:
    inputs = []
    for sample in random.Random(0).sample(list(samples), min(len(samples), _CALIBRATION_IMAGES)):
        picture = images.decode(sample.path.read_bytes(), spec.image_size)
        inputs.append(view_of(picture, (0, 0, *picture.size), spec.image_size).pixels[None])
    served = exportable(folder, spec)
    round_kernels(served, map(torch.from_numpy, inputs))
    with tempfile.TemporaryDirectory() as scratch:
        write_graph(served, Path(scratch, GRAPH))
        graph = core().read_model(Path(scratch, GRAPH))
    # Depthwise kernels lose much in INT8, and OpenVINO runs them in floating point either way.
    in_float = nncf.Scope(
        _after_last_convolutions(graph), types=["MatMul", "GroupConvolution"], validate=False
    )
    nncf.set_log_level(logging.ERROR)
    with contextlib.redirect_stdout(io.StringIO()):
        quantised = nncf.quantize(
            graph,
            nncf.Dataset(inputs),
            preset=nncf.QuantizationPreset.MIXED,
            subset_size=len(inputs),
            ignored_scope=in_float,
            # 7-bit weights: without VNNI, a CPU sums pairs of 8-bit products in 16 bits and saturates.
            advanced_parameters=AdvancedQuantizationParameters(overflow_fix=OverflowFix.ENABLE),
        )
    ov.save_model(quantised, folder / INT8_GRAPH, compress_to_fp16=False)
