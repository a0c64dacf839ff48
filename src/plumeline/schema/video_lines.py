"""The lines of a video's reply."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, TypeAdapter

from plumeline.core.errors import PlumelineError, from_body
from plumeline.schema.prediction import Blindness, Box, ModelId, Reply, cannot_see, in_words

_MOST_NAMED = 5


class Alarm(BaseModel):
    onset: float = Field(description="When the region was first seen, in seconds")
    confirmed: float = Field(description="When it had persisted long enough")
    end: float = Field(description="When it was last seen")
    peak: float = Field(description="Its highest confidence")
    region: Box = Field(description="Left, top, right and bottom of everywhere that it was seen")
    growth: float | None = Field(
        default=None, description="Masks only: its area at the end over that at the onset"
    )


class BlindStretch(BaseModel):
    start: float = Field(description="The time of its first sampled frame")
    end: float = Field(description="The time of its last")
    frames: int = Field(description="How many were sampled")
    reason: Blindness = Field(description="That of its first frame")


class FrameLine(Reply):
    type: Literal["frame"] = "frame"
    time: float = Field(description="Seconds from the first frame, by presentation timestamps")
    frame: int = Field(description="Its place among all the video's frames, from 0")
    latency: float = Field(description="Seconds spent predicting")
    alarm: bool = Field(description="Whether an alarm is on")


class Summary(BaseModel):
    type: Literal["summary"] = "summary"
    model: ModelId
    frames: int = Field(description="How many were sampled")
    threshold: float
    alarms: list[Alarm]
    blind: list[BlindStretch] = Field(default=[], description="Where nothing could be seen")
    notes: list[str] = Field(default=[], description="What was passed over or assumed")

    @property
    def blind_frames(self) -> int:
        return sum(stretch.frames for stretch in self.blind)

    @property
    def cannot_see(self) -> bool:
        return self.blind_frames == self.frames

    def blind_note(self) -> str | None:
        if not self.blind:
            return None
        times = [f"{stretch.start:.1f} s to {stretch.end:.1f} s" for stretch in self.blind[:_MOST_NAMED]]
        if len(self.blind) > _MOST_NAMED:
            times.append(f"and {len(self.blind) - _MOST_NAMED} more times")
        reasons = in_words(stretch.reason for stretch in self.blind)
        return f"Cannot see from {', '.join(times)}: the picture is {reasons}."

    def answered(self) -> Self:
        """This summary, or CannotSee for a clip that is blind throughout."""
        if self.cannot_see:
            raise cannot_see("the whole video", (stretch.reason for stretch in self.blind))
        return self

    def alarm_spans(self) -> list[tuple[float, float]]:
        """When any alarm was on. Each region has an alarm of its own, and they may overlap."""
        spans: list[tuple[float, float]] = []
        for onset, end in sorted((alarm.onset, alarm.end) for alarm in self.alarms):
            if spans and onset <= spans[-1][1]:
                spans[-1] = spans[-1][0], max(end, spans[-1][1])
            else:
                spans.append((onset, end))
        return spans

    def alarm_times(self) -> str:
        return ", ".join(f"{onset:.1f} s to {end:.1f} s" for onset, end in self.alarm_spans())


class ErrorLine(BaseModel):
    type: Literal["error"] = "error"
    code: str
    message: str
    stopped_at: float = Field(description="The time of the last frame that was looked at")
    partial: Summary

    def error(self) -> PlumelineError:
        error = from_body({"code": self.code, "message": self.message})
        error.partial = self.partial
        if self.partial.alarms:  # so that a traceback does not lose it
            error.add_note(f"The video raised an alarm from {self.partial.alarm_times()}.")
        return error


VideoLine = FrameLine | Summary | ErrorLine
VIDEO_LINE = TypeAdapter[VideoLine](Annotated[VideoLine, Field(discriminator="type")])


def model_of(line: VideoLine) -> ModelId:
    return line.partial.model if isinstance(line, ErrorLine) else line.model
