"""Moving `champion`: the gate, promotion, rollback, and waiting for a node."""

import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from plumeline.core.errors import BrokenVersion, InvalidRequest, NotFound, Unavailable
from plumeline.core.history import fallbacks
from plumeline.core.spec import Spec
from plumeline.evaluation.comparison import compare, without_seen
from plumeline.evaluation.gate import Check, Limits, Verdict, judge, within_budget
from plumeline.evaluation.results import Evaluation
from plumeline.registry.history import History
from plumeline.registry.versions import Registry
from plumeline.workflows.recorded import records_of, shared_datasets

WAIT_SECONDS = 90


@dataclass(frozen=True)
class Proposal:
    candidate: int
    champion: int | None
    """As it was when the gate looked."""
    verdict: Verdict


class Promoter:
    def __init__(self, registry: Registry, model: str) -> None:
        self._registry, self._model = registry, model
        self._history = History(registry, registry.state(model))

    def _verified(self, version: int) -> Spec:
        with tempfile.TemporaryDirectory() as scratch:
            return self._registry.download(self._model, version, Path(scratch))

    def _first_usable(self, versions: list[int]) -> int | None:
        for version in versions:
            try:
                self._verified(version)
            except (BrokenVersion, NotFound):
                continue
            return version
        return None

    def _recorded(self, baseline: int, candidate: int) -> list[Evaluation]:
        records = records_of(self._registry, self._model, (baseline, candidate))
        return [record.evaluation(found) for found in shared_datasets(records)[:1] for record in records]

    def propose(
        self, ref: str, limits: Limits, evaluate: Callable[[int], Evaluation] | None = None
    ) -> Proposal:
        """Ask the gate: on fresh evaluations if a way to make them is given, or else on stored ones.

        The candidate meets the champion or, if that is gone or never went live, the last one that served.
        """
        candidate, champion = (
            self._registry.resolve(self._model, ref),
            self._registry.state(self._model).champion,
        )
        spec, moves = self._verified(candidate), self._history.observe()
        failed = moves and moves[-1].failure and not moves[-1].served
        baseline = self._first_usable([*([champion] if champion and not failed else []), *fallbacks(moves)])
        if baseline in (None, candidate):
            why = (
                "It is already the champion."
                if candidate == champion
                else "There is no other champion to compare with."
            )
            nothing = Check(passed=True, sentence=why)
            verdict = Verdict(
                checks=[nothing, within_budget(spec.preferred.metrics.get("latency_ms"), limits)]
            )
        elif (
            pair := [evaluate(baseline), evaluate(candidate)]
            if evaluate
            else self._recorded(baseline, candidate)
        ):
            verdict = judge(compare(self._model, (baseline, candidate), *without_seen(*pair)), limits)
        else:
            sentence = (
                f"Versions {baseline} and {candidate} were never evaluated on the same dataset, so there is "
                "no way to tell. Give --data, or run plumeline compare first."
            )
            verdict = Verdict(checks=[Check(passed=False, sentence=sentence)])
        return Proposal(candidate, champion, verdict)

    def promote(self, proposal: Proposal, reason: str = "", force: bool = False, by: str = "") -> None:
        passed = proposal.verdict.passed
        if not passed and not (force and reason.strip()):
            raise InvalidRequest("The gate refused. To override it, force the promotion and give a reason.")
        if self._registry.state(self._model).champion != proposal.champion:
            raise InvalidRequest("Someone else moved the champion while the gate was looking. Try again.")
        self._history.move("promote", proposal.candidate, by, reason, not passed, proposal.verdict.report)

    def rollback_target(self) -> int:
        champion = self._registry.state(self._model).champion
        earlier = [version for version in fallbacks(self._history.observe()) if version != champion]
        if (target := self._first_usable(earlier)) is None:
            raise NotFound(
                f"No earlier champion of {self._model} has served. Promote the version that you want."
            )
        return target

    def roll_back(self, target: int, reason: str = "", by: str = "") -> None:
        self._history.move("rollback", target, by, reason)

    def wait_until_live(self, version: int, seconds: float = WAIT_SECONDS) -> None:
        """Nodes report to the registry, so this needs no address or key of theirs."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            move = self._history.moves()[-1]
            if move.to != version:
                raise InvalidRequest(f"Someone else has since moved the champion to version {move.to}.")
            if move.served:
                return
            if move.failure:
                raise BrokenVersion(
                    f"{move.failure} The old version goes on serving; plumeline rollback restores the alias."
                )
            time.sleep(0.25)
        raise Unavailable(
            f"The champion is now version {version}, but no node took it within {seconds:g} s. "
            "Check that one is running, or use --no-wait."
        )
