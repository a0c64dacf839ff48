"""What the dashboard does with a video, for two versions against one, without the browser."""

import sys
import time
from collections.abc import Iterator, Sequence

import numpy as np

from benchmarks.bench import SIZES, Bench
from benchmarks.timing import Row
from benchmarks.video import panning_clip
from plumeline.core.assets import asset

sys.path.append(str(asset("dashboard")))

from logic.highlights import key_frames
from logic.jobs import Jobs
from logic.refs import Ref
from logic.trial import Clip

_DETECTOR, _OTHER, _SEGMENTER = Ref("dcnfyolo", 1), Ref("dcnfyolo", 2), Ref("bepanet", 1)
_COMPARISONS = {
    "two detectors against one": ((_DETECTOR, _OTHER), (_DETECTOR,)),
    "detector and segmenter against the detector": ((_DETECTOR, _SEGMENTER), (_DETECTOR,)),
    "detector and segmenter against the segmenter": ((_DETECTOR, _SEGMENTER), (_SEGMENTER,)),
}
_ROUNDS = 3


def _seconds(bench: Bench, data: bytes, refs: Sequence[Ref]) -> tuple[float, float]:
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
    choices = dict.fromkeys(refs for pair in _COMPARISONS.values() for refs in pair)
    rounds = [[_seconds(bench, data, refs) for refs in choices] for _ in range(_ROUNDS)]
    seconds = dict(zip(choices, np.median(rounds, axis=0), strict=True))
    for title, (two, one) in _COMPARISONS.items():
        (verdict, player), ratios = seconds[two], seconds[two] / seconds[one]
        yield Row(
            f"20 s of 1080p in the dashboard: {title}",
            "1.3x as long",
            f"{ratios[1]:.2f}x to the player ({player:.1f} s); "
            f"{ratios[0]:.2f}x to the verdict ({verdict:.1f} s)",
        )
