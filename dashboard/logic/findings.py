"""Results in plain words, and as files to download."""

import csv
import io
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from plumeline.schema.prediction import Reply
from plumeline.schema.video_lines import FrameLine

from logic.trial import ClipResult

Tone = Literal["smoke", "unsure", "clear"]


@dataclass(frozen=True)
class Finding:
    tone: Tone
    headline: str
    detail: str


def clock(seconds: float) -> str:
    return f"{int(seconds // 60)}:{seconds % 60:04.1f}"


def photo_finding(replies: Sequence[Reply | None]) -> Finding:
    """None stands for a model that cannot see, beside one that found smoke."""
    smoky = [reply for reply in replies if reply and reply.smoke]
    if len(smoky) == len(replies):
        coverage = max(reply.coverage or 0 for reply in smoky)
        share = f"about {coverage:.0%}" if coverage >= 0.01 else "less than 1%"
        return Finding("smoke", "Smoke found", f"Both models see it. It covers {share} of the picture.")
    if smoky:
        other = "does not" if all(replies) else "cannot see in this picture"
        return Finding(
            "unsure", "Possibly smoke", f"One model sees smoke and the other {other}. Have a look."
        )
    return Finding("clear", "No smoke found", "Neither model sees smoke in this picture.")


def not_seen(outcomes: Sequence[ClipResult]) -> str:
    """The clip's damage and its blind stretches, or an empty string."""
    damage = next((outcome.damage for outcome in outcomes if outcome.damage), None)
    blindest = max((outcome.summary for outcome in outcomes), key=lambda summary: summary.blind_frames)
    return " ".join(filter(None, [damage, blindest.blind_note()]))


def notes_on(outcomes: Sequence[ClipResult]) -> str:
    return " ".join(dict.fromkeys(note for outcome in outcomes for note in outcome.summary.notes))


def clip_finding(outcomes: Sequence[ClipResult]) -> Finding:
    gaps = not_seen(outcomes)
    if onsets := [outcome.summary.alarms[0].onset for outcome in outcomes if outcome.summary.alarms]:
        start = clock(min(onsets))
        if len(onsets) == len(outcomes):
            return Finding("smoke", f"Smoke from {start}", f"Both models raised an alarm. {gaps}")
        return Finding("unsure", f"Possibly smoke from {start}", f"One of the models raised an alarm. {gaps}")
    glimpsed = any(line.smoke for outcome in outcomes for line in outcome.lines)
    glimpses = "Some frames looked like smoke, but too few in a row to raise an alarm." if glimpsed else ""
    if gaps:
        return Finding("unsure", "Only part of this video could be checked", f"{gaps} {glimpses}")
    if glimpsed:
        return Finding("unsure", "No alarm", glimpses)
    return Finding("clear", "No smoke found", "Neither model saw smoke in this video.")


def who_alarmed_first(outcomes: Sequence[ClipResult]) -> str:
    times = {
        f"version {w.lines[0].model.version}": min(a.confirmed for a in w.summary.alarms)
        for w in outcomes
        if w.summary.alarms
    }
    if not times:
        return "No version raised an alarm."
    first = [name for name, time in times.items() if time == min(times.values())]
    how = "first" if len(first) == 1 else "together"
    return f"{' and '.join(first).capitalize()} alarmed {how}, at {clock(min(times.values()))}."


def as_json(name: str, replies: Sequence[Reply] = (), outcomes: Sequence[ClipResult] = ()) -> str:
    results = [reply.model_dump(exclude_none=True) for reply in replies]
    for outcome in outcomes:
        summary = outcome.summary.model_dump(include={"model", "alarms", "blind", "notes"}, exclude_none=True)
        frames = [line.model_dump(exclude_none=True) for line in outcome.lines]
        results.append(summary | {"error": outcome.damage, "frames": frames})
    return json.dumps({"file": name, "results": results})


def as_csv(name: str, replies: Sequence[Reply]) -> str:
    """A row for each prediction, or for each image or frame that has none. `smoke` is empty if unknown."""
    safe_name = f"'{name}" if name.lstrip()[:1] in tuple("=+-@") else name  # or a spreadsheet would run it
    writer = csv.writer(text := io.StringIO())
    writer.writerow(
        [
            "file",
            "model",
            "version",
            "time",
            "smoke",
            "score",
            "coverage",
            "x",
            "y",
            "width",
            "height",
            "confidence",
            "blind",
        ]
    )
    for reply in replies:
        time = reply.time if isinstance(reply, FrameLine) else None
        start = [
            safe_name,
            reply.model.name,
            reply.model.version,
            time,
            None if reply.cannot_see else reply.smoke,
            reply.score,
            reply.coverage,
        ]
        ends: list[list[float | None]] = [
            [p.x, p.y, p.width, p.height, p.confidence] for p in reply.predictions
        ]
        writer.writerows([*start, *end, reply.blind] for end in ends or [[None] * 5])
    return text.getvalue()
