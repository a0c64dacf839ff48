"""The frames of a clip that are worth a look."""

from collections.abc import Iterable, Sequence

from plumeline.schema.video_lines import FrameLine

from logic.findings import in_one_place
from logic.trial import ClipResult

Moment = tuple[FrameLine, ...]
"""One frame, with a line from each version."""


def _moments(results: Sequence[ClipResult]) -> list[Moment]:
    return list(zip(*(result.lines for result in results), strict=False))


def _spread_out(ranked: Iterable[Moment], count: int, duration: float) -> list[Moment]:
    chosen: list[Moment] = []
    for moment in ranked:
        if len(chosen) < count and all(
            abs(moment[0].time - other[0].time) >= duration / (2 * count) for other in chosen
        ):
            chosen.append(moment)
    return chosen


def key_frames(results: Sequence[ClipResult], count: int = 4) -> list[Moment]:
    """Where alarms began, and then where smoke was clearest."""
    onsets = {alarm.onset for result in results for alarm in result.summary.alarms}
    smoky = [moment for moment in _moments(results) if any(line.smoke for line in moment)]
    smoky.sort(key=lambda moment: (moment[0].time not in onsets, -sum(line.score for line in moment)))
    return sorted(_spread_out(smoky, count, results[0].lines[-1].time), key=lambda moment: moment[0].time)


def disagreements(results: Sequence[ClipResult]) -> list[Moment]:
    """Frames with different verdicts, and then those with smoke in different places; the widest first."""

    def verdicts(moment: Moment) -> int:
        return len({(line.smoke, line.cannot_see) for line in moment})

    def spread(moment: Moment) -> float:
        return max(line.score for line in moment) - min(line.score for line in moment)

    moments = _moments(results)
    differing = [m for m in moments if verdicts(m) > 1 or (m[0].smoke and not in_one_place(m))]
    return sorted(differing, key=lambda moment: (verdicts(moment), spread(moment)), reverse=True)


def widest(ranked: Sequence[Moment], results: Sequence[ClipResult], count: int = 3) -> list[Moment]:
    return _spread_out(ranked, count, results[0].lines[-1].time)
