"""Moving `champion`, for the command line and the dashboard alike: propose, confirm, wait for a node."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from plumeline.core.errors import BrokenVersion, InvalidRequest, NotFound, RegistryUnavailable, Unavailable
from plumeline.core.settings import Settings
from plumeline.evaluation.footage_gate import judge_footage
from plumeline.evaluation.gate import Gate, Limits, Verdict, check_alone
from plumeline.lifecycle.evidence import Dossier
from plumeline.lifecycle.recorded import Record
from plumeline.lifecycle.shadow_report import shadow_report
from plumeline.registry.history import History
from plumeline.registry.moves import fallbacks
from plumeline.registry.pins import AnyPin, Pin, Pins
from plumeline.registry.versions import Registry
from plumeline.schema.history import Move

if TYPE_CHECKING:
    from plumeline.evaluation.cache import Tracker
    from plumeline.lifecycle.evaluate import TestSet

WAIT_SECONDS = 90


@dataclass(frozen=True)
class Proposal:
    """A move to confirm. It holds only while the history is as it was when it was proposed."""

    version: int
    champion: int | None
    moves: list[Move]


@dataclass(frozen=True)
class Promotion(Proposal):
    verdict: Verdict
    pins: list[AnyPin]


@dataclass(frozen=True)
class Rollback(Proposal):
    passed_over: list[str]
    """Why more recent champions cannot be returned to."""


class Promoter:
    """Make one for each move."""

    def __init__(self, settings: Settings, registry: Registry, model: str) -> None:
        self._settings = settings
        self._registry = registry
        self._model = model
        self._state = registry.state(model)
        self._history = History(registry, self._state)

    def _first_usable(self, versions: Iterable[int]) -> tuple[Record | None, dict[int, str]]:
        """Also what is wrong with those before it. A failure to look is an error, and proves nothing."""
        state, faults = self._registry.state(self._model), {}
        for version in dict.fromkeys(versions):
            try:
                record = Record(self._registry, state, version)
                record.verified()
            except BrokenVersion as error:
                faults[version] = str(error)
            except NotFound:
                faults[version] = f"{self._model} version {version} was deleted."
            else:
                return record, faults
        return None, faults

    def _baseline(self, moves: list[Move], champion: int | None) -> tuple[Record | None, str | None]:
        """The version to compare with and, if that is not the one in production, why not.

        Production keeps the last champion that served until another has.
        """
        served, last = fallbacks(moves), moves[-1] if moves else None
        pending = [last.to] if last and not last.served and not (last.failure and served) else []
        baseline, faults = self._first_usable([*pending, *served])
        in_production = next(iter([*served, *pending]), None)
        if in_production in faults:
            return baseline, faults[in_production]
        if moves and champion is None:
            return baseline, "Its alias was deleted."
        return baseline, None

    def propose(
        self, ref: str, limits: Limits, tests: "TestSet | None" = None, track: "Tracker" = iter
    ) -> Promotion:
        """Ask the gate, on `tests` if they are given, on the pinned sets and on stored evaluations."""
        moves = self._history.observe()
        state, pins = self._registry.state(self._model), Pins(self._registry, self._model).all()
        candidate = Record(self._registry, state, state.number_of(ref))
        number, spec = candidate.version.number, candidate.verified()
        verdict = Verdict()
        if number == state.champion:
            verdict.accept("It is already the champion.")
            return Promotion(number, state.champion, moves, verdict, pins)

        baseline, loss = self._baseline(moves, state.champion)
        if baseline and baseline.version.number != number:
            dossier = Dossier(self._settings, self._registry, baseline, candidate, track)
            gate = Gate(self._model, (baseline.version.number, number), dossier.champions_data(), limits)
            verdict = gate.judge(dossier.gather(tests, [pin for pin in pins if isinstance(pin, Pin)]))
            for champions, candidates in dossier.replays(pins):
                judge_footage(verdict, champions, candidates, limits.margin)
        elif baseline:
            verdict.accept("It is the last champion that served.")
        elif not loss:
            verdict.accept("There has been no champion to compare with.")
        if loss:
            verdict.refuse(f"The champion is gone, so a promotion needs an override. {loss}")
        check_alone(verdict, spec, limits)
        if shadow := shadow_report(self._settings, self._registry, self._model, number):
            verdict.notes[:0] = shadow.notes()
        return Promotion(number, state.champion, moves, verdict, pins)

    def promote(
        self, proposal: Promotion, reason: str = "", force: bool = False, by: str = "", wait: bool = True
    ) -> None:
        passed = proposal.verdict.passed
        if not passed and not (force and reason.strip()):
            raise InvalidRequest("The gate refused. To override it, force the promotion and give a reason.")
        if any(pin not in proposal.pins for pin in Pins(self._registry, self._model).all()):
            raise InvalidRequest(
                "Nothing was changed: a set was pinned after the gate had looked. Try again."
            )
        self._registry.keep_loaded(self._state)
        if proposal.version == proposal.champion:
            self._history.require_unchanged(proposal.moves)
            sequence = proposal.moves[-1].sequence
        else:
            self._registry.preserve(self._model, proposal.version)
            sequence = self._history.move(
                "promote", proposal.version, proposal.moves, by, reason, not passed, proposal.verdict.report
            )
        if wait:
            self._wait_until_live(proposal.version, sequence)

    def propose_rollback(self) -> Rollback:
        moves = self._history.observe()
        champion = self._registry.state(self._model).champion
        target, faults = self._first_usable(version for version in fallbacks(moves) if version != champion)
        if not target:
            why = f"can be used. {' '.join(faults.values())}" if faults else "served and was not rolled back."
            raise NotFound(f"No earlier champion of {self._model} {why} Promote the version that you want.")
        return Rollback(target.version.number, champion, moves, list(faults.values()))

    def roll_back(self, proposal: Rollback, reason: str = "", by: str = "", wait: bool = True) -> None:
        self._registry.keep_loaded(self._state)
        sequence = self._history.move("rollback", proposal.version, proposal.moves, by, reason)
        if wait:
            self._wait_until_live(proposal.version, sequence)

    def _wait_until_live(self, version: int, sequence: int) -> None:
        """Nodes report to the registry, so this needs no address or key of theirs."""
        made = f"Version {version} became the champion, on the record"
        deadline = time.monotonic() + WAIT_SECONDS
        while time.monotonic() < deadline:
            try:
                moves = [move for move in self._history.moves() if move.sequence >= sequence]
            except RegistryUnavailable as error:
                raise RegistryUnavailable(f"{made}, but whether it is live is unknown. {error}") from None
            if moves and moves[-1].to != version:
                raise InvalidRequest(f"{made}, but version {moves[-1].to} has already replaced it.")
            if any(move.served for move in moves if move.to == version):
                return
            if moves and moves[-1].failure:
                raise BrokenVersion(
                    f"{moves[-1].failure} "
                    "The old version goes on serving; plumeline rollback restores the alias."
                )
            time.sleep(0.25)
        raise Unavailable(
            f"{made}, but no node took it within {WAIT_SECONDS} s. "
            "Check that one is running, or use --no-wait."
        )
