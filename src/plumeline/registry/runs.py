"""MLflow runs: of training, of evaluations and of comparisons."""

import json
import os
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, Self

import mlflow
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param
from mlflow.exceptions import ExecutionException

from plumeline.core.assets import asset
from plumeline.core.errors import NotFound, PlumelineError
from plumeline.registry.artifacts import ArtifactFolder
from plumeline.registry.connection import Connection, all_pages
from plumeline.schema.aliases import ModelState
from plumeline.schema.spec import DatasetRecord

_EVALUATED = "plumeline.evaluated"
_DATASET = "plumeline.dataset"
_DATASET_RECORD = "plumeline.dataset_record"
_RECIPE = "recipe."
"""MLflow has already logged a project's arguments, as text, under their bare names."""


def version_key(state: ModelState, version: int) -> str:
    """Unlike its number, this is not used again after a model is deleted."""
    return f"{state.name}/{state.generation}/{version}"


@dataclass(frozen=True)
class Run:
    connection: Connection
    id: str

    @classmethod
    @contextmanager
    def started(
        cls, connection: Connection, model: str, name: str, adopt: str | None = None
    ) -> Iterator[Self]:
        """A new run in the model's experiment, or the one that `mlflow run` made."""
        with connection.talking() as client:
            run = cls(
                connection,
                adopt or client.create_run(connection.experiment(model), run_name=name).info.run_id,
            )
        status = "FAILED"
        try:
            yield run
            status = "FINISHED"
        finally:
            run.end(status)

    def end(self, status: str) -> None:
        with suppress(PlumelineError), self.connection.talking() as client:
            client.set_terminated(self.id, status)

    def end_if_running(self) -> None:
        with suppress(PlumelineError), self.connection.talking() as client:
            if client.get_run(self.id).info.status == "RUNNING":
                self.end("KILLED")

    def log_recipe(self, values: Mapping[str, Any]) -> None:
        with self.connection.talking() as client:
            client.log_batch(
                self.id, params=[Param(_RECIPE + key, str(value)) for key, value in values.items()]
            )

    def log_metrics(self, rows: Sequence[Mapping[str, float | None]], first_step: int = 0) -> None:
        now = int(time.time() * 1000)
        metrics = [
            Metric(name, value, now, step)
            for step, row in enumerate(rows, first_step)
            for name, value in row.items()
            if value is not None
        ]
        with self.connection.talking() as client:
            client.log_batch(self.id, metrics=metrics)

    def log_folder(self, folder: Path, name: str) -> None:
        with self.connection.talking() as client:
            client.log_artifacts(self.id, str(folder), name)

    def log_text(self, text: str, name: str) -> None:
        with self.connection.talking() as client:
            client.log_text(self.id, text, name)

    def log_dataset(self, dataset: DatasetRecord, context: str) -> None:
        """As an input of the run. Its digest is its fingerprint, and its place on disk is not told."""
        profile = json.dumps({"num_rows": dataset.images})
        entity = Dataset(dataset.name or "data", dataset.fingerprint, "code", '{"tags": {}}', profile=profile)
        with self.connection.talking() as client:
            client.log_inputs(self.id, [DatasetInput(entity, [InputTag("mlflow.data.context", context)])])

    def mark_evaluation(self, state: ModelState, version: int, dataset: DatasetRecord) -> None:
        """Make this run's `evaluation` folder findable by version."""
        self.log_dataset(dataset, "evaluation")
        with self.connection.talking() as client:
            client.set_tag(self.id, _DATASET, dataset.fingerprint)
            client.set_tag(self.id, _DATASET_RECORD, dataset.model_dump_json())
            client.set_tag(self.id, _EVALUATED, version_key(state, version))

    def recipe(self) -> dict[str, str]:
        """Empty if the run has been removed, which its version outlives."""
        with suppress(NotFound), self.connection.talking() as client:
            params = client.get_run(self.id).data.params
            return {k.removeprefix(_RECIPE): value for k, value in params.items() if k.startswith(_RECIPE)}
        return {}

    def curve(self, metric: str) -> dict[int, float]:
        with suppress(NotFound), self.connection.talking() as client:
            return {point.step: point.value for point in client.get_metric_history(self.id, metric)}
        return {}

    def read(self, name: str) -> bytes | None:
        """An artifact's bytes, if the run has it."""
        path = PurePosixPath(name)
        with suppress(NotFound), tempfile.TemporaryDirectory() as scratch:
            with self.connection.talking() as client:
                uri = "/".join([client.get_run(self.id).info.artifact_uri, *path.parent.parts])
            return ArtifactFolder(self.connection, uri).fetch(path.name, Path(scratch)).read_bytes()
        return None

    def link(self, ui: str = "") -> str:
        return f"{(ui or self.connection.address).rstrip('/')}/#/runs/{self.id}"


@dataclass(frozen=True)
class EvaluationRun:
    run: Run
    dataset: DatasetRecord


def _dataset_of(run: mlflow.entities.Run) -> DatasetRecord:
    tags = run.data.tags
    if _DATASET_RECORD in tags:
        return DatasetRecord.model_validate_json(tags[_DATASET_RECORD])
    name = run.info.run_name.partition(" on ")[2]  # all that 0.1.0 recorded
    return DatasetRecord(name=name, fingerprint=tags[_DATASET], images=0)


def runs_tagged(connection: Connection, tag: str, value: str) -> list[mlflow.entities.Run]:
    """Of any experiment, the newest first."""
    with connection.talking() as client:
        experiments = [experiment.experiment_id for experiment in all_pages(client.search_experiments)]
        return all_pages(client.search_runs, experiments, f"tags.`{tag}` = '{value}'")


def evaluation_runs(connection: Connection, state: ModelState, version: int) -> dict[str, EvaluationRun]:
    """A version's latest evaluation on each dataset, by fingerprint, the newest first."""
    found: dict[str, EvaluationRun] = {}
    for run in runs_tagged(connection, _EVALUATED, version_key(state, version)):
        dataset = _dataset_of(run)
        found.setdefault(dataset.fingerprint, EvaluationRun(Run(connection, run.info.run_id), dataset))
    return found


def run_project(connection: Connection, model: str, parameters: Mapping[str, str]) -> bool:
    """Run the model's MLflow Project in this environment, and tell whether it succeeded."""
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', '')}"
    experiment = connection.experiment(model)
    with connection.talking(), suppress(ExecutionException):  # the project has printed why
        project = str(asset("mlflow_projects") / model)
        mlflow.projects.run(
            project, parameters=dict(parameters), experiment_id=experiment, env_manager="local"
        )
        return True
    return False
