"""The gate's rules for pinned footage."""

import pytest

from plumeline.evaluation.footage_gate import judge_footage
from plumeline.evaluation.gate import Verdict
from plumeline.evaluation.replays import AlarmScores, RecordingResult, Replay, Unseen
from plumeline.schema.footage import FootageRecord


def replay(delays=(3, 5), false_alarms=0, alarmed=0, unseen=0, readable=True):
    """A recording for each fire, and one of 1000 frames without smoke."""
    common = {"camera": "ridge", "threshold": 0.5, "readable": readable}
    recordings = [
        RecordingResult(path=f"fire{n}", onset=0, frames=50, delay_frames=d, delay_minutes=d, **common)
        for n, d in enumerate(delays)
    ]
    clear = RecordingResult(path="clear", onset=None, frames=1000, false_alarms=false_alarms, **common)
    clear.clear_frames, clear.clear_seconds, clear.alarmed_frames = (
        1000 - unseen,
        60 * (1000 - unseen),
        alarmed,
    )
    clear.unseen = [Unseen(start=0, end=0, frames=unseen, reason="It is dark.")]
    recordings.append(clear)
    footage = FootageRecord(
        name="towers", fingerprint="f" * 16, recordings=len(recordings), fires=len(delays)
    )
    return Replay(
        model="dcnfyolo", version=1, precision="fp32", threshold=0.5, footage=footage,
        overall=AlarmScores.of(recordings), cameras={}, trade_off=[], recordings=recordings,
    )  # fmt: skip


def judged(champion, candidate, margin=0.02):
    judge_footage(verdict := Verdict(), replay(**champion), replay(**candidate), margin)
    return verdict


@pytest.mark.parametrize(
    ("champion", "candidate", "refusal"),
    [
        ({"delays": (3, None)}, {"delays": (None, 1)}, "the candidate misses 1:"),
        ({}, {"delays": (5, 7)}, "from 4.0 to 6.0 frames"),
        ({"delays": (3, 5, 4)}, {"delays": (3, 5, 30)}, "clearly later"),
        ({}, {"false_alarms": 2, "alarmed": 4}, "from 0 to 2"),
        ({"false_alarms": 100}, {"false_alarms": 115}, "clearly noisier"),
        ({"false_alarms": 3, "alarmed": 9}, {"false_alarms": 1, "alarmed": 990}, "from 0.9% to 99.0%"),
        ({}, {"unseen": 100}, "no verdict on 100 frames"),
        ({"delays": (), "unseen": 1000}, {"delays": (), "unseen": 1000}, "no way to tell"),
        ({"readable": False}, {"readable": False}, "Nothing can be read"),
    ],
)
def test_a_candidate_that_is_worse_or_cannot_be_judged_is_refused(champion, candidate, refusal):
    [refused] = [line for line in judged(champion, candidate).report if line.startswith("Refused")]
    assert refusal in refused


@pytest.mark.parametrize(
    ("champion", "candidate"),
    [
        ({}, {}),
        ({}, {"delays": (4, 7)}),
        ({"delays": (20, 24)}, {"delays": (24, 28)}),
        ({"delays": (3, None)}, {"delays": (3, 40)}),
        ({}, {"false_alarms": 1, "alarmed": 5}),
        ({"false_alarms": 100}, {"false_alarms": 110}),
        ({"delays": ()}, {"delays": ()}),
    ],
)
def test_a_small_or_chance_difference_passes(champion, candidate):
    assert judged(champion, candidate).passed


def test_the_report_says_what_the_footage_does_not_show():
    report = "\n".join(judged({"delays": (3, None)}, {"delays": (3, None), "alarmed": 50}, 0.1).report)
    assert "Note: Neither version finds the fire in fire1" in report and "The interval is wide" in report
    assert "which only the margin of 0.1 allows" in report
