"""`plumeline alarms`: list and export."""

import re
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Context, Option, Typer

from plumeline.cli import output
from plumeline.cli.arguments import Json
from plumeline.core.words import counted

if TYPE_CHECKING:
    from plumeline.cameras.store.alarms import Alarms

app = Typer()
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def _open_store() -> "Alarms":
    from plumeline.cameras.store.alarms import Alarms
    from plumeline.cameras.store.database import Database
    from plumeline.core.settings import load_settings

    return Alarms(Database(load_settings()))


def _time_of(text: str) -> datetime:
    from plumeline.core.errors import InvalidRequest

    if ago := re.fullmatch(r"(\d{1,4}) ?([smhdw])", text):
        return datetime.now(UTC) - timedelta(**{_UNITS[ago[2]]: int(ago[1])})
    try:
        return datetime.fromisoformat(text).astimezone()
    except ValueError:
        raise InvalidRequest("Write --since as 2027-01-31, 2027-01-31T18:00, 90m, 12h or 7d.") from None


@app.callback(invoke_without_command=True)
def alarms(
    context: Context,
    camera: Annotated[str | None, Option(metavar="NAME")] = None,
    since: Annotated[
        str | None, Option(metavar="TIME", help="A local date or time, or an age such as 12h or 7d.")
    ] = None,
    by: Annotated[
        Literal["champion", "shadow", "one"],
        Option(help="Who raised them. one is only the champion, or only its shadow."),
    ] = "champion",
    limit: Annotated[int, Option(min=1, help="The most to list.")] = 100,
    as_json: Json = False,
) -> None:
    """List the cameras' alarms, newest first, or export the reviewed ones."""
    from plumeline.core.errors import InvalidRequest
    from plumeline.schema.cameras import local_time

    if context.invoked_subcommand:
        if camera or since or by != "champion":
            raise InvalidRequest(
                "An export takes every reviewed alarm. Leave out --camera, --since and --by."
            )
        return
    store = _open_store()
    found = list(islice(store.all(camera, _time_of(since) if since else None, by), limit + 1))
    if len(found) > limit:
        output.warn(f"These are the newest {limit}. Raise --limit for more.")
    if as_json:
        output.show_json({"alarms": [alarm.model_dump(mode="json") for alarm in found[:limit]]})
    elif found:
        output.table(
            ["Alarm", "Camera", "Confirmed", "Last seen", "Peak", "Version", "Review"],
            (
                (
                    alarm.id,
                    alarm.camera,
                    local_time(alarm.confirmed),
                    local_time(alarm.end) + ("" if alarm.closed else ", open"),
                    f"{alarm.peak:.2f}",
                    f"{alarm.model.name} {alarm.model.version}{', the shadow' if alarm.shadow else ''}",
                    f"{alarm.verdict} ({alarm.reviewer})" if alarm.verdict else "",
                )
                for alarm in found[:limit]
            ),
        )
    else:
        others = ", ".join(sorted(store.counts(by)))
        none = "No alarm is stored." if by == "champion" else "No alarm fits."
        output.say(f"No alarm fits. These cameras have some: {others}." if others else none)


@app.command()
def export(folder: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.")]) -> None:
    """Write the reviewed alarms as a dataset for train and data pin."""
    from plumeline.cameras.export import export

    result = export(_open_store(), folder)
    counts = result.pictures
    output.table(
        ["Split", "With smoke", "Smoke-free"],
        ((split, counts[split, "smoke"], counts[split, "false"]) for split in ("train", "val")),
    )
    for reason, count in result.left_out.items():
        output.say(f"Pictures left out because {reason}: {count}.")
    written = f"{counted(counts.total(), 'picture')} of {counted(result.alarms, 'alarm')}"
    output.say(f"Wrote {written} to {folder}. Boxes are model-labelled.")
    if not (counts["train", "smoke"] and counts["val", "smoke"]):
        output.say("It has too few fires to train on by itself.")
    if counts["train", "false"]:
        output.say(f"To learn from the false alarms, add --negatives {folder / 'false'} to plumeline train.")
