"""`plumeline data`: check, synth, pin and unpin."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from plumeline.cli import output
from plumeline.cli.arguments import DATA_HELP, Cameras, Json, Model, Negatives, SmokeClass, Split
from plumeline.cli.evaluate import open_registry, read_tests
from plumeline.cli.replay import read_footage

app = Typer(help="Check a dataset, make a synthetic one, or pin one for the gate.", no_args_is_help=True)


@app.command()
def check(
    path: Annotated[Path, Argument(help=DATA_HELP)],
    negatives: Negatives = None,
    smoke_class: SmokeClass = None,
    model: Annotated[str | None, Option(help="Read and check it as this model's training would.")] = None,
    sheet: Annotated[
        Path | None, Option(help="Write a .jpg or .png contact sheet with the labels drawn.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Report counts, object sizes, broken files and leakage. Fails only if training could not go on."""
    from plumeline.core.errors import InvalidRequest
    from plumeline.datasets import checks, preview
    from plumeline.datasets.loading import Source, load_dataset
    from plumeline.datasets.splitting import split_for_training
    from plumeline.media import images
    from plumeline.models.catalog import model_named

    if sheet and sheet.suffix.lower() not in (".jpg", ".jpeg", ".png"):
        raise InvalidRequest("Give --sheet a name that ends in .jpg or .png.")
    task = model_named(model).task if model else None
    dataset = load_dataset(Source(path, negatives, smoke_class), task)
    split_for_training(dataset)
    report = checks.check(dataset, task)
    if sheet:
        if sheet.resolve() in {sample.path for sample in dataset.samples}:
            raise InvalidRequest(f"{sheet} is one of the dataset's images. Give --sheet another name.")
        sheet.parent.mkdir(parents=True, exist_ok=True)
        sheet.write_bytes(images.encode(preview.sample_sheet(dataset.samples), sheet.suffix.lower()))
    if as_json:
        print(report.model_dump_json(indent=2))
    else:
        output.table(
            [
                "Split",
                "Images",
                "With smoke",
                "Smoke-free",
                *(f"{size.title()} plumes" for size in checks.SIZES),
            ],
            (
                (name, c.images, c.with_smoke, c.smoke_free, *c.objects.values())
                for name, c in report.splits.items()
            ),
        )
        output.say("\n".join(report.remarks()))
        models = "dcnfyolo and bepanet" if report.has_masks else "dcnfyolo (bepanet needs masks or polygons)"
        output.say(report.fatal or f"Ready to train {models}. Fingerprint {report.fingerprint}.")
    if report.fatal:
        raise Exit(output.REFUSED)


@app.command()
def synth(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.")],
    count: Annotated[
        int, Option(min=2, help="The default leaves enough validation images for the gate.")
    ] = 1000,
    backgrounds: Annotated[
        Path | None, Option(help="Smoke-free photos. Made-up landscapes by default.")
    ] = None,
    smoke: Annotated[Path | None, Option(help="RGBA smoke pictures. Generated plumes by default.")] = None,
    image_size: Annotated[int, Option(min=32, max=4096, help="The long side.")] = 480,
    seed: Annotated[int, Option(min=0)] = 0,
) -> None:
    """Composite smoke on backgrounds, with exact masks and boxes."""
    from plumeline.datasets.synthetic import write_dataset

    with output.progress_bar() as bar:
        written = write_dataset(folder, count, image_size, seed, backgrounds, smoke)
        total = sum(1 for _ in bar.track(written, count, description="Compositing"))
    output.say(f"Wrote {total} images with masks and boxes to {folder}.")


@app.command()
def pin(
    model: Model,
    path: Annotated[Path, Argument(help=f"{DATA_HELP} Or a folder of recordings, with a footage.csv.")],
    name: Annotated[str | None, Option(help="The folder's name by default.")] = None,
    negatives: Negatives = None,
    smoke_class: SmokeClass = None,
    split: Split = "auto",
    cameras: Cameras = None,
) -> None:
    """Store labelled pictures or footage in the registry, as a set that every promotion must pass."""
    from plumeline.cli.pinned import failure_told, report_on_pictures
    from plumeline.cli.pinned_footage import report_on_footage
    from plumeline.core.errors import InvalidRequest
    from plumeline.datasets.footage import is_footage
    from plumeline.lifecycle.pins import pin_dataset
    from plumeline.lifecycle.replay.pins import pin_footage
    from plumeline.registry.pins import Pin
    from plumeline.schema.aliases import CHALLENGER, CHAMPION

    registry = open_registry()
    aliases = registry.state(model).aliases
    if is_footage(path) or cameras:
        if negatives or smoke_class or split != "auto":
            raise InvalidRequest("--negatives, --smoke-class and --split describe pictures, and not footage.")
        pinned = pin_footage(registry, model, read_footage(path, cameras), name)
        output.say(f"Pinned the footage for {model} as {pinned.record.name}.")
    else:
        tests = read_tests(model, path, negatives, smoke_class, split, all_negatives=True)
        pinned = pin_dataset(registry, model, tests, name)
        output.say(f"Pinned {len(tests.samples)} images for {model} as {pinned.record.name}.")
    versions = sorted({aliases[alias] for alias in (CHAMPION, CHALLENGER) if alias in aliases})
    with failure_told(pinned):
        if isinstance(pinned, Pin):
            report_on_pictures(registry, model, pinned, versions)
        elif versions:
            report_on_footage(registry, model, pinned, versions)


@app.command()
def unpin(model: Model, name: Annotated[str, Argument(help="As plumeline models lists it.")]) -> None:
    """Remove a pinned set, and its files, from the registry."""
    from plumeline.registry.pins import Pins

    registry = open_registry()
    registry.state(model)  # refuses a model that there is not
    Pins(registry, model).remove(name)
    output.say(f"{name} is no longer pinned for {model}.")
