"""What a version's alarms came to on footage: for each recording, and summed up."""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean, median
from typing import Self

from pydantic import BaseModel

from plumeline.core.words import counted
from plumeline.schema.footage import FootageRecord
from plumeline.schema.spec import Metrics, Precision
from plumeline.schema.video_lines import Alarm

_HOUR = 3600
_ENOUGH_HOURS = 89
"""From here on, no false alarm at all shows a rate of under one a day."""


class Unseen(BaseModel):
    """A stretch of frames that gave no verdict."""

    start: float
    end: float
    frames: int
    reason: str


class RecordingResult(BaseModel):
    """Frames are those that were looked at. A clear one gave a verdict, and comes before any smoke."""

    path: str
    camera: str
    onset: float | None
    threshold: float
    frames: int = 0
    seconds: float = 0
    clear_frames: int = 0
    clear_seconds: float = 0
    alarmed_frames: int = 0
    """The clear frames in which a false alarm was sighted."""
    readable: bool = False
    """Whether any frame could be decoded."""
    alarms: list[Alarm] = []
    false_alarms: int = 0
    delay_frames: int | None = None
    """0 for an alarm in the first frame with smoke. None where there is no fire, or it was missed."""
    delay_minutes: float | None = None
    wait_minutes: float | None = None
    """The delay, or for a missed fire all the time from its onset on."""
    unseen: list[Unseen] = []
    notes: list[str] = []
    scores: list[tuple[float, float]] = []
    """Times and smoke scores, thinned to the peaks of a long recording."""

    @property
    def unseen_frames(self) -> int:
        return sum(stretch.frames for stretch in self.unseen)

    @property
    def outcome(self) -> str:
        parts = []
        if self.delay_frames is not None:
            parts.append(f"found after {_delay(self.delay_frames, self.delay_minutes)}")
        elif self.onset is not None:
            parts.append("missed")
        if self.false_alarms:
            parts.append(counted(self.false_alarms, "false alarm"))
        if self.unseen_frames == self.frames:
            parts.append("nothing was seen")
        return "; ".join(parts) or "no fire, no alarm"


def _delay(frames: float | None, minutes: float | None) -> str:
    if frames is None or minutes is None:
        return "unmeasured"
    time = f"{minutes:.1f} min" if minutes >= 1 or not minutes else f"{60 * minutes:.1f} s"
    return f"{frames:g} frame{'' if frames == 1 else 's'}, {time}"


def _duration(hours: float) -> str:
    if hours >= 1:
        return f"{hours:.1f} h"
    return f"{60 * hours:.0f} min" if hours >= 2 / 60 else f"{_HOUR * hours:.0f} s"


def _rate(per_day: float) -> str:
    return f"{per_day:.{0 if per_day >= 10 or not per_day else 1 if per_day >= 1 else 2}f}"


def poisson_interval(count: int) -> tuple[float, float]:
    """Garwood's exact 95% interval for the mean."""
    from scipy.special import gammaincinv  # slow, and reading a stored replay does without it

    return float(gammaincinv(count, 0.025)) if count else 0, float(gammaincinv(count + 1, 0.975))


class AlarmScores(BaseModel):
    hours: float
    clear_hours: float
    frames: int
    clear_frames: int
    unseen_frames: int
    fires: int
    found: int
    delay_frames: float | None
    """The median over the fires that were found."""
    delay_minutes: float | None
    wait_minutes: float | None
    """The mean over all fires. Unlike the delay, it does not improve when the slow ones are missed."""
    false_alarms: int
    false_alarms_per_day: float | None
    """For 24 clear hours of one camera."""
    false_alarms_interval: tuple[float, float] | None
    alarmed_share: float | None
    """Of the clear frames. An alarm that never ends counts once, and this shows it."""

    @classmethod
    def of(cls, results: Sequence[RecordingResult]) -> Self:
        frames = [one.delay_frames for one in results if one.delay_frames is not None]
        minutes = [one.delay_minutes for one in results if one.delay_minutes is not None]
        waits = [one.wait_minutes for one in results if one.wait_minutes is not None]
        clear_frames = sum(one.clear_frames for one in results)
        clear_hours = sum(one.clear_seconds for one in results) / _HOUR
        false_alarms = sum(one.false_alarms for one in results)
        low, high = poisson_interval(false_alarms)
        days = clear_hours / 24
        return cls(
            hours=sum(one.seconds for one in results) / _HOUR,
            clear_hours=clear_hours,
            frames=sum(one.frames for one in results),
            clear_frames=clear_frames,
            unseen_frames=sum(one.unseen_frames for one in results),
            fires=sum(one.onset is not None for one in results),
            found=len(frames),
            delay_frames=median(frames) if frames else None,
            delay_minutes=median(minutes) if minutes else None,
            wait_minutes=fmean(waits) if waits else None,
            false_alarms=false_alarms,
            false_alarms_per_day=false_alarms / days if days else None,
            false_alarms_interval=(low / days, high / days) if days else None,
            alarmed_share=sum(one.alarmed_frames for one in results) / clear_frames if clear_frames else None,
        )

    def metrics(self) -> Metrics:
        low, high = self.false_alarms_interval or (None, None)
        figures = self.model_dump(exclude={"false_alarms_interval"})
        return figures | {"false_alarms_per_day_low": low, "false_alarms_per_day_high": high}

    def row(self) -> dict[str, str]:
        """The figures in words, by their titles."""
        rate = "unmeasured"
        if self.false_alarms_per_day is not None and self.false_alarms_interval:
            rate = "{} ({} to {})".format(
                *map(_rate, (self.false_alarms_per_day, *self.false_alarms_interval))
            )
        return {
            "Fires found": f"{self.found} of {self.fires}" if self.fires else "no fire",
            "Median delay": _delay(self.delay_frames, self.delay_minutes) if self.found else "",
            "False alarms": str(self.false_alarms),
            "Per camera-day (95%)": rate,
            "Footage": _duration(self.hours),
            "Smoke-free": _duration(self.clear_hours),
            "Frames not seen": f"{self.unseen_frames} of {self.frames}",
        }

    def narrow_row(self) -> dict[str, str]:
        """The same in three columns, for a terminal."""
        found, delay, false_alarms, rate, footage, clear, unseen = self.row().values()
        return {
            "Fires found; median delay": f"{found}; {delay}" if delay else found,
            "False alarms; per day (95%)": f"{false_alarms} in {clear}; {rate}",
            "Footage": f"{footage}; {unseen} frames not seen" if self.unseen_frames else footage,
        }

    def caveat(self) -> str | None:
        if not self.clear_hours:
            return "No time without smoke was seen, so the rate of false alarms is unmeasured."
        if self.clear_hours >= _ENOUGH_HOURS:
            return None
        most = _rate(poisson_interval(0)[1] * 24 / self.clear_hours)
        return (
            f"The interval is wide: with {_duration(self.clear_hours)} of smoke-free footage, even no false "
            f"alarm cannot rule out {most} a camera-day. It takes {_ENOUGH_HOURS} h to show fewer than one."
        )


