"""Gathering all that the gate can know about a candidate and the version that it would replace."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from plumeline.core.settings import Settings
from plumeline.evaluation.evidence import Evidence, Role
from plumeline.evaluation.results import Evaluation
from plumeline.lifecycle.recorded import Record
from plumeline.registry.pins import Pin
from plumeline.registry.versions import Registry
from plumeline.schema.spec import WEIGHTS, DatasetRecord

if TYPE_CHECKING:  # these import the predictor, which stored results do not need
    from plumeline.evaluation.cache import Tracker
    from plumeline.lifecycle.evaluate import TestSet


@dataclass(frozen=True)
class Dossier:
    settings: Settings
    registry: Registry
    champion: Record
    candidate: Record
    track: "Tracker"

    def _evidence(self, role: Role, dataset: DatasetRecord, pair: Sequence[Evaluation]) -> Evidence:
        """Each is judged at the threshold that a node would serve it at."""
        champion, candidate = [
            found.model_copy(update={"threshold": record.verified().point_at(found.precision).threshold})
            for record, found in zip((self.champion, self.candidate), pair, strict=True)
        ]
        validation = self.candidate.validation()
        choosers = {image.key for image in validation.images} if validation else set()
        return Evidence(
            role, dataset, champion, candidate, sum(image.key in choosers for image in pair[1].images)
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

    def _same_network(self) -> bool:
        ours, theirs = self.champion.verified(), self.candidate.verified()
        return ours.checksums[WEIGHTS] == theirs.checksums[WEIGHTS] and ours.image_size == theirs.image_size

    def _on_its_scale(self, champions: Evaluation) -> Evaluation:
        ours, theirs = (r.verified().point_at(champions.precision) for r in (self.champion, self.candidate))
        images = [image.with_odds(theirs.odds / ours.odds) for image in champions.images]
        return champions.model_copy(update={"images": images})

    def _recorded(self, dataset: DatasetRecord) -> Evidence | None:
        """The champion's results also stand for a candidate that differs from it in its threshold alone."""
        shared = dataset.fingerprint in self.candidate.datasets
        if not (shared or self._same_network()):
            return None
        champion = self.champion.evaluation(dataset.fingerprint)
        candidate = self.candidate.evaluation(dataset.fingerprint) if shared else self._on_its_scale(champion)
        return self._evidence("recorded", dataset, [champion, candidate])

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
