"""MLflow runs: of training, of evaluations and of comparisons."""

import os
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import mlflow
from mlflow.entities import Metric, Param
from mlflow.exceptions import ExecutionException

from plumeline.core.assets import asset
from plumeline.core.catalog import ModelState
from plumeline.core.errors import PlumelineError
from plumeline.registry.connection import Connection

_EVALUATED = "plumeline.evaluated"
_DATASET = "plumeline.dataset"
_RECIPE = "recipe."
"""MLflow has already logged a project's arguments, as text, under their bare names."""


@dataclass(frozen=True)
class Run:
    connection: Connection
    id: str
    name: str = ""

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

    def mark_evaluation(self, state: ModelState, version: int, fingerprint: str) -> None:
        """Make this run's `evaluation` folder findable by version."""
        with self.connection.talking() as client:
            client.set_tag(self.id, _DATASET, fingerprint)
            client.set_tag(self.id, _EVALUATED, f"{state.name}/{state.generation}/{version}")

    def recipe(self) -> dict[str, str]:
        with self.connection.talking() as client:
            params = client.get_run(self.id).data.params
        return {key.removeprefix(_RECIPE): value for key, value in params.items() if key.startswith(_RECIPE)}

    def curve(self, metric: str) -> dict[int, float]:
        with self.connection.talking() as client:
            return {point.step: point.value for point in client.get_metric_history(self.id, metric)}

    def read(self, name: str) -> bytes | None:
        """An artifact's bytes, if the run has it."""
        with tempfile.TemporaryDirectory() as scratch, self.connection.talking() as client:
            if name not in {file.path for file in client.list_artifacts(self.id, name.rpartition("/")[0])}:
                return None
            return Path(client.download_artifacts(self.id, name, scratch)).read_bytes()

    def link(self, ui: str = "") -> str:
        return f"{(ui or self.connection.address).rstrip('/')}/#/runs/{self.id}"


def evaluation_runs(connection: Connection, state: ModelState, version: int) -> dict[str, Run]:
    """A version's latest evaluation on each dataset, by fingerprint, the newest first."""
    with connection.talking() as client:
        experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    found: dict[str, Run] = {}
    for run in connection.find_runs(experiments, _EVALUATED, f"{state.name}/{state.generation}/{version}"):
        found.setdefault(run.data.tags[_DATASET], Run(connection, run.info.run_id, run.info.run_name))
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
