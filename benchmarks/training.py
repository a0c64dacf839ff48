"""Training images a second against Ultralytics, the loader's share of a step, and growth with the dataset."""

import subprocess
import sys
import time
from pathlib import Path

from support.servers import clean_environment

from benchmarks.bench import Bench
from benchmarks.timing import command_cost, in_turns, show


def steps(model: str, data: Path, count: int, *pairs: str) -> tuple[float, float]:
    """Images a second, and the share of that time spent loading and augmenting."""
    from plumeline.cli.project import keep_freed_memory
    from plumeline.datasets.loading import Source, load_dataset
    from plumeline.networks.build import build
    from plumeline.training.cluster import Cluster
    from plumeline.training.loop import Trainer
    from plumeline.training.recipe import configure

    keep_freed_memory()
    options = dict(pair.split("=") for pair in pairs)
    architecture, recipe = configure(model, options.pop("preset", "fast"), options)
    splits = load_dataset(Source(data), architecture.task).splits
    trainer = Trainer(
        build(architecture), architecture, recipe, splits["train"], splits["val"], data, Cluster()
    )
    marks = []
    for index in range(count):
        started, batch = time.perf_counter(), trainer.batches[index]
        loaded = time.perf_counter()
        trainer.step(*batch)
        marks.append((loaded - started, time.perf_counter() - started))
    loading, total = map(sum, zip(*marks[2:] or marks, strict=True))
    return recipe.batch_size * len(marks[2:] or marks) / total, loading / total


def _figures(module: str, *arguments: object) -> list[float]:
    """Each contender runs in a process of its own."""
    printed = subprocess.check_output(
        [sys.executable, "-m", module, *map(str, arguments)],
        env=clean_environment(),
        text=True,
        stderr=subprocess.DEVNULL,
    )
    return [float(word) for word in printed.splitlines()[-1].split()]


def run(bench: Bench) -> None:
    data, square = bench.dataset(240), ("canvas=1", "multi_scale=0")
    contenders = {
        "ours": (__name__, "dcnfyolo", data, 12, *square),
        "YOLO26n": ("benchmarks.peers.yolo", bench.folder / "yolo-training", data, 384),
        "ours with every layer training": (__name__, "dcnfyolo", data, 12, *square, "freeze_stem=false"),
    }
    found = in_turns(contenders, lambda command: _figures(*command)[0])
    for ours in ("ours", "ours with every layer training"):
        show("384×384", {name: found[name] for name in (ours, "YOLO26n")}, "/s")
    for model in ("dcnfyolo", "bepanet"):
        for preset, count in (("fast", 12), ("paper", 3)):
            rate, share = _figures(__name__, model, data, count, f"preset={preset}")
            print(f"{model} {preset}: {rate:.1f} images/s, of which loading is {share:.0%}", flush=True)
    for count in (150, 1500):
        cost = command_cost(
            [sys.executable, "-m", __name__, "bepanet", bench.dataset(count), 3, "multi_scale=0"],
            clean_environment(),
        )
        print("{} images, from the start to the third step: {:.1f} s, {:.0f} MB".format(count, *cost))


if __name__ == "__main__":
    print(*steps(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]), *sys.argv[4:]))
