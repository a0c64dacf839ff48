"""`plumeline import` and `plumeline export`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from plumeline.cli import output
from plumeline.cli.arguments import Json, Model, Negatives, Ref, SmokeClass, Split
from plumeline.cli.evaluate import open_registry, read_tests


def import_(
    name: Annotated[str, Argument(metavar="NAME", help="The model that it becomes a version of.")],
    file: Annotated[Path, Argument(metavar="FILE.onnx", help="A YOLO detector, as Ultralytics exports it.")],
    data: Annotated[Path | None, Option(help="Labelled data, to score it and choose its threshold.")] = None,
    negatives: Negatives = None,
    smoke_class: SmokeClass = None,
    split: Split = "auto",
    as_json: Json = False,
) -> None:
    """Register someone else's detector, to serve it and to compare with it."""
    from plumeline.cli.trained import summarise
    from plumeline.core.errors import InvalidRequest
    from plumeline.lifecycle.importing import read_detector, register_detector

    if not data and (negatives or split != "auto"):
        raise InvalidRequest("--negatives and --split describe a dataset, so they need --data.")
    registry = open_registry()
    registry.require_importable(name)
    detector = read_detector(file, smoke_class, with_data=data is not None)
    tests = read_tests(name, data, negatives, smoke_class, split) if data else None
    with output.tracking("Predicting") as track:
        imported = register_detector(registry, name, detector, tests, track)
    found = detector.architecture
    if as_json:
        facts = {"model": name, "version": imported.number} | found.model_dump()
        output.show_json(facts | imported.spec.preferred.model_dump() | {"terms": imported.spec.notice})
        return
    width, height = found.input_size
    output.say(f"Layout {found.layout}, input {width}×{height}. Smoke is: {', '.join(found.smoke_classes)}.")
    if imported.spec.notice:
        output.say(imported.spec.notice)
    summarise(imported.number, imported.spec, imported.evaluation)


def export(
    model: Model,
    ref: Ref,
    form: Annotated[
        Literal["onnx", "mar"] | None,
        Option(
            "--format", help="An ONNX graph, or an archive for TorchServe. As --output ends, or else onnx."
        ),
    ] = None,
    target: Annotated[
        Path | None, Option("--output", metavar="PATH", help="A new file, or a folder. MODEL-N.FORMAT here.")
    ] = None,
) -> None:
    """Write a version as one file, for use elsewhere."""
    from plumeline.inference import portable
    from plumeline.lifecycle import exporting

    form = exporting.format_for(target, form)
    registry = open_registry()
    version = registry.resolve(model, ref)
    if target is None or target.is_dir() or not target.suffix:
        target = (target or Path()) / f"{model}-{version}.{form}"
    spec = exporting.export(registry, model, version, form, target)
    output.say(f"Wrote {target}.")
    if form == "mar":
        output.say(f"Beside TorchServe it needs: pip install {' '.join(portable.requirements())}")
    if spec.notice:
        output.say(f"Its terms: {spec.notice}")
