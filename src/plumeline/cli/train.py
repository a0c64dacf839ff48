"""`plumeline train`."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from plumeline.cli import output
from plumeline.cli.arguments import Data, Model, Negatives, SmokeClass


def train(
    model: Model,
    data: Data,
    preset: Annotated[str, Option(help="fast, accurate or paper.")] = "fast",
    epochs: Annotated[int | None, Option(help="The preset's by default.")] = None,
    minutes: Annotated[float | None, Option(help="A time budget. The schedule shortens to fit it.")] = None,
    image_size: Annotated[int | None, Option(help="The input's long side, a multiple of 32.")] = None,
    batch_size: int | None = None,
    seed: int | None = None,
    parent: Annotated[str | None, Option("--from", metavar="REF", help="Fine-tune this version.")] = None,
    teacher: Annotated[
        str | None,
        Option(metavar="[MODEL/]REF", help="A version that labels the pictures which lack labels."),
    ] = None,
    unlabelled: Annotated[Path | None, Option(help="A folder of pictures for the teacher to label.")] = None,
    negatives: Negatives = None,
    smoke_class: SmokeClass = None,
    smoke: Annotated[Path | None, Option(help="RGBA smoke pictures to composite while training.")] = None,
    param: Annotated[
        list[str] | None,
        Option("--param", "-P", metavar="NAME=VALUE", help="Any other parameter, such as eca=false."),
    ] = None,
) -> None:
    """Run the model's MLflow Project and register a version. Run it again to resume."""
    from plumeline.core.errors import InvalidDataset, InvalidRequest
    from plumeline.core.settings import load_settings
    from plumeline.models.catalog import model_named

    model_named(model)
    if malformed := [pair for pair in param or [] if "=" not in pair]:
        raise InvalidRequest(f"Write -P {malformed[0]}=VALUE.")
    places = {"data": data, "negatives": negatives, "smoke": smoke, "unlabelled": unlabelled}
    paths = {name: path for name, path in places.items() if path}
    if missing := [path for path in paths.values() if not path.exists()]:
        raise InvalidDataset(f"{missing[0]} does not exist. Check the path.")
    given = {
        "preset": preset, "epochs": epochs, "minutes": minutes, "image_size": image_size,
        "batch_size": batch_size, "seed": seed, "from": parent, "smoke_class": smoke_class,
        "teacher": teacher,
    } | {name: path.resolve() for name, path in paths.items()}  # fmt: skip
    parameters = {name: str(value) for name, value in given.items() if value is not None}
    parameters |= {name: value for name, _, value in (pair.partition("=") for pair in param or [])}

    from plumeline.lifecycle.launch import launch_training

    if not launch_training(load_settings(), model, parameters):
        raise Exit(output.FAILED)