class TradeOffPoint(AlarmScores):
    threshold: float


class Replay(BaseModel):
    model: str
    version: int
    precision: Precision
    threshold: float
    """The version's own. A camera's `confidence` replaces it."""
    footage: FootageRecord
    overall: AlarmScores
    cameras: dict[str, AlarmScores]
    trade_off: list[TradeOffPoint]
    """With every camera at each of these thresholds."""
    recordings: list[RecordingResult]

    def remarks(self) -> list[str]:
        """What was not seen, passed over or assumed."""
        lines = []
        for one in self.recordings:
            if one.unseen:
                reasons = list(dict.fromkeys(stretch.reason for stretch in one.unseen))
                more = f" It has {counted(len(reasons) - 1, 'other reason')}." if len(reasons) > 1 else ""
                lines.append(
                    f"{one.path}: {one.unseen_frames} of {one.frames} frames were not seen, and do not count "
                    f"as smoke-free. From {one.unseen[0].start:g} s: {reasons[0]}{more}"
                )
            lines += [f"{one.path}: {note}" for note in one.notes]
        return lines


def caveats(replays: Mapping[str, Replay]) -> list[str]:
    """For several versions, by name, on one footage. What holds for all of them is said once."""
    said: dict[str, list[str]] = {}
    for name, replay in replays.items():
        for line in dict.fromkeys(replay.remarks()):
            said.setdefault(line, []).append(name)
    lines = [
        line if len(names) == len(replays) else f"{', '.join(names)}, on {line}"
        for line, names in said.items()
    ]
    least = min((replay.overall for replay in replays.values()), key=lambda scores: scores.clear_hours)
    return [*lines, *filter(None, [least.caveat()])]


def side_by_side(replays: Mapping[str, Replay]) -> dict[str, dict[str, RecordingResult]]:
    """By the recording's path, and then by the version's name."""
    recordings: dict[str, dict[str, RecordingResult]] = {}
    for name, replay in replays.items():
        for result in replay.recordings:
            recordings.setdefault(result.path, {})[name] = result
    return recordings


def by_recording(recordings: Mapping[str, Mapping[str, RecordingResult]]) -> list[dict[str, str]]:
    """A table, with a column for each version."""
    return [
        {"Recording": path, "Camera": next(iter(results.values())).camera}
        | {name: result.outcome for name, result in results.items()}
        for path, results in recordings.items()
    ]


def by_figure(replays: Mapping[str, Replay]) -> list[dict[str, str]]:
    """A table of the overall figures, with a column for each version."""
    rows = {name: replay.overall.row() for name, replay in replays.items()}
    titles = next(iter(rows.values()))
    return [{"Figure": title} | {name: row[title] for name, row in rows.items()} for title in titles]


def by_camera(
    replays: Mapping[str, Replay], row: Callable[[AlarmScores], dict[str, str]] = AlarmScores.row
) -> list[dict[str, str]]:
    """A table, with a row for each camera and version."""
    return [
        {"Camera": camera, "Version": name} | row(replay.cameras[camera])
        for camera in next(iter(replays.values())).cameras
        for name, replay in replays.items()
    ]
