"""Memory at rest, and the time to load a version, beside release 0.1.0 from this checkout's history."""

import io
import subprocess
import sys
import tarfile
import time
from collections.abc import Iterator
from statistics import median

from support.servers import REPOSITORY, Stack

from benchmarks.bench import SIZES, Bench
from benchmarks.registry import register_again
from benchmarks.timing import Row, over_http, pss_mb, seconds_of

_RELEASE = "9d8945b"
_MODEL = "dcnfyolo"
_ROUNDS = 5


def _released(bench: Bench) -> Stack:
    archive = subprocess.check_output(["git", "archive", _RELEASE], cwd=REPOSITORY)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder := bench.folder / "released")
    command = sys.executable, "-m", "plumeline"
    return Stack(bench.folder / "released-home", command, PLUMELINE_WORKERS="", PYTHONPATH=folder / "src")


def _idle_mb(stack: Stack) -> float:
    time.sleep(3)
    return pss_mb(stack.process.family())


def _first_request(stack: Stack, photo: bytes) -> float:
    call = over_http(f"{stack.url}/predictions/{_MODEL}/{register_again(stack.registry, _MODEL, 1)}")
    return seconds_of(lambda: call(photo))


def _switch(stack: Stack, delay: float) -> float:
    """`delay` spreads the moves evenly over the node's second between polls."""
    version = register_again(stack.registry, _MODEL, 1)
    time.sleep(1 + delay)
    stack.registry.client.set_registered_model_alias(_MODEL, "champion", str(version))
    started = time.perf_counter()
    while stack.status()["live"] != version:
        time.sleep(0.05)
    return time.perf_counter() - started


def _against_release(ours: list[float], released: list[float]) -> str:
    return f"{median(released) / median(ours):.1f}x: {median(ours):.2f} s against {median(released):.2f} s"


def rows(bench: Bench) -> Iterator[Row]:
    """Each version is new to its node, and so is downloaded too."""
    photo = bench.photos(SIZES["1080p"])[0]
    with Stack(bench.folder / "loading-home", PLUMELINE_WORKERS="") as ours:
        # Alone, or the two would share their libraries' pages.
        yield Row("Idle memory under `up`", "1300 MB", f"{_idle_mb(ours):.0f} MB")
        with _released(bench) as released:
            stacks = ours, released
            firsts = [[_first_request(stack, photo) for stack in stacks] for _ in range(_ROUNDS)]
            switches = [[_switch(stack, turn / _ROUNDS) for stack in stacks] for turn in range(_ROUNDS)]
    for title, times in (("First request to another version", firsts), ("A switch of champion", switches)):
        yield Row(f"{title}, against release 0.1.0", "2.5x", _against_release(*zip(*times, strict=True)))
