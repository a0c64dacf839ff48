"""The CUDA engine's parity and speed against eager fp32: python benchmarks/gpu_check.py [DEVICE].

Plumeline need not be installed; docs/performance.md says what to carry to a machine that has only
PyTorch. With `cpu` as the device it checks itself on a machine without a GPU.
"""

import sys
import timeit
from pathlib import Path
from statistics import median

import numpy as np
import torch

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "src"))

from plumeline.core.assets import asset
from plumeline.core.geometry import bucket_for
from plumeline.inference.torch_engine import MAX_BATCH, TorchEngine
from plumeline.networks.build import build
from plumeline.networks.deploy import Served, load_network
from plumeline.schema.spec import SPEC, WEIGHTS, Spec
from plumeline.training.recipe import configure

TOLERANCE = {"fp32": 0.02, "fp16": 0.1}


def networks():
    for file in sorted(asset("starters").glob(f"*/*-standard/{SPEC}")):
        spec, model = Spec.read(file.parent), file.parents[1]
        yield f"starter {model.name}", load_network(spec.architecture, model / WEIGHTS), spec.image_size
        architecture, recipe = configure(model.name, "paper", {})
        yield f"paper {model.name}", build(architecture).eval(), recipe.image_size


@torch.no_grad()
def check(title, network, side, device):
    width, height = bucket_for((1920, 1080), side)
    blocks = np.random.default_rng(0).integers(0, 255, (MAX_BATCH, height // 16, width // 16, 3), np.uint8)
    inputs, agreed = list(blocks.repeat(16, 1).repeat(16, 2)), True
    engines = {precision: TorchEngine(network, device, precision) for precision in TOLERANCE}
    plain = Served(network).to(device)

    def eager(batch):
        return plain(torch.from_numpy(np.stack(batch)).to(device)).cpu().numpy()

    def ms(run, count):
        return 1000 * median(
            timeit.repeat(lambda: run(inputs[:count]), number=1, repeat=3 if device == "cpu" else 60)
        )

    for precision, engine in engines.items():
        expected = eager(inputs[:3])
        error = float(
            np.quantile(np.abs(np.stack(engine.run(inputs[:3])) - expected) / (1 + np.abs(expected)), 0.999)
        )
        agreed &= error <= TOLERANCE[precision]
        timed = [
            (count, ms(engine.run, count), ms(eager, count))
            for count in ((1,) if device == "cpu" else (1, MAX_BATCH))
        ]
        speeds = "; ".join(
            f"batch {count} {ours:.2f} ms ({theirs / ours:.1f}x)" for count, ours, theirs in timed
        )
        print(f"{title}, {precision}: error {error:.1e}; {speeds}", flush=True)
    return agreed


if __name__ == "__main__":
    chosen = sys.argv[1] if sys.argv[1:] else "cuda"
    if not all([check(*case, chosen) for case in networks()]):  # noqa: C419 (report on all of them)
        sys.exit("The engine's results differ from eager PyTorch's.")
