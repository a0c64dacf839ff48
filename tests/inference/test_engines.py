import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.media import smoke_photo
from support.versions import make_version

from plumeline.core.assets import asset
from plumeline.core.errors import BrokenVersion, TrainingFailed
from plumeline.core.geometry import buckets
from plumeline.datasets.synthetic import example
from plumeline.inference.predictor import Predictor
from plumeline.networks.build import build
from plumeline.networks.weights import save_weights
from plumeline.schema.spec import GRAPH, SPEC, WEIGHTS, Spec
from plumeline.training.export import check_graph


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["fast", "paper"])
@pytest.mark.parametrize("model", ["dcnfyolo", "bepanet"])
def test_openvino_and_the_cuda_engines_code_agree(tmp_path, model, preset):
    spec = make_version(tmp_path, model, preset)
    graph, eager = Predictor.load(tmp_path), Predictor.load(tmp_path, device="cpu")
    inputs = [example(size, seed) for seed in (0, 1) for size in buckets(spec.image_size)]  # a mixed batch
    for ours, theirs in zip(graph.engine.run(inputs), eager.engine.run(inputs), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-2, rtol=1e-2)
    assert graph.predict(smoke_photo()).score == pytest.approx(eager.predict(smoke_photo()).score, abs=1e-3)


@pytest.mark.slow
def test_threads_that_share_a_predictor_each_get_their_own_result(tmp_path):
    make_version(tmp_path, "bepanet")
    engine, inputs = Predictor.load(tmp_path).engine, [example((96, 96), seed) for seed in range(4)] * 10
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda pixels: engine.run([pixels])[0], inputs))
    np.testing.assert_array_equal(together, engine.run(inputs))


@pytest.mark.slow
def test_a_graph_that_differs_from_its_weights_fails_the_export_check(tmp_path):
    spec = make_version(tmp_path, "bepanet")
    assert check_graph(tmp_path, spec) < 1e-3
    save_weights(build(spec.architecture), tmp_path / WEIGHTS)
    with pytest.raises(TrainingFailed, match="differs from PyTorch"):
        check_graph(tmp_path, spec)
    with pytest.raises(BrokenVersion, match=WEIGHTS):
        spec.verify(tmp_path)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"format_version": 2', '"format_version": 3'),
        (GRAPH, "../handler.py"),
        ("mobilenetv3", "hf-hub:someone/x"),
    ],
)
def test_a_spec_cannot_come_from_the_future_or_reach_outside(tmp_path, old, new):
    spec = Spec(
        architecture={"task": "masks", "backbone": "mobilenetv3"}, image_size=96, checksums={GRAPH: "0"}
    )
    (tmp_path / SPEC).write_text(spec.model_dump_json(indent=1).replace(old, new))
    with pytest.raises(BrokenVersion, match="cannot read"):
        Spec.read(tmp_path)


@pytest.mark.parametrize(
    ("modules", "absent"),
    [
        (
            "plumeline.training.loop, plumeline.inference.torch_engine, plumeline.serving.torchserve.handler",
            "mlflow openvino",
        ),
        (
            "plumeline.launcher.node, plumeline.launcher.up, plumeline.lifecycle.promote, logic.trial",
            "torch",
        ),
        ("plumeline.cli.main, plumeline.cli.batch.runner; plumeline.Client", "torch mlflow numpy"),
    ],
)
def test_light_parts_import_no_heavy_library(modules, absent):
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"import sys, {modules}; print(*sys.modules)"],
        text=True,
        cwd=asset("dashboard"),
    )
    assert not set(absent.split()) & set(loaded.split())
