"""Scoring and comparing registered versions on labelled data."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from plumeline.core.errors import InvalidRequest
from plumeline.core.settings import Settings
from plumeline.datasets.checks import require_usable
from plumeline.datasets.loading import Source, load_dataset, load_pictures
from plumeline.datasets.overlap import read_traces
from plumeline.datasets.sample import Dataset, Sample
from plumeline.datasets.splitting import samples_for_test, split_for_training
from plumeline.evaluation import scoring
from plumeline.evaluation.cache import Tracker, cached_predictions
from plumeline.evaluation.comparison import Comparison, compare
from plumeline.evaluation.report import write_report
from plumeline.evaluation.results import Evaluation
from plumeline.lifecycle.predictors import loaded
from plumeline.models.catalog import task_of
from plumeline.registry.runs import Run
from plumeline.registry.versions import Registry
from plumeline.schema.metric_names import MAIN_METRIC
from plumeline.schema.spec import DatasetRecord


@dataclass(frozen=True)
class TestSet:
    record: DatasetRecord
    samples: Sequence[Sample]
    remarks: Sequence[str] = ()
    """What was read, and what was left out."""

    @classmethod
    def read(cls, model: str, source: Source, split: str, all_negatives: bool = False) -> Self:
        """Of negatives without a val folder, the val split takes a fifth as training does, or else all."""
        if split not in ("auto", "all", "train", "val", "test"):
            raise InvalidRequest(f"There is no split {split!r}. Use auto, train, val, test or all.")
        dataset = load_dataset(
            source, task_of(model), only={"auto": "val", "val": "val", "test": "test"}.get(split)
        )
        if split == "auto":
            held_out = (name for name in ("val", "test") if any(s.has_smoke for s in dataset.splits[name]))
            split = next(held_out, "val" if dataset.splits["val"] else "all")
        extra = dataset.negatives
        negatives = {sample.path for samples in extra.values() for sample in samples}
        if all_negatives and split == "val" and extra and not extra["val"]:
            extra["val"], extra["train"] = extra["train"], []
        if split in ("train", "val"):
            split_for_training(dataset)
        parts = {"test": samples_for_test(dataset), "all": dataset.samples}
        samples = parts[split] if split in parts else dataset.splits["val" if split == "val" else "train"]
        require_usable(dataset, samples, task_of(model), f"the {split} split")
        clear = sum(not sample.has_smoke for sample in samples)
        remarks = [f"{len(samples)} images, {clear} of them smoke-free (split: {split})."]
        if (taken := sum(sample.path in negatives for sample in samples)) < len(negatives):
            remarks.append(f"{taken} of the {len(negatives)} negatives are in this split.")
        return cls._of(dataset, samples, remarks)

    @classmethod
    def smoke_free(cls, folder: Path) -> Self:
        """Every photo in the folder, to measure false alarms alone."""
        dataset = load_pictures(folder)
        require_usable(dataset, dataset.samples, None, str(folder))
        remark = f"{len(dataset.samples)} images without labels, which all count as smoke-free."
        return cls._of(dataset, dataset.samples, [remark])

    @classmethod
    def _of(cls, dataset: Dataset, samples: Sequence[Sample], remarks: Sequence[str]) -> Self:
        remarks = [*remarks, *dataset.notes]
        if problems := dataset.problems:
            remarks.append(f"{len(problems)} problems, whose images are left out. The first: {problems[0]}")
        return cls(dataset.record(samples), samples, remarks)


def log_evaluation(registry: Registry, run: Run, model: str, version: int, evaluation: Evaluation) -> None:
    """Make the evaluation in this run count for the gate, and show in the list of versions."""
    run.mark_evaluation(registry.state(model), version, evaluation.dataset)
    if (score := evaluation.metrics.get(MAIN_METRIC[evaluation.task])) is not None:
        registry.note_score(model, version, evaluation.dataset.fingerprint, score)


class Evaluator:
    def __init__(
        self, settings: Settings, registry: Registry, model: str, tests: TestSet, track: Tracker = iter
    ) -> None:
        self._registry = registry
        self._model = model
        self._tests = tests
        self._track = track
        self._cache = settings.home / "predictions"

    def evaluate(self, version: int) -> tuple[Evaluation, Run]:
        """Score the exported artefact at its own threshold, and record the result in a run."""
        samples, record = self._tests.samples, self._tests.record
        with (
            loaded(self._registry, self._model, version) as (predictor, files),
            tempfile.TemporaryDirectory() as scratch,
        ):
            spec, report = predictor.spec, Path(scratch)
            replies = cached_predictions(self._cache, predictor, samples, self._track)
            images, point = scoring.score(
                spec.task, samples, replies, predictor.threshold, trained_on=read_traces(files)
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
                log_evaluation(self._registry, run, self._model, version, evaluation)
        return evaluation, run

    def compare(self, first: int, second: int, other: Self) -> tuple[Comparison, Run]:
        """`other` has the same data, and the model of the second version."""
        evaluations = self.evaluate(first)[0], other.evaluate(second)[0]
        second_model = None if other._model == self._model else other._model
        comparison = compare(self._model, (first, second), *evaluations, second_model)
        with Run.started(self._registry, self._model, "compare {} and {}".format(*comparison.names)) as run:
            run.log_dataset(self._tests.record, "evaluation")
            run.log_metrics(
                [{f"{name}_difference": d.difference for name, d in comparison.differences.items()}]
            )
            run.log_text(comparison.model_dump_json(indent=1), "comparison.json")
        return comparison, run
