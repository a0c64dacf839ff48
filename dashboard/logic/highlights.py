"""The frames of a clip that are worth a look."""

from collections.abc import Iterable, Sequence

from plumeline.schema.video_lines import FrameLine

from logic.trial import ClipResult

Moment = tuple[FrameLine, ...]
"""One frame, with a line from each version."""


def _moments(outcomes: Sequence[ClipResult]) -> list[Moment]:
    return list(zip(*(outcome.lines for outcome in outcomes), strict=False))


def _spread_out(ranked: Iterable[Moment], count: int, duration: float) -> list[Moment]:
    chosen: list[Moment] = []
    for moment in ranked:
        if len(chosen) < count and all(
            abs(moment[0].time - other[0].time) >= duration / (2 * count) for other in chosen
        ):
            chosen.append(moment)
    return sorted(chosen, key=lambda moment: moment[0].time)


def key_frames(outcomes: Sequence[ClipResult], count: int = 4) -> list[Moment]:
    """Where alarms began, and then where smoke was clearest."""
    onsets = {alarm.onset for outcome in outcomes for alarm in outcome.summary.alarms}
    smoky = [moment for moment in _moments(outcomes) if any(line.smoke for line in moment)]
    smoky.sort(key=lambda moment: (moment[0].time not in onsets, -sum(line.score for line in moment)))
    return _spread_out(smoky, count, outcomes[0].lines[-1].time)


def widest_differences(outcomes: Sequence[ClipResult], count: int = 3) -> list[Moment]:
    """Frames with opposite verdicts, and then those whose scores are furthest apart."""

    def difference(moment: Moment) -> tuple[int, float]:
        scores = [line.score for line in moment]
        return len({line.smoke for line in moment}), max(scores) - min(scores)

    return _spread_out(
        sorted(_moments(outcomes), key=difference, reverse=True), count, outcomes[0].lines[-1].time
    )
