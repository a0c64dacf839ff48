"""`plumeline import`: someone else's ONNX detector as a version."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import onnx

from plumeline.core.errors import InvalidDataset
from plumeline.datasets.classes import parse_asked, smoke_among
from plumeline.datasets.overlap import write_traces
from plumeline.datasets.synthetic import example
from plumeline.evaluation import scoring
from plumeline.evaluation.cache import Tracker
from plumeline.evaluation.report import write_report
from plumeline.evaluation.results import Evaluation
from plumeline.inference.predictor import Predictor
from plumeline.lifecycle.evaluate import TestSet, log_evaluation
from plumeline.lifecycle.foreign.adapting import adapted, layout_of
from plumeline.lifecycle.foreign.reading import ForeignGraph
from plumeline.media import images
from plumeline.models.imported import ImportedArchitecture
from plumeline.registry.history import introduce
from plumeline.registry.runs import Run
from plumeline.registry.versions import Registry
from plumeline.schema.spec import GRAPH, RESULTS, OperatingPoint, Spec

_USUAL_THRESHOLD = 0.25
"""What the programs that export these graphs predict with."""
_FALSE_ALARMS = 0.03
"""As in training's default recipe."""


@dataclass(frozen=True)
class Detector:
    """A foreign graph that has passed every check."""

    file_name: str
    graph: ForeignGraph
    architecture: ImportedArchitecture

    def write(self, model: str, folder: Path) -> Spec:
        found = self.architecture
        onnx.save(adapted(self.graph, found.layout, found.smoke_classes), folder / GRAPH)
        write_traces(folder, [])  # what it was trained on is unknown
        spec = Spec(
            model=model,
            architecture=found,
            image_size=max(found.input_size),
            precisions={"fp32": OperatingPoint(threshold=_USUAL_THRESHOLD)},
            notice=self.graph.terms,
        )
        return spec.seal(folder)


@dataclass(frozen=True)
class Imported:
    number: int
    spec: Spec
    evaluation: Evaluation | None


def _smoke_classes(classes: list[str], asked: list[str], with_data: bool) -> list[str]:
    """A dataset may number the same classes in another order, so a number never stands for both."""
    if with_data:
        try:
            return smoke_among(classes, asked, [], [])
        except InvalidDataset as error:
            raise InvalidDataset(
                f"In the graph: {error} With --data, list the graph's class by name, and then the "
                "dataset's if that differs. A number is the dataset's."
            ) from None
    numbered, missing = [(str(number), name) for number, name in enumerate(classes)], list[str]()
    found = smoke_among(classes, asked, numbered, missing)
    if missing:
        raise InvalidDataset(f"{missing[0]} The classes are: {', '.join(classes)}.")
    return found


def read_detector(file: Path, smoke_class: str | None, with_data: bool = False) -> Detector:
    graph = ForeignGraph.read(file)
    architecture = ImportedArchitecture(
        layout=layout_of(graph),
        input_size=graph.input_size,
        stride=graph.stride,
        smoke_classes=tuple(_smoke_classes(graph.classes, parse_asked(smoke_class), with_data)),
    )
    return Detector(file.name, graph, architecture)


def _calibrate(predictor: Predictor, tests: TestSet, track: Tracker, report: Path) -> Evaluation:
    """Choose its threshold as training does, and put that in its spec."""
    raw = scoring.predict_all(predictor, track(tests.samples))
    replies, results, point = scoring.calibrate("boxes", tests.samples, raw, _FALSE_ALARMS, [])
    predictor.spec.precisions = {"fp32": point}
    predictor.spec.validated_on = tests.record
    point.metrics["latency_ms"] = scoring.latency_ms(predictor, tests.samples)
    evaluation = Evaluation(
        task="boxes",
        dataset=tests.record,
        precision="fp32",
        threshold=point.threshold,
        metrics=point.metrics,
        images=results,
    )
    write_report(report, evaluation, tests.samples, replies)
    return evaluation


def _latency_ms(predictor: Predictor) -> float:
    """On a made-up picture, since the gate asks for it even where there is no data."""
    picture = images.encode(example((640, 480)), ".jpg")
    return round(1000 * min(predictor.predict(picture).time for _ in range(3)), 2)


def register_detector(
    registry: Registry, model: str, detector: Detector, tests: TestSet | None, track: Tracker
) -> Imported:
    with tempfile.TemporaryDirectory() as scratch:
        folder, report = Path(scratch, "version"), Path(scratch, "report")
        folder.mkdir()
        detector.write(model, folder)
        predictor = Predictor.load(folder)
        if evaluation := _calibrate(predictor, tests, track, report) if tests else None:
            (folder / RESULTS).write_text(evaluation.model_dump_json())
        else:
            predictor.point.metrics = {"latency_ms": _latency_ms(predictor)}
        spec = predictor.spec.seal(folder)
        with Run.started(registry, model, f"import {detector.file_name}") as run:
            run.log_recipe({"file": detector.file_name} | detector.architecture.model_dump())
            run.log_metrics([spec.preferred.metrics])
            description = f"Imported from {detector.file_name}. {spec.notice}".strip()
            number = registry.register(model, folder, run.id, description)
            if evaluation:
                run.log_folder(report, "evaluation")
                log_evaluation(registry, run, model, number, evaluation)
            introduce(registry, model, number)
    return Imported(number, spec, evaluation)
