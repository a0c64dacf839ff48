import numpy as np
import pytest
from support.versions import unsettled

from plumeline.datasets.loading import Source, load_dataset
from plumeline.inference.openvino_engine import OpenVinoEngine
from plumeline.schema.spec import Spec
from plumeline.training import packaging
from plumeline.training.recipe import configure


class Overflowing(OpenVinoEngine):
    def run(self, inputs):
        return [output + np.inf for output in super().run(inputs)]


@pytest.mark.slow
def test_a_precision_that_overflows_is_dropped_and_the_version_is_kept(tmp_path, synthetic, monkeypatch):
    def open_engine(folder, spec, device, precision):
        return (Overflowing if precision == "fp16" else OpenVinoEngine)(folder, "fp32", 1)

    monkeypatch.setattr(packaging, "cuda_device", lambda: "cuda:0")
    monkeypatch.setattr(packaging, "open_engine", open_engine)
    architecture, recipe = configure("bepanet", "fast", {"int8": False})
    for name in ("version", "report"):
        (tmp_path / name).mkdir()
    spec, dataset = Spec(architecture=architecture, image_size=96), load_dataset(Source(synthetic), "masks")
    packaging.package(
        unsettled(architecture), spec, recipe, dataset, [], tmp_path / "version", tmp_path / "report"
    )
    stored = Spec.read(tmp_path / "version")
    assert "fp16" in stored.dropped and "fp32" in stored.precisions
