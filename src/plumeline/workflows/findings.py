"""Results in plain words, and as files to download."""

import csv
import io
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from plumeline.core.prediction import Reply
from plumeline.core.video_lines import FrameLine
from plumeline.workflows.trial import Watch

Tone = Literal["smoke", "unsure", "clear"]


@dataclass(frozen=True)
class Finding:
    tone: Tone
    headline: str
    detail: str


def clock(seconds: float) -> str:
    return f"{int(seconds // 60)}:{seconds % 60:04.1f}"


def photo_finding(replies: Sequence[Reply]) -> Finding:
    if all(reply.smoke for reply in replies):
        coverage = max(reply.coverage or 0 for reply in replies)
        share = f"about {coverage:.0%}" if coverage >= 0.01 else "less than 1%"
        return Finding("smoke", "Smoke found", f"Both models see it. It covers {share} of the picture.")
    if any(reply.smoke for reply in replies):
        return Finding(
            "unsure", "Possibly smoke", "One model sees smoke and the other does not. Have a look."
        )
    return Finding("clear", "No smoke found", "Neither model sees smoke in this picture.")


def clip_finding(watches: Sequence[Watch]) -> Finding:
    damage = next((watch.damage for watch in watches if watch.damage), "")
    if onsets := [watch.alarms[0].onset for watch in watches if watch.alarms]:
        if len(onsets) == len(watches):
            return Finding(
                "smoke", f"Smoke from {clock(min(onsets))}", f"Both models raised an alarm. {damage}"
            )
        return Finding(
            "unsure",
            f"Possibly smoke from {clock(min(onsets))}",
            f"One of the models raised an alarm. {damage}",
        )
    if damage:
        return Finding("unsure", "Only part of this video could be checked", damage)
    if any(line.smoke for watch in watches for line in watch.lines):
        return Finding(
            "unsure", "No alarm", "Some frames looked like smoke, but not for long enough to raise one."
        )
    return Finding("clear", "No smoke found", "Neither model saw smoke in this video.")


def who_alarmed_first(watches: Sequence[Watch]) -> str:
    times = {
        f"version {w.lines[0].model.version}": min(a.confirmed for a in w.alarms) for w in watches if w.alarms
    }
    if not times:
        return "No version raised an alarm."
    first = [name for name, time in times.items() if time == min(times.values())]
    how = "first" if len(first) == 1 else "together"
    return f"{' and '.join(first).capitalize()} alarmed {how}, at {clock(min(times.values()))}."


def as_json(name: str, replies: Sequence[Reply] = (), watches: Sequence[Watch] = ()) -> str:
    results = [reply.model_dump(exclude_none=True) for reply in replies]
    for watch in watches:
        frames, alarms = (
            [part.model_dump(exclude_none=True) for part in parts] for parts in (watch.lines, watch.alarms)
        )
        results.append(
            {"model": frames[0]["model"], "alarms": alarms, "error": watch.damage, "frames": frames}
        )
    return json.dumps({"file": name, "results": results})


def as_csv(name: str, replies: Sequence[Reply]) -> str:
    """A row for each prediction, or for each image or frame that has none."""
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
        ]
    )
    for reply in replies:
        time = reply.time if isinstance(reply, FrameLine) else None
        start = [
            safe_name,
            reply.model.name,
            reply.model.version,
            time,
            reply.smoke,
            reply.score,
            reply.coverage,
        ]
        ends: list[list[float | None]] = [
            [p.x, p.y, p.width, p.height, p.confidence] for p in reply.predictions
        ]
        writer.writerows(start + end for end in ends or [[None] * 5])
    return text.getvalue()
