"""Printing, and turning errors into one line and an exit status."""

import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rich.progress import Progress

REFUSED = 1
"""The command worked, and its answer is no."""
FAILED = 2
_LINE_SECONDS = 30


def plain(text: str) -> str:
    """Names and reasons come from other people, and must not steer the terminal."""
    return "".join(character if character.isprintable() or character == "\n" else "?" for character in text)


def say(text: str) -> None:
    print(plain(text), flush=True)


def warn(text: str) -> None:
    print(plain(text), file=sys.stderr, flush=True)


def show_json(content: Mapping[str, object]) -> None:
    print(json.dumps(content, indent=2))


@contextmanager
def one_line_errors() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        from plumeline.core.errors import PlumelineError

        if not isinstance(error, PlumelineError | OSError):
            raise
        warn(f"Error: {error}")
        sys.exit(FAILED)


def table(columns: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    heading = Text(plain(title), "bold") if title else None
    drawn = Table(
        *(Column(c, overflow="fold") for c in columns),
        title=heading,
        title_justify="left",
        box=box.SIMPLE_HEAD,
    )
    for row in rows:
        drawn.add_row(*(Text(plain(str(cell))) for cell in row))
    Console(width=None if sys.stdout.isatty() else 160).print(drawn)


def metrics_table(metrics: Mapping[str, float | None]) -> None:
    from plumeline.schema.metric_names import TITLES, written

    table(
        ["Metric", "Value"],
        ((title, written(metrics[name])) for name, title in TITLES.items() if name in metrics),
    )


def progress_bar() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    console = Console(stderr=True)
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
        redirect_stdout=sys.stdout.isatty(),
        refresh_per_second=2,
        speed_estimate_period=600,
    )


@contextmanager
def tracking(description: str) -> Iterator[Callable[[Sequence[Any]], Iterable[Any]]]:
    """Gives a function that passes on a sequence's items under a progress bar."""
    with progress_bar() as bar:
        yield lambda items: bar.track(items, description=description)


@contextmanager
def progress(description: str, shown: bool) -> Iterator[Callable[[float], None]]:
    """Gives a function that takes the share done. A log gets a line every half minute in place of the bar."""
    due = 0.0

    def tell(done: float) -> None:
        nonlocal due
        bar.update(task, completed=done)
        if shown and bar.disable and time.monotonic() >= due:
            due = time.monotonic() + _LINE_SECONDS
            say(f"{description}: this step is {done:.0%} done.")

    with progress_bar() as bar:
        task = bar.add_task(description, total=1, visible=shown)
        yield tell
