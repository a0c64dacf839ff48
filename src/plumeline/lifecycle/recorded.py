"""What the registry already holds about a version, for comparing without any data at hand."""

import tempfile
from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from pathlib import Path

from plumeline.core.errors import NotFound
from plumeline.evaluation.gallery import Gallery
from plumeline.evaluation.replays import Replay
from plumeline.evaluation.results import Evaluation
from plumeline.models.catalog import task_of
from plumeline.registry import replays
from plumeline.registry.runs import EvaluationRun, Run, evaluation_runs
from plumeline.registry.versions import Registry, Version
from plumeline.schema.aliases import CHALLENGER, CHAMPION, ModelState
from plumeline.schema.metric_names import MAIN_METRIC
from plumeline.schema.spec import RESULTS, DatasetRecord, Spec


class Record:
    def __init__(self, registry: Registry, state: ModelState, number: int) -> None:
        self._registry = registry
        self._state = state
        self.model = state.name
        self.version = registry.version(state, number)
        self._run = Run(registry, self.version.run_id) if self.version.run_id else None

    @cached_property
    def _files(self) -> tuple[Spec, Evaluation | None]:
        with tempfile.TemporaryDirectory() as scratch:
            spec = self._registry.download(self.model, self.version.number, Path(scratch))
            return spec, Evaluation.stored_in(Path(scratch)) if RESULTS in spec.checksums else None

    def verified(self) -> Spec:
        """Its spec, once all of its files have been fetched and checked."""
        return self._files[0]

    def validation(self) -> Evaluation | None:
        """Its results on the images that chose its checkpoint and threshold."""
        return self._files[1]

    @cached_property
    def _evaluated(self) -> dict[str, EvaluationRun]:
        return evaluation_runs(self._registry, self._state, self.version.number)

    @cached_property
    def datasets(self) -> dict[str, DatasetRecord]:
        """By fingerprint, the most recently used first."""
        own = self.version.spec and self.version.spec.validated_on
        datasets = {fingerprint: found.dataset for fingerprint, found in self._evaluated.items()}
        if own:
            newer = datasets.get(own.fingerprint, own)
            datasets[own.fingerprint] = own.model_copy(update={"generated": own.generated or newer.generated})
        return datasets

    def _run_on(self, fingerprint: str) -> Run | None:
        found = self._evaluated.get(fingerprint)
        return found.run if found else None

    @property
    def identity(self) -> tuple[str, int, datetime]:
        """Unlike its number, this is not used again after a model is deleted."""
        return self.model, self.version.number, self.version.created

    def source_of(self, fingerprint: str) -> tuple[object, ...]:
        """Changes whenever its results on the dataset do."""
        run = self._run_on(fingerprint)
        return *self.identity, fingerprint, run and run.id

    def evaluation(self, fingerprint: str) -> Evaluation:
        if (run := self._run_on(fingerprint)) and (stored := run.read(f"evaluation/{RESULTS}")):
            return Evaluation.model_validate_json(stored)
        if (own := self.validation()) and own.dataset.fingerprint == fingerprint:
            return own
        raise NotFound(
            f"The results of version {self.version.number} on {self.datasets[fingerprint].label} are gone "
            "from MLflow. Evaluate it on that data again, or delete the evaluation's run."
        )

    @cached_property
    def replayed(self) -> dict[str, replays.ReplayRun]:
        """By the footage's fingerprint, the most recent first."""
        return replays.replay_runs(self._registry, self._state, self.version.number)

    def replay(self, fingerprint: str) -> Replay:
        found = self.replayed[fingerprint]
        if stored := found.run.read(f"{replays.FOLDER}/{replays.RESULTS}"):
            return Replay.model_validate_json(stored)
        raise NotFound(
            f"The results of version {self.version.number} on {found.footage.label} are gone from MLflow. "
            "Replay that footage again."
        )

    def gallery(self, fingerprint: str) -> Gallery:
        return Gallery(self._run_on(fingerprint))

    def recipe(self) -> dict[str, str]:
        return self._run.recipe() if self._run else {}

    def training_curves(self) -> dict[str, dict[int, float]]:
        names = ("loss", f"val_{MAIN_METRIC[task_of(self.model)]}")
        return {name: self._run.curve(name) for name in names} if self._run else {}


def records_of(registry: Registry, model: str, numbers: Sequence[int]) -> list[Record]:
    state = registry.state(model)
    return [Record(registry, state, number) for number in numbers]


def datasets_of(records: Sequence[Record]) -> dict[str, DatasetRecord]:
    """By fingerprint: first those that most of the versions share, and among them the latest."""
    datasets = {found: dataset for record in reversed(records) for found, dataset in record.datasets.items()}
    ranked = sorted(datasets, key=lambda found: -sum(found in record.datasets for record in records))
    return {found: datasets[found] for found in ranked}


def differing_parameters(records: Sequence[Record]) -> dict[str, list[str]]:
    recipes = [record.recipe() for record in records]
    rows = {name: [recipe.get(name, "") for recipe in recipes] for name in sorted(set().union(*recipes))}
    return {name: values for name, values in rows.items() if len(set(values)) > 1}


def default_pair(versions: Sequence[Version]) -> list[int]:
    """The champion and the challenger, or the newest other version where one is missing."""
    named = [v.number for alias in (CHAMPION, CHALLENGER) for v in versions if alias in v.aliases]
    return list(dict.fromkeys([*named, *(version.number for version in versions)]))[:2]
