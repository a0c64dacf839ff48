"""From a trained network to a sealed version folder, measured at each precision that may be served."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from plumeline.core.errors import BrokenVersion
from plumeline.datasets.overlap import Trace, merged, write_traces
from plumeline.datasets.sample import Dataset, Sample
from plumeline.evaluation import scoring
from plumeline.evaluation.report import write_report
from plumeline.evaluation.results import Evaluation
from plumeline.inference.engine import cuda_device, open_engine, runnable_precisions
from plumeline.inference.predictor import Predictor
from plumeline.networks.base import Network
from plumeline.networks.weights import save_weights
from plumeline.schema.metric_names import MAIN_METRIC
from plumeline.schema.spec import INT8_GRAPH, INT8_WEIGHTS, RESULTS, WEIGHTS, Precision, Spec
from plumeline.training.export import check_graph, export_graph
from plumeline.training.recipe import Recipe

_ALLOWED_LOSS = 0.01


@dataclass(frozen=True)
class Package:
    spec: Spec
    evaluation: Evaluation
    figures: dict[str, float | None]
    """For the run: the export's error, and each precision's main metric and speed, served or not."""


def _network_ms(predictors: dict[Precision, Predictor], sample: Sample) -> dict[Precision, float]:
    """Each engine's best time, taken in turns so that a busy machine treats them alike."""
    prepared = predictors["fp32"].prepare(sample.path.read_bytes())
    best: dict[Precision, float] = dict.fromkeys(predictors, float("inf"))
    for _ in range(12):
        for precision, predictor in predictors.items():
            started = time.perf_counter()
            predictor.run([prepared])
            best[precision] = min(best[precision], 1000 * (time.perf_counter() - started))
    return best


def package(
    network: Network,
    spec: Spec,
    recipe: Recipe,
    dataset: Dataset,
    inherited: Sequence[Trace],
    folder: Path,
    report: Path,
) -> Package:
    """`inherited` tells what the starting weights were trained on."""
    train, val = dataset.splits["train"], dataset.splits["val"]
    seen = merged(inherited, train)
    save_weights(network, folder / WEIGHTS)
    export_graph(folder, spec)
    figures: dict[str, float | None] = {"export_error": check_graph(folder, spec)}
    devices: dict[Precision, str | None] = {
        p: None for p in runnable_precisions(None) if p != "int8" or recipe.int8
    }
    if "int8" in devices:
        logging.getLogger("torch.utils.cpp_extension").setLevel(logging.ERROR)  # NNCF has it look for CUDA
        from plumeline.training.quantise import quantise_graph  # NNCF takes seconds to import

        quantise_graph(folder, spec, train)
    if gpu := cuda_device():
        devices["fp16"] = gpu

    predictors = {p: Predictor(spec, open_engine(folder, spec, device, p)) for p, device in devices.items()}
    replies, images, points = {}, {}, {}
    for precision in devices:
        try:
            raw = scoring.predict_all(predictors[precision], val)
        except BrokenVersion:  # it overflowed
            if precision == "fp32":
                raise
            del predictors[precision]
            continue
        replies[precision], images[precision], points[precision] = scoring.calibrate(
            spec.task, val, raw, recipe.false_alarms, seen
        )
    main = {p: points[p].metrics[MAIN_METRIC[spec.task]] or 0 for p in predictors}
    speed = _network_ms(predictors, val[0])
    for precision in predictors:
        figures |= {
            f"{precision}_{MAIN_METRIC[spec.task]}": main[precision],
            f"{precision}_network_ms": speed[precision],
        }
    worthwhile = [
        p for p in predictors if speed[p] < 0.95 * speed["fp32"] and main[p] >= main["fp32"] - _ALLOWED_LOSS
    ]
    served: list[Precision] = [*sorted(worthwhile, key=lambda p: speed[p]), "fp32"]
    if "int8" not in served:
        for name in (INT8_GRAPH, INT8_WEIGHTS):
            (folder / name).unlink(missing_ok=True)

    spec.precisions = {precision: points[precision] for precision in served}
    spec.dropped = tuple(precision for precision in devices if precision not in served)
    spec.trained_on, spec.validated_on = dataset.record(train), dataset.record(val)
    for precision, point in spec.precisions.items():
        point.metrics["latency_ms"] = scoring.latency_ms(predictors[precision], val)
    evaluation = Evaluation(
        task=spec.task,
        dataset=spec.validated_on,
        precision=served[0],
        threshold=spec.preferred.threshold,
        metrics=spec.preferred.metrics,
        images=images[served[0]],
    )
    write_report(report, evaluation, val, replies[served[0]])
    (folder / RESULTS).write_text(evaluation.model_dump_json())
    write_traces(folder, seen)
    return Package(spec.seal(folder), evaluation, figures | evaluation.metrics)
