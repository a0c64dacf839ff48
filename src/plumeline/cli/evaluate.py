"""`plumeline evaluate` and `plumeline compare`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from plumeline.cli import output
from plumeline.cli.arguments import Data, Json, Model, Negatives, Ref, SmokeClass, Split

if TYPE_CHECKING:
    from plumeline.lifecycle.evaluate import Evaluator, TestSet
    from plumeline.registry.versions import Registry

_NAMED_IMAGES = 10


def open_registry() -> "Registry":
    from plumeline.core.settings import load_settings
    from plumeline.registry.versions import Registry

    return Registry(load_settings().tracking_uri)


def read_tests(
    model: str,
    data: Path,
    negatives: Path | None,
    smoke_class: str | None,
    split: str,
    all_negatives: bool = False,
) -> "TestSet":
    from plumeline.datasets.loading import Source
    from plumeline.lifecycle.evaluate import TestSet

    tests = TestSet.read(model, Source(data, negatives, smoke_class), split, all_negatives)
    output.warn("\n".join(tests.remarks))
    return tests


@contextmanager
def evaluator_on(registry: "Registry", model: str, tests: "TestSet") -> Iterator["Evaluator"]:
    from plumeline.core.settings import load_settings
    from plumeline.lifecycle.evaluate import Evaluator

    with output.tracking("Predicting") as track:
        yield Evaluator(load_settings(), registry, model, tests, track)


def evaluate(
    model: Model,
    ref: Ref,
    data: Data,
    negatives: Negatives = None,
    smoke_class: SmokeClass = None,
    split: Split = "auto",
    as_json: Json = False,
) -> None:
    """Score a version on labelled data, and record the result in MLflow."""
    from plumeline.evaluation.comparison import overlap_warnings

    registry = open_registry()
    version = registry.resolve(model, ref)
    with evaluator_on(registry, model, read_tests(model, data, negatives, smoke_class, split)) as evaluator:
        evaluation, run = evaluator.evaluate(version)
    for warning in overlap_warnings(version, evaluation.seen, evaluation.same_view, len(evaluation.images)):
        output.warn(warning)
    if as_json:
        facts = {"model": model, "version": version, "run_id": run.id, "trained_on": evaluation.seen}
        output.show_json(facts | evaluation.model_dump(exclude={"images"}))
        return
    output.metrics_table(evaluation.metrics)
    output.say(
        f"{model} version {version} in {evaluation.precision}, at threshold {evaluation.threshold:.3f}."
    )
    output.say(f"Curves, galleries and per-image results: {run.link()}")


def compare(
    model: Model,
    first: Ref,
    second: Ref,
    data: Data,
    negatives: Negatives = None,
    smoke_class: SmokeClass = None,
    split: Split = "auto",
    as_json: Json = False,
) -> None:
    """Score two versions on the same data, with an interval for each difference."""
    registry = open_registry()
    a, b = registry.resolve(model, first), registry.resolve(model, second)
    with evaluator_on(registry, model, read_tests(model, data, negatives, smoke_class, split)) as evaluator:
        comparison, run = evaluator.compare(a, b)
    for warning in comparison.warnings():
        output.warn(warning)
    if as_json:
        output.show_json(comparison.model_dump() | {"run_id": run.id})
        return
    columns = comparison.columns()
    output.table(list(columns), zip(*columns.values(), strict=True))
    for right, wrong, names in ((b, a, comparison.fixed), (a, b, comparison.broken)):
        output.say(f"Right in version {right} and wrong in version {wrong}: {len(names)} images")
        for name in names[:_NAMED_IMAGES]:
            output.say(f"  {name}")
    output.say(f"The whole report: {run.link()}")
