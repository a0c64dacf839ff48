"""The events of a promotion history, and the moves that they add up to."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Literal, Self

from pydantic import AwareDatetime, BaseModel, Field, ValidationError

MoveKind = Literal["first", "promote", "rollback", "observed"]
_MAX_LENGTH = 4500


class Event(BaseModel):
    format_version: Literal[1] = 1
    kind: MoveKind | Literal["served", "failed"]
    """The last two are a node's word on the move with the same sequence number."""
    sequence: int
    to: int
    previous: int | None = None
    at: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))
    by: str = ""
    reason: str = ""
    forced: bool = False
    gate: list[str] = []
    """The gate's report, a sentence for each check."""

    def shortened(self) -> Self:
        """Small enough for an MLflow tag. Of a long report, the refusals are the last to go."""
        event = self.model_copy(update={"reason": self.reason[:1000], "gate": list(self.gate)})
        while event.gate and len(event.model_dump_json()) > _MAX_LENGTH:
            event.gate.remove(min(reversed(event.gate), key=lambda line: line.startswith("Refused")))
        return event


class Move(Event):
    served: bool = False
    failure: str | None = None


def parse_events(texts: Iterable[str]) -> list[Event]:
    """Without those that this release cannot read, such as a later release's kinds."""
    events = []
    for text in texts:
        with suppress(ValidationError):
            events.append(Event.model_validate_json(text))
    return events
