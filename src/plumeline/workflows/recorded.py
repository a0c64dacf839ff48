"""What the registry already holds about a version, for comparing without any data at hand."""

import tempfile
from collections.abc import Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path

from plumeline.core.catalog import CHALLENGER, CHAMPION, task_of
from plumeline.core.metric_names import MAIN_METRIC
from plumeline.core.spec import RESULTS
from plumeline.evaluation.results import Evaluation
from plumeline.registry.runs import Run, evaluation_runs
from plumeline.registry.versions import Registry, Version


class Record:
    def __init__(self, registry: Registry, model: str, version: Version) -> None:
        self._registry, self.model, self.version = registry, model, version
        self._run = Run(registry, version.run_id) if version.run_id else None

    @cached_property
    def _evaluated(self) -> dict[str, Run]:
        return evaluation_runs(self._registry, self._registry.state(self.model), self.version.number)

    @cached_property
    def datasets(self) -> dict[str, str]:
        """Names by fingerprint, the most recently used first. An evaluation's run names its dataset."""
        own = self.version.spec and self.version.spec.validated_on
        names = {fingerprint: run.name.partition(" on ")[2] for fingerprint, run in self._evaluated.items()}
        return names | ({own.fingerprint: own.name} if own else {})

    def evaluation(self, fingerprint: str) -> Evaluation:
        if (run := self._evaluated.get(fingerprint)) and (stored := run.read(f"evaluation/{RESULTS}")):
            return Evaluation.model_validate_json(stored)
        with tempfile.TemporaryDirectory() as scratch:
            self._registry.download(self.model, self.version.number, Path(scratch))
            return Evaluation.stored_in(Path(scratch))

    def mistake(self, fingerprint: str, image_key: str) -> bytes | None:
        """A picture of an image that this version got wrong, if its evaluation kept one."""
        run = self._evaluated.get(fingerprint)
        return run.read(f"evaluation/mistakes/{image_key}.jpg") if run else None

    def recipe(self) -> dict[str, str]:
        return self._run.recipe() if self._run else {}

    def training_curves(self) -> dict[str, dict[int, float]]:
        names = ("loss", f"val_{MAIN_METRIC[task_of(self.model)]}")
        return {name: self._run.curve(name) for name in names} if self._run else {}


def records_of(registry: Registry, model: str, numbers: Sequence[int]) -> list[Record]:
    by_number = {version.number: version for version in registry.versions(model)}
    return [
        Record(registry, model, by_number[n if n in by_number else registry.resolve(model, n)])
        for n in numbers
    ]


def shared_datasets(records: Sequence[Record]) -> list[str]:
    """Those on which every one of the versions was evaluated."""
    return [found for found in records[-1].datasets if all(found in record.datasets for record in records)]


def differing_parameters(records: Sequence[Record]) -> dict[str, list[str]]:
    recipes = [record.recipe() for record in records]
    rows = {name: [recipe.get(name, "") for recipe in recipes] for name in sorted(set().union(*recipes))}
    return {name: values for name, values in rows.items() if len(set(values)) > 1}


def gallery(record: Record, evaluation: Evaluation, names: Sequence[str], count: int = 6) -> dict[str, bytes]:
    """Pictures of some of the named images, which this version got wrong."""
    keys = {image.name: image.key for image in evaluation.images}
    kept = ((name, record.mistake(evaluation.dataset.fingerprint, keys[name])) for name in names[: 4 * count])
    return dict(islice(((name, picture) for name, picture in kept if picture), count))


def default_pair(versions: Sequence[Version]) -> list[int]:
    """The champion and the challenger, or the newest other version where one is missing."""
    named = [v.number for alias in (CHAMPION, CHALLENGER) for v in versions if alias in v.aliases]
    return list(dict.fromkeys([*named, *(version.number for version in versions)]))[:2]
