"""What the dashboard does with a video, for two versions against one, without the browser."""

import sys
import time
from collections.abc import Iterator
from statistics import median

from support.servers import REPOSITORY

from benchmarks.bench import SIZES, Bench
from benchmarks.timing import Row
from benchmarks.video import panning_clip

sys.path.append(str(REPOSITORY / "dashboard"))

from logic.highlights import key_frames
from logic.jobs import Jobs
from logic.refs import Ref
from logic.trial import Clip

_ONE = [Ref("dcnfyolo", 1)]
_PAIRS = {"two detectors": [*_ONE, Ref("dcnfyolo", 2)], "detector and segmenter": [*_ONE, Ref("bepanet", 1)]}
_ROUNDS = 3


def _seconds(bench: Bench, data: bytes, refs: list[Ref]) -> tuple[float, float]:
    """Until the verdict, and until the player."""
    clip, started = Clip(data, Jobs()), time.perf_counter()
    answers = clip.answers(bench.stack.client, refs, lambda *_: None)
    verdict = time.perf_counter() - started
    assert not answers.failures
    results = list(answers.results.values())
    clip.playback(results, [moment[0] for moment in key_frames(results)], lambda *_: None)
    return verdict, time.perf_counter() - started


def rows(bench: Bench) -> Iterator[Row]:
    data = panning_clip(bench, SIZES["1080p"], 30, 20, 8_000_000).read_bytes()
    list(bench.stack.client.video("dcnfyolo", data, 2, fps=0.1))  # loads it
    rounds = [[_seconds(bench, data, refs) for refs in (_ONE, *_PAIRS.values())] for _ in range(_ROUNDS)]
    one, *pairs = ([*map(median, zip(*times, strict=True))] for times in zip(*rounds, strict=True))
    for name, (verdict, player) in zip(_PAIRS, pairs, strict=True):
        yield Row(
            f"20 s of 1080p in the dashboard: {name}, against one detector",
            "1.3x as long",
            f"{player / one[1]:.2f}x to the player ({player:.1f} s); "
            f"{verdict / one[0]:.2f}x to the verdict ({verdict:.1f} s)",
        )
