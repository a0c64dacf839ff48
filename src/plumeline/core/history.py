"""Where `champion` has pointed, worked out from append-only events.

A writer numbers a move one past the last that it read. Several nodes that see one move therefore write
the same number, and reading merges them.
"""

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


def moves_from(events: Iterable[Event]) -> list[Move]:
    """Oldest first."""
    ordered = sorted(events, key=lambda event: (event.sequence, event.at))
    moves: list[Move] = []
    places: dict[tuple[int, int], int] = {}
    for event in (event for event in ordered if event.kind not in ("served", "failed")):
        place = places.get((event.sequence, event.to), len(moves) - 1)
        repeated = moves and event.kind != "observed" and event.sequence > moves[place].sequence
        if not moves or moves[place].to != event.to or repeated:
            place = len(moves)
            moves.append(Move(**event.model_dump()))
        elif moves[place].kind == "observed" and event.kind != "observed":
            moves[place] = Move(**event.model_dump())
        places[event.sequence, event.to] = place
    for event in ordered:
        if (known := places.get((event.sequence, event.to))) is not None:
            moves[known].served |= event.kind == "served"
            moves[known].failure = event.reason if event.kind == "failed" else moves[known].failure
    return moves


def next_sequence(moves: list[Move]) -> int:
    return 1 + max((move.sequence for move in moves), default=0)


def fallbacks(moves: Iterable[Move]) -> list[int]:
    """Champions that really served, the latest first, without those that a rollback undid."""
    stack: list[int] = []
    for move in moves:
        if move.kind == "rollback" and move.to in stack:
            while stack[-1] != move.to:
                stack.pop()
        elif move.served:
            stack.append(move.to)
    return list(dict.fromkeys(reversed(stack)))
