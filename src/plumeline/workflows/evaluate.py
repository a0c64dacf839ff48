"""Scoring and comparing registered versions on labelled data."""

import json
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from plumeline.core.catalog import task_of
from plumeline.core.errors import InvalidRequest
from plumeline.core.settings import Settings
from plumeline.core.spec import TRAINING_IMAGES
from plumeline.datasets.checks import require_labels
from plumeline.datasets.loading import Source, load_dataset
from plumeline.datasets.sample import Dataset, Sample
from plumeline.datasets.splitting import samples_for_test, split_for_training
from plumeline.evaluation import scoring
from plumeline.evaluation.cache import Tracker, cached_predictions
from plumeline.evaluation.comparison import Comparison, compare
from plumeline.evaluation.report import write_report
from plumeline.evaluation.results import Evaluation
from plumeline.inference.engine import cuda_device
from plumeline.inference.predictor import Predictor
from plumeline.registry.runs import Run
from plumeline.registry.versions import Registry


@dataclass(frozen=True)
class TestSet:
    dataset: Dataset
    split: str
    samples: Sequence[Sample]

    @classmethod
    def read(cls, model: str, source: Source, split: str) -> Self:
        if split not in ("auto", "all", "train", "val", "test"):
            raise InvalidRequest(f"There is no split {split!r}. Use auto, train, val, test or all.")
        dataset = load_dataset(
            source, task_of(model), only={"auto": "val", "val": "val", "test": "test"}.get(split)
        )
        if split == "auto":
            held_out = (name for name in ("val", "test") if any(s.has_smoke for s in dataset.splits[name]))
            split = next(held_out, "all")
        if split in ("train", "val"):
            split_for_training(dataset)
        parts = {"test": samples_for_test(dataset), "all": dataset.samples}
        samples = parts[split] if split in parts else dataset.splits["val" if split == "val" else "train"]
        require_labels(dataset, samples, task_of(model), f"the {split} split")
        return cls(dataset, split, samples)

    def remarks(self) -> list[str]:
        clear = sum(not sample.has_smoke for sample in self.samples)
        lines = [
            f"Scoring {len(self.samples)} images, {clear} of them smoke-free (split: {self.split}).",
            *self.dataset.notes,
        ]
        if problems := self.dataset.problems:
            lines.append(f"{len(problems)} problems, whose images are left out. The first: {problems[0]}")
        return lines


class Evaluator:
    def __init__(
        self, settings: Settings, registry: Registry, model: str, tests: TestSet, track: Tracker = iter
    ) -> None:
        self._registry, self._model, self._tests, self._track = registry, model, tests, track
        self._cache = settings.home / "predictions"

    def evaluate(self, version: int) -> tuple[Evaluation, Run]:
        """Score the exported artefact at its own threshold, and record the result in a run."""
        samples, record = self._tests.samples, self._tests.dataset.record(self._tests.samples)
        with tempfile.TemporaryDirectory() as scratch:
            files, report = Path(scratch, "version"), Path(scratch, "report")
            spec = self._registry.download(self._model, version, files)
            predictor = Predictor.load(files, version, cuda_device())
            replies = cached_predictions(self._cache, predictor, samples, self._track)
            trained_on = json.loads((files / TRAINING_IMAGES).read_bytes())
            images, point = scoring.score(
                spec.task, samples, replies, predictor.threshold, trained_on=trained_on
            )
            evaluation = Evaluation(
                task=spec.task,
                dataset=record,
                precision=predictor.engine.precision,
                threshold=point.threshold,
                metrics=point.metrics | {"latency_ms": scoring.latency_ms(predictor, samples)},
                images=images,
            )
            write_report(report, evaluation, samples, replies)
            with Run.started(self._registry, self._model, f"evaluate {version} on {record.name}") as run:
                run.log_metrics([evaluation.metrics])
                run.log_folder(report, "evaluation")
                run.mark_evaluation(self._registry.state(self._model), version, record.fingerprint)
        return evaluation, run

    def compare(self, first: int, second: int) -> tuple[Comparison, Run]:
        comparison = compare(self._model, (first, second), self.evaluate(first)[0], self.evaluate(second)[0])
        with Run.started(self._registry, self._model, f"compare {first} and {second}") as run:
            run.log_metrics(
                [{f"{name}_difference": d.difference for name, d in comparison.differences.items()}]
            )
            run.log_text(comparison.model_dump_json(indent=1), "comparison.json")
        return comparison, run
