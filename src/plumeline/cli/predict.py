"""`plumeline predict`."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, TypeVar

from typer import Argument, Exit, Option

from plumeline.cli import output
from plumeline.cli.arguments import Json, Model

T = TypeVar("T")


def _parsed(option: str, parse: Callable[[str], T], text: str) -> T:
    from plumeline.core.errors import InvalidRequest

    try:
        return parse(text)
    except ValueError as error:
        raise InvalidRequest(f"{option}: {error}.") from None


def _list_failures(failures: list[str], total: int) -> None:
    if failures:
        output.warn(
            "\n".join([f"{len(failures)} of {total} files could not be looked at in full:", *failures])
        )


def predict(
    model: Model,
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Images, videos and folders of them.")],
    folder: Annotated[
        Path | None, Option("--output", metavar="DIR", help="Write results.jsonl and annotated copies here.")
    ] = None,
    ref: Annotated[
        str | None, Option("--ref", metavar="REF", help="A version or alias. The champion by default.")
    ] = None,
    confidence: Annotated[float | None, Option(help="The version's own threshold by default.")] = None,
    tile: Annotated[
        str | None,
        Option(metavar="PIXELS", help="auto (the default), false for one pass, true, or a tile's side."),
    ] = None,
    fps: Annotated[
        float | None, Option(help="Video frames to look at in each second: 2, or more in a short clip.")
    ] = None,
    interval: Annotated[
        float | None, Option(help="The real seconds between a video's frames, as in a time-lapse.")
    ] = None,
    ignore: Annotated[
        list[str] | None, Option(metavar="L,T,R,B", help="A zone in which smoke does not count.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Look for smoke through the HTTP API. Carries on past a bad file, and then exits with 1."""
    from plumeline.cli.batch import verdicts
    from plumeline.cli.batch.inputs import any_clip, find_inputs
    from plumeline.cli.batch.runner import Batch, OutputFolder, PredictOptions
    from plumeline.client import Client
    from plumeline.core.errors import InvalidRequest
    from plumeline.models.catalog import task_of
    from plumeline.schema.options import parse_tile, parse_zone

    task_of(model)
    tile_side = None if tile is None else _parsed("--tile", parse_tile, tile)
    zones = [_parsed("--ignore", parse_zone, zone) for zone in ignore or []]
    options = PredictOptions(model, ref, confidence, tile_side, fps, interval, zones)
    inputs = find_inputs(paths)
    if (fps is not None or interval is not None) and not any_clip(inputs.files):
        raise InvalidRequest("--fps and --interval are for videos, and these are pictures. Leave them out.")
    if inputs.skipped:
        output.warn(verdicts.skipped_files(inputs.skipped))
    failures: list[str] = []
    has_copies = False
    total = len(inputs.files)
    with ExitStack() as stack:
        stack.callback(_list_failures, failures, total)  # also where the batch is cut short
        client, bar = stack.enter_context(Client()), stack.enter_context(output.progress_bar())
        target = OutputFolder(folder) if folder else None
        log = stack.enter_context(target.claim("results", ".jsonl").open("w")) if target else None
        task = bar.add_task("Predicting", total=total)
        batch = Batch(
            client,
            options,
            target,
            lambda file, at: bar.update(task, description=output.plain(f"{file.name} {at:.0f} s")),
        )
        for result in batch.run(inputs.files):
            if log:
                log.write(result.json_lines())
            if as_json:
                sys.stdout.write(result.json_lines())
            elif verdict := verdicts.verdict(result):
                output.say(f"{result.file}: {verdict}")
            if result.shortfall:
                failures.append(f"  {result.file}: {result.shortfall}")
            has_copies = has_copies or result.annotated is not None
            bar.update(task, advance=1, description="Predicting")
    if log:
        output.warn(f"Results are in {log.name}{', beside the annotated copies' if has_copies else ''}.")
    if failures:
        raise Exit(output.REFUSED)
