"""What a shadow costs callers at half load, and how long a promotion takes with it warm and cold.

Half load is half of what one client gets by asking without a pause. Requests come evenly, as from cameras,
or at random, and then with the same gaps for both contenders.
"""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import accumulate, cycle
from statistics import median, quantiles

import numpy as np
from support.registering import copy_version
from support.servers import Stack, eventually

from benchmarks.bench import SIZES, Bench
from benchmarks.timing import Call, latencies, over_http, seconds_of
from plumeline.models.catalog import MODELS

_ROUNDS = 6
_ROUND_SECONDS = 2
_CLIENTS = 8


def _times(clients: ThreadPoolExecutor, call: Call, photos: Sequence[bytes], gaps: np.ndarray) -> list[float]:
    """In milliseconds. A request is sent when it is due, whether or not the last has been answered."""
    start, sent = time.perf_counter(), []
    for due, photo in zip(accumulate(gaps), cycle(photos)):
        time.sleep(max(0, start + due - time.perf_counter()))
        sent.append(clients.submit(seconds_of, partial(call, photo)))
    times = [1000 * request.result() for request in sent]
    time.sleep(0.5)  # for the shadow's backlog
    return times


def _callers(stack: Stack, model: str, photos: Sequence[bytes], title: str) -> None:
    url = f"{stack.url}/predictions/{model}"
    calls = {"without": over_http(f"{url}?shadow=false"), "with": over_http(f"{url}?shadow=true")}
    gap = 2 * latencies({"alone": calls["without"]}, photos)["alone"] / 1000
    count, random = round(_ROUND_SECONDS / gap), np.random.default_rng(0)
    arrivals: dict[str, Callable[[], np.ndarray]] = {
        "evenly": lambda: np.full(count, gap),
        "at random": lambda: random.exponential(gap, count),
    }
    dropped = partial(stack.counted, "plumeline_shadow_images_total", model=model, outcome="dropped")
    for name, draw in arrivals.items():
        times: dict[str, list[float]] = {"without": [], "with": []}
        dropped_before = dropped()
        with ThreadPoolExecutor(_CLIENTS) as clients:
            for gaps in (draw() for _ in range(_ROUNDS)):
                for contender, call in calls.items():
                    times[contender] += _times(clients, call, photos, gaps)
        before, after = map(median, times.values())
        tail_before, tail_after = (quantiles(taken, n=20)[-1] for taken in times.values())
        print(
            f"{title}, {1 / gap:.0f} a second {name}: median {before:.1f} ms, and {after:.1f} ms with "
            f"a shadow ({after / before - 1:+.0%}); 95% within {tail_before:.1f} and {tail_after:.1f} ms; "
            f"{(dropped() - dropped_before) / len(times['with']):.0%} dropped",
            flush=True,
        )


def _seconds_until_live(stack: Stack, model: str, version: int) -> float:
    """From the alias's move, so with up to a second until the node next reads it."""
    stack.registry.set_alias(model, "champion", version)
    return seconds_of(lambda: eventually(lambda: stack.status(model)["live"] == version))


def _promotions(stack: Stack, model: str, champion: int, shadow: int) -> None:
    def is_loaded(version: int) -> bool:
        return any(loaded["version"] == version for loaded in stack.status(model)["loaded"])

    warm, cold = [], []
    for _ in range(3):
        eventually(lambda: stack.status(model)["shadow"] == shadow)
        warm.append(_seconds_until_live(stack, model, shadow))
        eventually(lambda: not is_loaded(champion))
        cold.append(_seconds_until_live(stack, model, champion))
    print(f"{model}, until a promoted version is live: {median(warm):.1f} s warm, {median(cold):.1f} s cold")


def run(bench: Bench) -> None:
    stack = bench.stack
    for model in MODELS:
        champion = stack.status(model)["live"]
        shadow = copy_version(stack.registry, model, bench.folder / f"shadow-{model}")
        stack.run("shadow", model, shadow)
        for name in ("640×480", "1080p"):
            _callers(stack, model, bench.photos(SIZES[name]), f"{model}, {name}")
        _promotions(stack, model, champion, shadow)
        stack.run("shadow", model, "--stop")
