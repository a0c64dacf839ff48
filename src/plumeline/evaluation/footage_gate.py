"""Whether a candidate's alarms on pinned footage are as good as the champion's."""

import math
from collections.abc import Sequence
from statistics import fmean

from plumeline.core.defaults import GATE_MARGIN
from plumeline.core.words import counted
from plumeline.evaluation.gate import Verdict
from plumeline.evaluation.replays import AlarmScores, RecordingResult, Replay

_LATER_FRAMES = 2
_LATER_SHARE = 0.25
"""Clearly later is both: this many frames on average, and this share of the champion's delay."""
_NAMED = 5

_Pair = tuple[RecordingResult, RecordingResult]


def _named(results: Sequence[RecordingResult]) -> str:
    more = f" and {len(results) - _NAMED} more" if len(results) > _NAMED else ""
    return ", ".join(one.path for one in results[:_NAMED]) + more


def _check_fires(verdict: Verdict, pairs: Sequence[_Pair], title: str) -> None:
    """`pairs` are the fires that the champion found."""
    found = f"The champion finds {counted(len(pairs), 'fire')} in {title}"
    if missed := [theirs for _, theirs in pairs if theirs.delay_frames is None]:
        verdict.refuse(f"{found}, of which the candidate misses {len(missed)}: {_named(missed)}.")
    else:
        verdict.accept(f"{found}, of which the candidate misses none.")
    delays = [(a.delay_frames or 0, b.delay_frames) for a, b in pairs if b.delay_frames is not None]
    if not delays:
        return
    before, after = map(fmean, zip(*delays, strict=True))
    told = (
        f"The mean delay on the fires that both find goes from {before:.1f} to {after:.1f} frames in {title}"
    )
    if after - before >= max(_LATER_FRAMES, _LATER_SHARE * before) - 1e-9:
        verdict.refuse(f"{told}, which is clearly later.")
    else:
        verdict.accept(f"{told}.")


def _check_noise(verdict: Verdict, ours: AlarmScores, theirs: AlarmScores, title: str, margin: float) -> None:
    """The difference of two Poisson counts has the root of their sum as its standard deviation."""
    before, after = ours.false_alarms, theirs.false_alarms
    rise = (theirs.alarmed_share or 0) - (ours.alarmed_share or 0)
    told = (
        f"False alarms go from {before} to {after} in {title}, and the smoke-free frames with one "
        f"from {ours.alarmed_share or 0:.1%} to {theirs.alarmed_share or 0:.1%}"
    )
    if after - before > math.sqrt(before + after) or rise > margin + 1e-9:
        verdict.refuse(f"{told}, which is clearly noisier.")
    elif rise > GATE_MARGIN + 1e-9:
        verdict.accept(f"{told}, which only the margin of {margin:g} allows.")
    else:
        verdict.accept(f"{told}.")


def judge_footage(verdict: Verdict, champion: Replay, candidate: Replay, margin: float) -> None:
    """Footage can refuse a candidate. It does not stand in for the pictures that must vouch for one."""
    title = f"the pinned footage {candidate.footage.label}"
    pairs = list(zip(champion.recordings, candidate.recordings, strict=True))
    ours, theirs = champion.overall, candidate.overall
    if unread := [b for a, b in pairs if not (a.readable and b.readable)]:
        verdict.refuse(f"Nothing can be read of {_named(unread)} in {title}. Unpin it, and pin it again.")
    if theirs.unseen_frames == theirs.frames:
        verdict.refuse(f"It sees nothing in {title}, so there is no way to tell.")
    elif theirs.unseen_frames - ours.unseen_frames > margin * theirs.frames:
        verdict.refuse(
            f"It gives no verdict on {theirs.unseen_frames} frames of {title}, "
            f"and the champion on {ours.unseen_frames}."
        )
    if found := [pair for pair in pairs if pair[0].delay_frames is not None]:
        _check_fires(verdict, found, title)
    if neither := [b for a, b in pairs if a.onset is not None and a.delay_frames is b.delay_frames is None]:
        verdict.notes.append(f"Neither version finds the fire in {_named(neither)}, in {title}.")
    if ours.clear_frames or theirs.clear_frames:
        _check_noise(verdict, ours, theirs, title, margin)
    if caveat := theirs.caveat():
        verdict.notes.append(f"On {candidate.footage.name}: {caveat}")
