"""Moving `champion` on the record, and reading that record."""

import getpass
import socket
import time
from contextlib import suppress

from plumeline.core.errors import InvalidRequest, PlumelineError, RegistryUnavailable
from plumeline.registry.claims import Claim, Claims
from plumeline.registry.event_log import EventLog
from plumeline.registry.moves import moves_from, next_sequence
from plumeline.registry.versions import REVISION_TAG, Registry
from plumeline.schema.aliases import CHALLENGER, CHAMPION, SHADOW, ModelState
from plumeline.schema.history import Event, Move, MoveKind, parse_events


def whoami() -> str:
    try:
        return f"{getpass.getuser()}@{socket.gethostname()}"
    except (KeyError, OSError):  # a container's user may have no name
        return socket.gethostname()


class History:
    """Make one for each operation: it reads the archived events only once."""

    def __init__(self, registry: Registry, state: ModelState) -> None:
        self._registry = registry
        self._model = state.name
        self._log = EventLog(registry, state)
        self._claims = Claims(registry, state)
        self._parsed: dict[str, list[Event]] = {}

    @property
    def unreadable(self) -> int:
        """How many of the events read so far this release cannot parse."""
        return sum(not events for events in self._parsed.values())

    def _champion(self) -> int | None:
        return self._registry.state(self._model).champion

    def moves(self) -> list[Move]:
        """Those recorded, oldest first."""
        self._parsed |= {text: parse_events([text]) for text in self._log.read() if text not in self._parsed}
        return moves_from(event for events in self._parsed.values() for event in events)

    def append(self, event: Event) -> None:
        self._log.append(event.model_dump_json(), f"{self._model} {event.kind} {event.to}")

    def _unrecorded(self, moves: list[Move]) -> Event | None:
        """The move that took the alias beyond `moves`: one whose claim is still open, or an outside one."""
        champion = self._champion()
        sequence = next_sequence(moves)
        for claim in self._claims.open(sequence):
            if claim.event and claim.event.to == champion:
                return claim.event
        last = moves[-1].to if moves else None
        if champion is None or champion == last:
            return None
        if next_sequence(self.moves()) != sequence:  # it was recorded, and its claim cleared, meanwhile
            return None
        return Event(kind="observed", sequence=sequence, to=champion, previous=last)

    def current(self) -> list[Move]:
        """The moves, with one that so far only its claim records. This needs no right to write."""
        moves = self.moves()
        if (event := self._unrecorded(moves)) and event.kind != "observed":
            return [*moves, Move(**event.model_dump())]
        return moves

    def observe(self) -> list[Move]:
        """The moves, after recording one that was made outside Plumeline or whose maker was cut off."""
        moves = self.moves()
        if event := self._unrecorded(moves):
            self.append(event)
            self._claims.clear(event.sequence)
        return self.moves()

    def require_unchanged(self, since: list[Move]) -> None:
        moves = self.observe()
        if next_sequence(moves) != next_sequence(since):
            other = moves[-1]
            raise InvalidRequest(
                f"Nothing was changed: meanwhile {other.by or 'someone outside Plumeline'} made version "
                f"{other.to} the champion ({other.kind}). Look at plumeline models, and try again."
            )

    def _claim(self, event: Event, after: list[Move]) -> Claim:
        """Waits while someone else is moving, so that the loser hears who won."""
        while not (claim := self._claims.take(event)):
            self.require_unchanged(after)
            time.sleep(0.25)
        return claim

    def _set_alias(self, claim: Claim, to: int) -> None:
        try:
            self._registry.set_alias(self._model, CHAMPION, to)
        except RegistryUnavailable as error:
            with suppress(PlumelineError):
                if self._champion() == to:  # only the reply was lost
                    return
            # The claim stays, because the request may yet take effect.
            raise RegistryUnavailable(
                f"{error} Version {to} may or may not have become the champion. "
                "If it has, the move is on the record; plumeline models will tell."
            ) from None
        except PlumelineError:
            self._claims.release(claim)
            raise

    def move(
        self,
        kind: MoveKind,
        to: int,
        after: list[Move],
        by: str = "",
        reason: str = "",
        forced: bool = False,
        gate: tuple[str, ...] = (),
    ) -> int:
        """Move the alias, unless the history has grown beyond `after`, and return the move's number.

        Of several callers at once, exactly one succeeds. A shadow that becomes the champion loses its
        alias, or a rollback would make it the shadow again.
        """
        event = Event(
            kind=kind,
            sequence=next_sequence(after),
            to=to,
            previous=self._champion(),
            by=by or whoami(),
            reason=reason,
            forced=forced,
            gate=list(gate),
        ).shortened()
        claim = self._claim(event, after)
        try:
            self.require_unchanged(after)
            if self._claims.open(event.sequence)[:1] != [claim]:
                raise InvalidRequest("Nothing was changed: this took so long that someone else went ahead.")
        except PlumelineError:
            self._claims.release(claim)
            raise
        self._set_alias(claim, to)
        with suppress(PlumelineError):  # the move is made, and the next observer records it from the claim
            self.append(event)
            self._claims.clear(event.sequence)
            self._registry.set_tag(self._model, REVISION_TAG, str(event.sequence))
        with suppress(PlumelineError):  # nodes run no shadow that is the champion
            if self._registry.state(self._model).shadow == to:
                self._registry.delete_alias(self._model, SHADOW)
        return event.sequence

    def report(self, version: int, failure: str | None) -> None:
        """A node's word that the champion went live, or why it did not."""
        move = next((move for move in reversed(self.observe()) if move.to == version), None)
        if move and (move.failure != failure if failure else not move.served):
            kind = "failed" if failure else "served"
            self.append(
                Event(kind=kind, sequence=move.sequence, to=version, by=whoami(), reason=failure or "")
            )


def introduce(registry: Registry, model: str, number: int) -> None:
    """A new version becomes the challenger, and a model's very first also its champion."""
    registry.set_alias(model, CHALLENGER, number)
    if number == 1:
        History(registry, registry.state(model)).move("first", number, after=[])
