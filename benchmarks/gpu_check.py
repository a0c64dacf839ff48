"""All of the CUDA paths that need no server: python benchmarks/gpu_check.py [cpu].

Plumeline need not be installed; docs/performance.md says what to carry to a machine that has only
PyTorch. With `cpu` it checks itself, at one shape and batch size, on a machine without a GPU.
"""

import json
import math
import shutil
import sys
import tempfile
import time
import timeit
from itertools import product
from pathlib import Path
from statistics import median
from unittest.mock import Mock, patch

import numpy as np
import torch

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "src"))

from plumeline.core.assets import asset
from plumeline.core.devices import devices
from plumeline.core.geometry import buckets
from plumeline.datasets.loading import Source, load_dataset
from plumeline.datasets.synthetic import example, write_dataset
from plumeline.inference.engine import common_sizes, cuda_device
from plumeline.inference.half import TOLERANCE, deviation
from plumeline.inference.torch_engine import MAX_BATCH, TorchEngine
from plumeline.media import images
from plumeline.models.catalog import MODELS
from plumeline.networks.build import build
from plumeline.networks.deploy import Served, load_network
from plumeline.schema.spec import SPEC, WEIGHTS, Spec
from plumeline.serving.torchserve import handler
from plumeline.training.cluster import Cluster
from plumeline.training.loop import Trainer
from plumeline.training.recipe import configure

ON_CPU = sys.argv[1:] == ["cpu"]
COUNTS = [1] if ON_CPU else range(1, MAX_BATCH + 1)


def starter(model, folder):
    """A folder as a worker finds it."""
    [spec] = asset("starters").glob(f"{model}/*-standard/{SPEC}")
    for file in (spec, spec.parents[1] / WEIGHTS):
        shutil.copy(file, folder)
    return Spec.read(folder)


def ms(run, inputs):
    return 1000 * median(timeit.repeat(lambda: run(inputs), number=1, repeat=1 if ON_CPU else 60))


@torch.no_grad()
def check_engine(title, network, spec, device):
    """Against eager fp32, at each shape and batch size, whether it was recorded as a graph or not."""
    common, agreed = common_sizes(spec), True
    sizes = common[:1] if ON_CPU else buckets(spec.image_size)
    inputs = {size: [example(size, seed) for seed in range(max(COUNTS))] for size in sizes}
    engines = {precision: TorchEngine(network, device, precision, common) for precision in ("fp32", "fp16")}
    plain = Served(network).to(device)

    def eager(batch):
        return plain(torch.from_numpy(np.stack(batch)).to(device)).cpu().numpy()

    for precision, engine in engines.items():
        batches = [inputs[size][:count] for size, count in product(sizes, COUNTS)]
        error = max(deviation(np.stack(engine.run(batch)), eager(batch)) for batch in batches)
        agreed &= error <= TOLERANCE
        speeds = []
        for count in sorted({1, max(COUNTS)}):
            ours, theirs = (ms(run, inputs[common[0]][:count]) for run in (engine.run, eager))
            speeds.append(f"batch {count} {ours:.2f} ms ({theirs / ours:.1f}x)")
        print(f"{title}, {precision}: error {error:.1e}; {'; '.join(speeds)}", flush=True)
    return agreed


def check_handler(spec, folder, device):
    """A batch as TorchServe forms it: smoke, no smoke, a frame that gets a closer look, and a bad file."""
    context = Mock(
        model_name=spec.model,
        system_properties={"model_dir": str(folder)},
        manifest={"model": {"modelVersion": "1"}},
        get_all_request_header=lambda _: {},
    )
    worker = type("Worker", (handler.Handler,), {"task": spec.task})()
    with patch.object(handler, "own_device", return_value=device):
        worker.initialize(context)
    pictures = example((640, 480)), example((640, 480), with_smoke=False), example((1920, 1080))
    rows = [{"body": body} for body in (*(images.encode(picture, ".jpg") for picture in pictures), b"text")]
    verdicts = [json.loads(reply).get("smoke") for reply in worker.handle(rows, context)]
    print(f"handler {spec.model}, {worker.predictor.engine.precision}: smoke {verdicts}", flush=True)
    return verdicts == [True, False, True, None]


def check_training(model, preset, data, folder, device):
    """An epoch on the CPU, and then more from its checkpoint on the device."""
    splits = load_dataset(Source(data), MODELS[model].task).splits
    for epochs, where in ((1, "cpu"), (2 if ON_CPU else 6, device)):
        options = {"image_size": 96, "epochs": epochs, "pretrained": False, "batch_size": 8}
        architecture, recipe = configure(model, preset, options)
        trainer = Trainer(
            build(architecture), architecture, recipe, splits["train"], splits["val"], folder, Cluster(where)
        )
        trainer.state.finished, started = False, time.perf_counter()
        trainer.fit(lambda _: None, lambda _: None)
    losses = [round(epoch["loss"], 3) for epoch in trainer.state.history]
    print(f"training {model}, {preset}: losses {losses} in {time.perf_counter() - started:.1f} s", flush=True)
    return len(losses) == epochs and all(map(math.isfinite, losses))


def checks(device, scratch):
    list(write_dataset(data := scratch / "data", 20, 160, seed=0))
    for model in MODELS:
        spec = starter(model, folder := Path(tempfile.mkdtemp(dir=scratch)))
        yield check_engine(
            f"starter {model}", load_network(spec.architecture, folder / WEIGHTS), spec, device
        )
        yield check_handler(spec, folder, device)
        architecture, recipe = configure(model, "paper", {})
        paper = Spec(architecture=architecture, image_size=96 if ON_CPU else recipe.image_size)
        yield check_engine(f"paper {model}", build(architecture).eval(), paper, device)
    for model, preset in product(MODELS, ("fast", "paper")):
        yield check_training(model, preset, data, Path(tempfile.mkdtemp(dir=scratch)), device)


if __name__ == "__main__":
    print(f"The probe chose {devices()}")
    if not (chosen := "cpu" if ON_CPU else cuda_device()):
        sys.exit("There is no GPU to check.")
    with tempfile.TemporaryDirectory() as temporary:
        results = list(checks(chosen, Path(temporary)))
    sys.exit(0 if all(results) else f"{results.count(False)} of {len(results)} checks failed.")
