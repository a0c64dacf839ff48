import os
import platform
import subprocess
import sys

import numpy as np
import pytest
from support.versions import make_version

from plumeline.datasets.loading import Source, load_dataset
from plumeline.datasets.synthetic import example
from plumeline.inference.openvino_engine import OpenVinoEngine
from plumeline.training.quantise import quantise_graph

WITHOUT_VNNI = {"ONEDNN_MAX_CPU_ISA": "AVX2", "OV_CPU_MAX_ISA": "AVX2"}
RUN = """
import pathlib, numpy
from plumeline.inference.openvino_engine import OpenVinoEngine
numpy.save("output", OpenVinoEngine(pathlib.Path(), "int8", 1).run([numpy.load("input.npy")])[0])
"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="VNNI is an x86 extension")
@pytest.mark.slow
def test_int8_does_not_saturate_on_a_cpu_without_vnni(tmp_path, synthetic):
    spec = make_version(tmp_path, "bepanet", "paper", image_size=96, backbone="resnet18.a1_in1k", width=32)
    quantise_graph(tmp_path, spec, load_dataset(Source(synthetic), "masks").splits["train"][:8])
    np.save(tmp_path / "input", pixels := example((96, 96)))
    subprocess.run([sys.executable, "-c", RUN], cwd=tmp_path, env=os.environ | WITHOUT_VNNI, check=True)
    exact, here = (OpenVinoEngine(tmp_path, precision, 1).run([pixels])[0] for precision in ("fp32", "int8"))
    assert np.abs(np.load(tmp_path / "output.npy") - here).mean() < 0.1 * np.abs(exact - here).mean()
