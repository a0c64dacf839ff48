"""`plumeline predict`."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from plumeline.cli import output
from plumeline.cli.arguments import Json, Model

if TYPE_CHECKING:
    from plumeline.workflows.predict import Result


def _verdict(result: "Result") -> str:
    from plumeline.core.video_lines import Summary

    last = result.lines[-1]
    if not isinstance(last, Summary):
        return f"{'smoke' if last.smoke else 'no smoke'} (score {last.score:.2f})"
    spans = ", ".join(f"{onset:.1f} s to {end:.1f} s" for onset, end in last.alarm_spans())
    smoky = sum(getattr(line, "smoke", False) for line in result.lines)
    return f"{f'alarm from {spans}' if spans else 'no alarm'} (smoke in {smoky} of {last.frames} frames)"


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
    tile: Annotated[int | None, Option(help="Also look at tiles of this many pixels.")] = None,
    fps: Annotated[float | None, Option(help="Video frames to look at in each second. 2 by default.")] = None,
    ignore: Annotated[
        list[str] | None, Option(metavar="L,T,R,B", help="A zone that raises no alarm.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Look for smoke through the HTTP API. Carries on past a bad file, and then exits with 1."""
    from plumeline.client import Client
    from plumeline.core.catalog import task_of
    from plumeline.core.errors import InvalidRequest
    from plumeline.core.prediction import parse_zone
    from plumeline.workflows.predict import Batch, Job, OutputFolder, find_inputs

    task_of(model)
    try:
        job = Job(model, ref, confidence, tile, fps, [parse_zone(zone) for zone in ignore or []])
    except ValueError as error:
        raise InvalidRequest(f"--ignore: {error}.") from None
    files, failures = find_inputs(paths), []
    with ExitStack() as stack:
        client, bar = stack.enter_context(Client()), stack.enter_context(output.progress_bar())
        target = OutputFolder(folder) if folder else None
        log = stack.enter_context(target.claim("results", ".jsonl").open("w")) if target else None
        task = bar.add_task("Predicting", total=len(files))
        batch = Batch(
            client,
            job,
            target,
            lambda file, at: bar.update(task, description=output.plain(f"{file.name} {at:.0f} s")),
        )
        for result in batch.run(files):
            if log:
                log.write(result.json_lines())
            if as_json:
                sys.stdout.write(result.json_lines())
            elif not result.error:
                output.say(f"{result.file}: {_verdict(result)}")
            if result.error:
                failures.append(f"  {result.file}: {result.error}")
            bar.update(task, advance=1, description="Predicting")
    if log:
        output.warn(f"Results are in {log.name}, beside the annotated copies.")
    if failures:
        output.warn("\n".join([f"{len(failures)} of {len(files)} files could not be looked at:", *failures]))
        raise Exit(output.REFUSED)
