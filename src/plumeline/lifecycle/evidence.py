"""Gathering all that the gate can know about a candidate and the version that it would replace."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from plumeline.core.settings import Settings
from plumeline.evaluation.evidence import Evidence, Role
from plumeline.evaluation.replays import Replay
from plumeline.evaluation.results import Evaluation
from plumeline.lifecycle.recorded import Record, records_of
from plumeline.registry.pins import AnyPin, FootagePin, Pin
from plumeline.registry.versions import Registry, Version
from plumeline.schema.spec import DatasetRecord, Spec

if TYPE_CHECKING:  # these import the predictor, which stored results do not need
    from plumeline.evaluation.cache import Tracker
    from plumeline.lifecycle.evaluate import TestSet

_MOST_TWINS = 3


def _network_of(spec: Spec) -> tuple[str | None, int]:
    return spec.checksums.get(spec.weights), spec.image_size


@dataclass(frozen=True)
class Dossier:
    settings: Settings
    registry: Registry
    champion: Record
    candidate: Record
    track: "Tracker"

    def _evidence(self, role: Role, dataset: DatasetRecord, pair: Sequence[Evaluation]) -> Evidence:
        """Each is judged at the threshold that a node would serve it at."""
        champion, candidate = pair
        ours = self.champion.verified().point_at(champion.precision)
        theirs = self.candidate.verified().point_at(candidate.precision)
        validation = self.candidate.validation()
        choosers = {image.key for image in validation.images} if validation else set()
        return Evidence(
            role=role,
            dataset=dataset,
            champion=champion.model_copy(update={"threshold": ours.threshold}),
            candidate=candidate.model_copy(update={"threshold": theirs.threshold}),
            chose_candidate=sum(image.key in choosers for image in candidate.images),
            odds=(ours.odds, theirs.odds),
        )

    def _given(self, tests: "TestSet") -> Evidence:
        from plumeline.lifecycle.evaluate import Evaluator

        evaluator = Evaluator(self.settings, self.registry, self.champion.model, tests, self.track)
        pair = [evaluator.evaluate(record.version.number)[0] for record in (self.champion, self.candidate)]
        return self._evidence("given", tests.record, pair)

    def _pinned(self, pin: Pin) -> Evidence:
        records, fingerprint = (self.champion, self.candidate), pin.dataset.fingerprint
        found = {r.version.number: r.evaluation(fingerprint) for r in records if fingerprint in r.datasets}
        numbers = [record.version.number for record in records]
        if missing := [number for number in numbers if number not in found or not found[number].has_scenes]:
            from plumeline.lifecycle.pins import evaluate_on_pin

            fresh = evaluate_on_pin(self.settings, self.registry, records[0].model, pin, missing, self.track)
            found |= zip(missing, fresh, strict=True)
        return self._evidence("pinned", pin.dataset, [found[number] for number in numbers])

    @cached_property
    def _twins(self) -> list[Version]:
        """The versions that differ from the candidate in their threshold alone."""
        ours = _network_of(self.candidate.verified())
        versions = self.registry.versions(self.candidate.model)
        return [version for version in versions if version.spec and _network_of(version.spec) == ours]

    def _twins_results(self, fingerprint: str) -> Evaluation | None:
        """On the candidate's scale of scores, so that registering weights again loses no evidence."""
        numbers = [twin.number for twin in self._twins if fingerprint in twin.scores]
        records = records_of(self.registry, self.candidate.model, numbers[:_MOST_TWINS])
        if _network_of(self.champion.verified()) == _network_of(self.candidate.verified()):
            records.insert(0, self.champion)
        for twin in records:
            if fingerprint in twin.datasets:
                return self._rescaled(twin.evaluation(fingerprint), twin.version.spec or twin.verified())
        return None

    def _rescaled(self, evaluation: Evaluation, twin: Spec) -> Evaluation:
        wanted = self.candidate.verified().point_at(evaluation.precision).odds
        factor = wanted / twin.point_at(evaluation.precision).odds
        return evaluation.model_copy(update={"images": [i.with_odds(factor) for i in evaluation.images]})

    def _recorded(self, dataset: DatasetRecord) -> Evidence | None:
        fingerprint = dataset.fingerprint
        own = fingerprint in self.candidate.datasets
        candidate = self.candidate.evaluation(fingerprint) if own else self._twins_results(fingerprint)
        if not candidate:
            return None
        return self._evidence("recorded", dataset, [self.champion.evaluation(fingerprint), candidate])

    def champions_data(self) -> list[DatasetRecord]:
        """What the champion was measured on, starting with the data that validated it."""
        own = self.champion.verified().validated_on
        datasets = self.champion.datasets | {
            fingerprint: dataset
            for fingerprint, dataset in self.candidate.datasets.items()
            if dataset.generated and fingerprint in self.champion.datasets
        }
        return sorted(datasets.values(), key=lambda found: not own or found.fingerprint != own.fingerprint)

    def gather(self, tests: "TestSet | None", pins: Sequence[Pin]) -> list[Evidence]:
        """The given data, each pinned set, and every other dataset on which both were evaluated."""
        evidence = {pin.dataset.fingerprint: self._pinned(pin) for pin in pins}
        if tests and tests.record.fingerprint not in evidence:
            evidence = {tests.record.fingerprint: self._given(tests)} | evidence
        for dataset in self.champions_data():
            if dataset.fingerprint not in evidence and (recorded := self._recorded(dataset)):
                evidence[dataset.fingerprint] = recorded
        return list(evidence.values())

    def replays(self, pins: Sequence[AnyPin]) -> Iterator[list[Replay]]:
        """Both versions on each pinned footage. Stored results may be another tracker's, so none is used."""
        numbers = self.champion.version.number, self.candidate.version.number
        for pin in pins:
            if isinstance(pin, FootagePin):
                from plumeline.lifecycle.replay.pins import replay_on_pin

                yield replay_on_pin(
                    self.settings, self.registry, self.champion.model, pin, numbers, self.track
                )
