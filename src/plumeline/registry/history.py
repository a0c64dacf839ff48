"""The champion's history, kept as one small MLflow run for each event."""

import getpass
import socket

from plumeline.core.catalog import CHAMPION, ModelState
from plumeline.core.history import Event, Move, MoveKind, moves_from, next_sequence
from plumeline.registry.versions import REVISION_TAG, Registry

_EXPERIMENT = "plumeline-history"


def whoami() -> str:
    try:
        return f"{getpass.getuser()}@{socket.gethostname()}"
    except (KeyError, OSError):  # a container's user may have no name
        return socket.gethostname()


class History:
    def __init__(self, registry: Registry, state: ModelState) -> None:
        self._registry, self._model, self._key = registry, state.name, f"{state.name}/{state.generation}"

    def moves(self) -> list[Move]:
        runs = self._registry.find_runs(
            [self._registry.experiment(_EXPERIMENT)], "plumeline.model", self._key
        )
        return moves_from(Event.model_validate_json(run.data.tags["plumeline.event"]) for run in runs)

    def append(self, event: Event) -> None:
        tags = {"plumeline.model": self._key, "plumeline.event": event.model_dump_json()}
        experiment, name = self._registry.experiment(_EXPERIMENT), f"{self._model} {event.kind} {event.to}"
        with self._registry.talking() as client:
            client.set_terminated(client.create_run(experiment, tags=tags, run_name=name).info.run_id)

    def observe(self) -> list[Move]:
        """The moves, after recording one that was made outside Plumeline."""
        moves = self.moves()
        champion = self._registry.state(self._model).champion  # read second, or a newer record would mislead
        last = moves[-1].to if moves else None
        if champion is None or champion == last:
            return moves
        self.append(Event(kind="observed", sequence=next_sequence(moves), to=champion, previous=last))
        return self.moves()

    def move(
        self,
        kind: MoveKind,
        to: int,
        by: str = "",
        reason: str = "",
        forced: bool = False,
        gate: tuple[str, ...] = (),
    ) -> None:
        """The alias moves first. If the record is then lost, a node still records the move as observed."""
        moves = self.observe()
        self._registry.set_alias(self._model, CHAMPION, to)
        self.append(
            Event(
                kind=kind,
                sequence=next_sequence(moves),
                to=to,
                previous=moves[-1].to if moves else None,
                by=by or whoami(),
                reason=reason[:1000],
                forced=forced,
                gate=list(gate),
            )
        )
        with self._registry.talking() as client:
            client.set_registered_model_tag(self._model, REVISION_TAG, str(next_sequence(moves)))

    def report(self, version: int, failure: str | None) -> None:
        """A node's word that the champion went live, or why it did not."""
        move = next((move for move in reversed(self.observe()) if move.to == version), None)
        if move and (move.failure != failure if failure else not move.served):
            kind = "failed" if failure else "served"
            self.append(
                Event(kind=kind, sequence=move.sequence, to=version, by=whoami(), reason=failure or "")
            )
