"""The right to make a model's next move, which only one caller can hold.

MLflow cannot compare and set an alias, but only one caller can create a registered model of a given name.
A claim is such a model, without versions, and lasts for the moment of the move. It carries the move's
record, so that the record is stored before the alias changes.
"""

import time
from contextlib import suppress
from dataclasses import dataclass

from plumeline.core.errors import PlumelineError
from plumeline.registry.connection import Connection, unless_it_exists
from plumeline.schema.aliases import ModelState
from plumeline.schema.history import Event, parse_events

_EVENT_TAG = "plumeline.event"
_ABANDONED_SECONDS = 45
"""Longer than a call to MLflow can take, with its retry."""


@dataclass(frozen=True)
class Claim:
    name: str
    attempt: int
    event: Event | None
    """None if this release cannot read it."""


class Claims:
    def __init__(self, connection: Connection, state: ModelState) -> None:
        self._connection = connection
        self._prefix = f"plumeline-move-{state.name}-{state.generation}"
        self._first_seen: dict[tuple[str, str], float] = {}

    def open(self, sequence: int) -> list[Claim]:
        """Those for the move with this number, the latest first."""
        with self._connection.talking() as client:
            found = client.search_registered_models(f"name LIKE '{self._prefix}-{sequence}-%'")
        claims = []
        for model in found:
            events = parse_events([model.tags.get(_EVENT_TAG, "")])
            claims.append(Claim(model.name, int(model.name.rpartition("-")[2]), next(iter(events), None)))
        return sorted(claims, key=lambda claim: -claim.attempt)

    def _is_abandoned(self, claim: Claim) -> bool:
        """By how long it has been watched, since two machines' clocks may differ."""
        since = self._first_seen.setdefault((claim.name, str(claim.event)), time.monotonic())
        return time.monotonic() - since > _ABANDONED_SECONDS

    def take(self, event: Event) -> Claim | None:
        """None while someone else holds it. An abandoned claim keeps its name, and the next gets another."""
        latest = next(iter(self.open(event.sequence)), None)
        if latest and latest.event == event:  # a request was repeated after its reply was lost
            return latest
        if latest and not self._is_abandoned(latest):
            return None
        attempt = latest.attempt + 1 if latest else 0
        name = f"{self._prefix}-{event.sequence}-{attempt}"
        with self._connection.talking() as client, unless_it_exists():
            client.create_registered_model(name, {_EVENT_TAG: event.model_dump_json()})
            return Claim(name, attempt, event)
        return None

    def release(self, claim: Claim) -> None:
        with suppress(PlumelineError), self._connection.talking() as client:
            client.delete_registered_model(claim.name)

    def clear(self, sequence: int) -> None:
        """Once the move with this number is in the history."""
        with suppress(PlumelineError):
            for claim in self.open(sequence):
                self.release(claim)
