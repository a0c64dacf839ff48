"""`plumeline shadow`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from plumeline.cli import output
from plumeline.cli.arguments import Json, Model
from plumeline.cli.evaluate import open_registry
from plumeline.core.words import counted

if TYPE_CHECKING:
    from plumeline.lifecycle.shadow_report import ShadowReport


def _show(report: "ShadowReport") -> None:
    rows = report.rows()
    output.table(list(rows[0]), (list(row.values()) for row in rows))
    output.say("\n".join([*report.remarks(), *report.failures]))
    if report.champion.alarms_alone or report.shadow.alarms_alone:
        output.say(
            "plumeline alarms --by one lists those that only one raised. Review them on the dashboard."
        )


def shadow(
    model: Model,
    ref: Annotated[
        str | None, Argument(metavar="[REF]", help="A version number or an alias. Without one, a report.")
    ] = None,
    stop: Annotated[bool, Option("--stop", help="End the shadow, and report on it.")] = False,
    wait: Annotated[bool, Option(help="Wait until a node runs it.")] = True,
    as_json: Json = False,
) -> None:
    """Run a version on the champion's traffic, unseen by callers, or report how the two compare."""
    from plumeline.core.errors import InvalidRequest
    from plumeline.core.settings import load_settings
    from plumeline.lifecycle.shadow import start_shadow, stop_shadow
    from plumeline.lifecycle.shadow_report import shadow_report

    if ref is not None and stop:
        raise InvalidRequest("A model has one shadow, so --stop takes no version. Leave out one of them.")
    registry = open_registry()
    replaced = None if ref is None else start_shadow(registry, model, ref, wait)
    state = registry.state(model)
    version = stop_shadow(registry, model) if stop else state.shadow
    report = shadow_report(load_settings(), registry, model, version) if version else None
    if as_json:
        figures = report and report.model_dump(mode="json", exclude={"model"})
        output.show_json({"model": model, "version": None if stop else version, "report": figures})
        return
    if replaced:
        output.say(f"{model} version {replaced} is no longer the shadow.")
    if not version:
        output.say(f"{model} has no shadow. Start one with plumeline shadow {model} VERSION.")
    elif stop:
        output.say(f"{model} version {version} is no longer the shadow.")
    elif version == state.champion:
        output.say(f"{model} version {version} is both the champion and the shadow, so no shadow runs.")
    else:
        nodes = counted(report.nodes, "node") if report and report.nodes else "no node so far"
        output.say(f"{model} version {version} is the shadow, and runs on {nodes}.")
    if report and ref is None:
        _show(report)
