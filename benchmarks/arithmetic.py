"""How near each network runs to the machine's arithmetic limit, taken as a large matrix product's rate."""

import timeit
from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.bench import Bench
from plumeline.core.geometry import bucket_for
from plumeline.core.hardware import usable_cores
from plumeline.inference.engine import open_engine, runnable_precisions
from plumeline.models.catalog import MODELS
from plumeline.networks.deploy import Served, load_network, rewritten
from plumeline.schema.spec import WEIGHTS, Spec

_SIDE = 2048


@cache
def limit(precision: str) -> float:
    """Billions of operations a second, from a 1×1 convolution in oneDNN or an integer matrix product."""
    torch.set_num_threads(usable_cores())
    kind = {"fp32": torch.float32, "bf16": torch.bfloat16, "int8": torch.int8}[precision]
    a = torch.ones(_SIDE, _SIDE, dtype=kind)
    x = a.view(1, 32, -1, _SIDE).permute(0, 3, 1, 2)
    product = (
        (lambda: torch._int_mm(a, a))
        if precision == "int8"
        else (lambda: torch.conv2d(x, a[..., None, None]))
    )
    return 2 * _SIDE**3 / min(timeit.repeat(product, number=1, repeat=8)) / 1e9


def report(title: str, folder: Path) -> None:
    spec = Spec.read(folder)
    pixels = np.full((*bucket_for((1920, 1080), spec.image_size)[::-1], 3), 114, np.uint8)
    served = Served(rewritten(load_network(spec.architecture, folder / WEIGHTS)))
    with FlopCounterMode(display=False) as counter:
        served(torch.from_numpy(pixels)[None])
    work = counter.get_total_flops() / 1e9
    for precision in (precision for precision in spec.precisions if precision in runnable_precisions(None)):
        engine = open_engine(folder, spec, None, precision)
        seconds = float(
            np.median(timeit.repeat(lambda engine=engine: engine.run([pixels]), number=1, repeat=20))
        )
        share = f"{work / seconds / limit(precision):.0%} of {limit(precision):.0f} GFLOP/s"
        print(f"{title}, {precision}: {work:.2f} GFLOPs in {1000 * seconds:.1f} ms, {share}", flush=True)


def run(bench: Bench) -> None:
    for model in MODELS:
        for number in (1, 2):
            bench.stack.registry.download(model, number, folder := bench.folder / f"{model}-{number}")
            report(f"starter {model} {number}", folder)
