"""The choice of fp16, with PyTorch on the CPU in the place of a GPU."""

import numpy as np
import pytest
from support.versions import unsettled

from plumeline.inference.engine import open_engine
from plumeline.inference.half import CheckedHalf
from plumeline.models.bepanet import SegmenterArchitecture
from plumeline.networks.weights import save_weights
from plumeline.schema.spec import WEIGHTS, OperatingPoint, Spec


class Scaling:
    def __init__(self, factor, kind):
        self.factor, self.kind = factor, kind

    def run(self, inputs):
        with np.errstate(over="ignore"):
            return [(pixels * float(self.factor)).astype(self.kind) for pixels in inputs]


@pytest.mark.parametrize(("factor", "half", "agrees"), [(1, 1, True), (1, 1.3, False), (1000, 1000, False)])
def test_fp16_must_agree_with_fp32(factor, half, agrees):
    assert CheckedHalf(Scaling(half, np.float16), Scaling(factor, np.float32)).agrees((96, 96)) == agrees


def test_an_input_that_overflows_later_is_run_in_fp32():
    engine = CheckedHalf(Scaling(1000, np.float16), Scaling(1000, np.float32))
    outputs = engine.run([np.full(1, value, np.uint8) for value in (1, 255)])
    assert [(output.dtype, output[0]) for output in outputs] == [(np.float16, 1000), (np.float32, 255000)]


@pytest.mark.slow
@pytest.mark.parametrize(("dropped", "served"), [((), "fp16"), (("fp16",), "fp32")])
def test_fp16_is_tried_unless_registration_dropped_it(tmp_path, monkeypatch, dropped, served):
    monkeypatch.setattr("plumeline.inference.engine.runnable_precisions", lambda _: ["fp16", "fp32"])
    architecture = SegmenterArchitecture(backbone="mobilenetv3_small_050", output_stride=16, width=16)
    save_weights(unsettled(architecture), tmp_path / WEIGHTS)
    points = {"bf16": OperatingPoint(threshold=0.4), "fp32": OperatingPoint(threshold=0.3)}
    spec = Spec(architecture=architecture, image_size=96, precisions=points, dropped=dropped)
    assert open_engine(tmp_path, spec, "cpu").precision == served
    assert spec.point_at(served).threshold == 0.3
