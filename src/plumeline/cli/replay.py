"""`plumeline replay`."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from plumeline.cli import output
from plumeline.cli.arguments import Cameras, Json, Model
from plumeline.cli.evaluate import open_registry

if TYPE_CHECKING:
    from plumeline.evaluation.replays import Replay
    from plumeline.lifecycle.replay.footage_set import FootageSet


def read_footage(path: Path, cameras: Path | None) -> "FootageSet":
    from plumeline.lifecycle.replay.footage_set import FootageSet

    footage = FootageSet.read(path, cameras)
    output.warn("\n".join([f"{footage.record.contents}.", *footage.notes]))
    return footage


def _table(title: str, rows: list[dict[str, str]]) -> None:
    output.table(list(rows[0]), (list(row.values()) for row in rows), title)


def _show(replays: Mapping[str, "Replay"]) -> None:
    from plumeline.evaluation.replays import AlarmScores, by_camera, by_figure, by_recording, side_by_side

    _table("By recording", by_recording(side_by_side(replays)))
    if len(rows := by_camera(replays, AlarmScores.narrow_row)) > len(replays):
        _table("By camera", rows)
    _table("Overall", by_figure(replays))


def replay(
    model: Model,
    refs: Annotated[
        list[str], Argument(metavar="[MODEL/]REF...", help="Version numbers or aliases, of any models.")
    ],
    footage: Annotated[Path, Option(metavar="DIR", help="A folder of recordings, with a footage.csv.")],
    cameras: Cameras = None,
    plot: Annotated[
        Path | None, Option(help="Also write the trade-off across thresholds to this .png, .svg or .pdf.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Run recordings as the cameras would, and score the alarms. Exits with 1 if one gave no verdict."""
    from plumeline.core.errors import InvalidRequest
    from plumeline.core.settings import load_settings
    from plumeline.evaluation.replays import caveats
    from plumeline.evaluation.trade_off import plot_trade_off
    from plumeline.lifecycle.replay.replayer import Replayer, by_name

    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InvalidRequest("Give --plot a name that ends in .png, .svg or .pdf.")
    registry = open_registry()
    versions = list(dict.fromkeys(registry.locate(model, ref) for ref in refs))
    recordings = read_footage(footage, cameras)
    with output.tracking("Replaying") as track:
        replayer = Replayer(load_settings(), registry, recordings, track)
        results = replayer.replay(versions)
    replays = by_name(results)
    notes = caveats(replays)
    if plot:
        plot.parent.mkdir(parents=True, exist_ok=True)
        plot_trade_off(replays, plot)
    if as_json:
        output.warn("\n".join(notes))
        recorded = zip(results, replayer.record(results), strict=True)
        listed = [one.model_dump(exclude={"footage"}) | {"run_id": run.id} for one, run in recorded]
        facts = {"footage": recordings.record.model_dump(), "notes": [*recordings.notes, *notes]}
        output.show_json(facts | {"versions": listed})
    else:
        _show(replays)
        for note in notes:
            output.say(note)
        runs = replayer.record(results)  # last, so that the figures outlive a failure of MLflow
        output.say(f"The trade-off across thresholds: {plot or runs[0].link()}")
    if any(one.unseen_frames == one.frames for found in replays.values() for one in found.recordings):
        raise Exit(output.REFUSED)
