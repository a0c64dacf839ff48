"""Each way of reading alarms, with 100 and with 10,000 of them stored. One camera raised half."""

import shutil
import time
from collections.abc import Callable
from statistics import median
from typing import get_args

from support.browser import open_page
from support.looks import HERE, reply_of

from benchmarks.bench import Bench
from benchmarks.timing import command_cost, seconds_of
from plumeline.cameras.config.model import Keep
from plumeline.cameras.store.alarms import AlarmPicture, Alarms
from plumeline.cameras.store.database import Database
from plumeline.cameras.store.retention import prune
from plumeline.core.settings import Settings
from plumeline.schema.cameras import AlarmRecord, Moment, utc

_COUNTS = 100, 10_000
_SIZE = 640, 480
_SECONDS_APART = 200
_MOMENTS = get_args(Moment)


def _add(database: Database, numbers: range, jpeg: bytes) -> None:
    """Nine in ten are reviewed, and one of those nine as smoke."""
    store, reply = Alarms(database), reply_of(HERE, size=_SIZE)
    first = time.time() - _SECONDS_APART * max(_COUNTS)
    for number in numbers:
        onset = first + _SECONDS_APART * number
        record = AlarmRecord(
            id=f"{round(onset * 1000):011x}",
            camera=f"camera-{number % 2 * (number % 100)}",
            model=reply.model,
            image=reply.image,
            onset=utc(onset),
            confirmed=utc(onset + 10),
            end=utc(onset + 20),
            closed=utc(onset + 60),
            peak=reply.score,
            threshold=0.5,
            region=HERE,
            pictures=list(_MOMENTS),
        )
        with database.transaction() as connection:
            store.write(connection, record)
            for step, moment in enumerate(_MOMENTS):
                store.write_picture(
                    connection, AlarmPicture(record.id, moment, onset + 10 * step, jpeg, reply)
                )
        if number % 10 < 9:
            store.review(record.id, "false" if number % 10 else "smoke", "a benchmark", seen=None)


def _ms(action: Callable[[], object]) -> str:
    return f"{1000 * median(seconds_of(action) for _ in range(5)):.0f} ms"


def _costs(bench: Bench, database: Database) -> dict[str, str]:
    stack, exported = bench.stack, bench.folder / "exported"

    def command(*arguments: object) -> str:
        return "{:.1f} s, {:.0f} MB".format(*command_cost([*stack.command, *arguments], stack.environment))

    costs = {
        f"GET {path}": _ms(lambda path=path: stack.get(path).raise_for_status())
        for path in (
            "/alarms",
            "/alarms?review=smoke&camera=camera-0",
            "/alarms?by=one",
            "/alarms?limit=1000",
        )
    }
    with open_page(f"{stack.dashboard}/alarms") as visitor:
        visitor.sees("to review")
        costs["The Alarms page"] = _ms(lambda: (visitor.page.reload(), visitor.sees("to review")))
    costs["The watcher's clearing out, once a minute"] = _ms(lambda: prune(database, Keep()))
    costs["alarms"] = command("alarms")
    costs["alarms --limit 10000"] = command("alarms", "--limit", max(_COUNTS))
    costs["alarms --limit 10000 --json"] = command("alarms", "--limit", max(_COUNTS), "--json")
    costs["alarms export"] = command("alarms", "export", exported)
    shutil.rmtree(exported)
    return costs


def run(bench: Bench) -> None:
    database, jpeg = Database(Settings(home=bench.stack.home)), bench.photos(_SIZE)[0]
    few, many = _COUNTS
    _add(database, range(few), jpeg)
    with_few = _costs(bench, database)
    _add(database, range(few, many), jpeg)
    for title, cost in _costs(bench, database).items():
        print(f"{title}: {with_few[title]} with {few} alarms; {cost} with {many:,}", flush=True)
