"""The lines of a video's reply."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter

from plumeline.core.prediction import Box, ModelId, Reply


class Alarm(BaseModel):
    onset: float = Field(description="When the region was first seen, in seconds")
    confirmed: float = Field(description="When it had persisted long enough")
    end: float = Field(description="When it was last seen")
    peak: float = Field(description="Its highest confidence")
    region: Box = Field(description="Left, top, right and bottom of everywhere that it was seen")
    growth: float | None = Field(
        default=None, description="Masks only: its area at the end over that at the onset"
    )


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

    def alarm_spans(self) -> list[tuple[float, float]]:
        """When any alarm was on. Each region has an alarm of its own, and they may overlap."""
        spans: list[tuple[float, float]] = []
        for onset, end in sorted((alarm.onset, alarm.end) for alarm in self.alarms):
            if spans and onset <= spans[-1][1]:
                spans[-1] = spans[-1][0], max(end, spans[-1][1])
            else:
                spans.append((onset, end))
        return spans


class ErrorLine(BaseModel):
    type: Literal["error"] = "error"
    code: str
    message: str
    stopped_at: float = Field(description="The time of the last frame that was looked at")
    partial: Summary


VideoLine = FrameLine | Summary | ErrorLine
VIDEO_LINE = TypeAdapter[VideoLine](Annotated[VideoLine, Field(discriminator="type")])
