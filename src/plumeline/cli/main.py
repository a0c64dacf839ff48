"""The `plumeline` command. Each subcommand imports what it needs only when it runs."""

import signal
import sys

from typer import Typer

from plumeline.cli import (
    alarms,
    data,
    evaluate,
    exchange,
    output,
    predict,
    promote,
    replay,
    servers,
    shadow,
    train,
)
from plumeline.cli.exiting import skip_last_collection

app = Typer(
    help="Smoke detection and segmentation, from training to production.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    servers.up, train.train, evaluate.evaluate, evaluate.compare, replay.replay, promote.promote,
    promote.rollback, promote.models, shadow.shadow, predict.predict, servers.watch, servers.serve,
    servers.dashboard, servers.starters, exchange.export,
):  # fmt: skip
    app.command()(command)
app.command("import")(exchange.import_)
app.add_typer(data.app, name="data")
app.add_typer(alarms.app, name="alarms")


def main() -> None:
    if sys.platform == "win32":
        sys.exit("Plumeline does not run on Windows itself. Install it inside WSL: run wsl --install first.")
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so temporary files are removed
    skip_last_collection()
    with output.one_line_errors():
        app(prog_name="plumeline")
