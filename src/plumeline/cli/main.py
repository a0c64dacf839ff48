"""The `plumeline` command. Each subcommand imports what it needs only when it runs."""

from typer import Typer

from plumeline.cli import data, output, train

app = Typer(
    help="Smoke detection and segmentation, from training to production.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (train.train,):
    app.command()(command)
app.add_typer(data.app, name="data")


def main() -> None:
    with output.one_line_errors():
        app(prog_name="plumeline")
