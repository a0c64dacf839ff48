"""The starters' networks in INT8 against fp32: speed on a 16:9 frame, and accuracy on a validation split."""

from collections.abc import Iterator

from benchmarks.bench import SIZES, Bench
from benchmarks.timing import Row, latencies
from plumeline.datasets.loading import Source, load_dataset
from plumeline.datasets.splitting import split_for_training
from plumeline.evaluation import scoring
from plumeline.inference.engine import open_engine
from plumeline.inference.predictor import Predictor
from plumeline.models.catalog import MODELS
from plumeline.schema.metric_names import MAIN_METRIC
from plumeline.schema.spec import Spec
from plumeline.training.quantise import quantise_graph


def _row(bench: Bench, model: str) -> Row:
    bench.stack.registry.download(model, 1, folder := bench.folder / f"int8-{model}")
    spec = Spec.read(folder)
    dataset = load_dataset(Source(bench.labelled(spec.task)), spec.task)
    split_for_training(dataset)
    quantise_graph(folder, spec, dataset.splits["train"])
    val, metric, accuracy, calls = dataset.splits["val"], MAIN_METRIC[spec.task], {}, {}
    for precision in ("fp32", "int8"):
        predictor = Predictor(spec, open_engine(folder, spec, None, precision))
        _, point = scoring.score(spec.task, val, scoring.predict_all(predictor, val), false_alarms=0.03)
        accuracy[precision] = point.metrics[metric]
        frame = predictor.prepare(bench.photos(SIZES["1080p"])[0], tile=0)
        calls[precision] = lambda _, predictor=predictor, frame=frame: predictor.run([frame])
    ms = latencies(calls, [b""], turns=5)
    return Row(
        f"The starter {model} in INT8, against fp32",
        "1.6x on VNNI, within one point",
        f"{ms['fp32'] / ms['int8']:.1f}x; {metric} {accuracy['fp32']:.3f} → {accuracy['int8']:.3f}",
    )


def rows(bench: Bench) -> Iterator[Row]:
    return (_row(bench, model) for model in MODELS)
