"""`plumeline evaluate` and `plumeline compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from plumeline.cli import output
from plumeline.cli.arguments import DATA_HELP, AnyRef, Json, Model, Negatives, Ref, SmokeClass, Split

if TYPE_CHECKING:
    from plumeline.lifecycle.evaluate import TestSet
    from plumeline.registry.versions import Registry

Tests = Annotated[Path | None, Option(help=f"{DATA_HELP} Smoke-free photos alone will do.")]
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


def _tests_or_negatives(
    model: str, data: Path | None, negatives: Path | None, smoke_class: str | None, split: str
) -> "TestSet":
    from plumeline.core.errors import InvalidRequest
    from plumeline.datasets.readers.tree import Tree
    from plumeline.lifecycle.evaluate import TestSet

    if data and (negatives or not Tree(data.expanduser().resolve()).is_photos_alone):
        return read_tests(model, data, negatives, smoke_class, split)
    if not (folder := data or negatives):
        raise InvalidRequest("Give labelled pictures as --data, or smoke-free ones as --negatives.")
    if smoke_class or split not in ("auto", "all"):
        raise InvalidRequest("--smoke-class and --split describe a dataset with labels, and this has none.")
    tests = TestSet.smoke_free(folder)
    output.warn("\n".join(tests.remarks))
    return tests


def evaluate(
    model: Model,
    ref: Ref,
    data: Tests = None,
    negatives: Negatives = None,
    smoke_class: SmokeClass = None,
    split: Split = "auto",
    as_json: Json = False,
) -> None:
    """Score a version on labelled data, and record the result in MLflow."""
    from plumeline.core.settings import load_settings
    from plumeline.evaluation.comparison import overlap_warnings
    from plumeline.lifecycle.evaluate import Evaluator

    registry = open_registry()
    version = registry.resolve(model, ref)
    tests = _tests_or_negatives(model, data, negatives, smoke_class, split)
    with output.tracking("Predicting") as track:
        evaluation, run = Evaluator(load_settings(), registry, model, tests, track).evaluate(version)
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
    first: AnyRef,
    second: AnyRef,
    data: Tests = None,
    negatives: Negatives = None,
    smoke_class: SmokeClass = None,
    split: Split = "auto",
    as_json: Json = False,
) -> None:
    """Score two versions on the same data, with an interval for each difference."""
    from plumeline.core.errors import InvalidRequest
    from plumeline.core.settings import load_settings
    from plumeline.lifecycle.evaluate import Evaluator
    from plumeline.models.catalog import task_of

    registry = open_registry()
    first_model, first_version = registry.locate(model, first)
    second_model, second_version = registry.locate(model, second)
    models = first_model, second_model
    if task_of(first_model) != task_of(second_model):
        gives = " and ".join(f"{name} gives {task_of(name)}" for name in models)
        raise InvalidRequest(f"{gives}, whose metrics do not compare. Evaluate each by itself.")
    tests = _tests_or_negatives(first_model, data, negatives, smoke_class, split)
    with output.tracking("Predicting") as track:
        ours, theirs = (Evaluator(load_settings(), registry, name, tests, track) for name in models)
        comparison, run = ours.compare(first_version, second_version, theirs)
    for warning in comparison.warnings():
        output.warn(warning)
    if as_json:
        output.show_json(comparison.model_dump() | {"run_id": run.id})
        return
    columns = comparison.columns()
    output.table(list(columns), zip(*columns.values(), strict=True))
    a, b = comparison.names
    for right, wrong, names in ((b, a, comparison.fixed), (a, b, comparison.broken)):
        output.say(f"Right in version {right} and wrong in version {wrong}: {len(names)} images")
        for name in names[:_NAMED_IMAGES]:
            output.say(f"  {name}")
    output.say(f"The whole report: {run.link()}")
