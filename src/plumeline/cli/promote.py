"""`plumeline promote`, `rollback` and `models`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from plumeline.cli import output
from plumeline.cli.arguments import Json, Model, Negatives, Ref, SmokeClass, Split
from plumeline.cli.evaluate import open_registry, read_tests
from plumeline.core.defaults import GATE_LATENCY_MS, GATE_MARGIN, GATE_WIDE_MARGIN

if TYPE_CHECKING:
    from plumeline.lifecycle.overview import Overview

Reason = Annotated[str, Option(help="Why, for the history.")]
Wait = Annotated[bool, Option(help="Wait until a node serves it.")]
_SHOWN_MOVES = 10


def _announce(model: str, version: int, live: bool) -> None:
    output.say(f"{model} version {version} is the champion{' and is live' if live else ''}.")


def promote(
    model: Model,
    ref: Ref,
    data: Annotated[Path | None, Option(help="Labelled data to judge on, beside what is pinned.")] = None,
    negatives: Negatives = None,
    smoke_class: SmokeClass = None,
    split: Split = "auto",
    margin: Annotated[
        float, Option(min=0, max=1, help="How much worse each guarded metric may be.")
    ] = GATE_MARGIN,
    max_latency_ms: Annotated[
        float, Option(min=0, help="The latency budget for one image.")
    ] = GATE_LATENCY_MS,
    force: Annotated[bool, Option("--force", help="Override the gate. Needs --reason.")] = False,
    reason: Reason = "",
    wait: Wait = True,
    as_json: Json = False,
) -> None:
    """Make a version the champion, if the gate agrees. Exits with 1 if it refuses."""
    from plumeline.core.errors import InvalidRequest
    from plumeline.core.settings import load_settings
    from plumeline.evaluation.gate import Limits
    from plumeline.lifecycle.promote import Promoter

    if force and not reason.strip():
        raise InvalidRequest("--force goes on the record, so it needs --reason.")
    if margin > GATE_WIDE_MARGIN and not reason.strip():
        raise InvalidRequest(
            f"--margin {margin:g} allows a loss of {100 * margin:g} points, so it needs --reason. "
            "One point is 0.01."
        )
    if not data and (negatives or smoke_class or split != "auto"):
        raise InvalidRequest(
            "--negatives, --smoke-class and --split describe a dataset, so they need --data."
        )
    promoter = Promoter(load_settings(), open_registry(), model)
    tests = read_tests(model, data, negatives, smoke_class, split) if data else None
    with output.tracking("Predicting") as track:
        proposal = promoter.propose(ref, Limits(margin, max_latency_ms), tests, track)
    verdict, version = proposal.verdict, proposal.version
    (output.warn if as_json else output.say)("\n".join(verdict.report))
    promoted = verdict.passed or force
    if promoted:
        promoter.promote(proposal, reason, force, wait=wait)
    if as_json:
        facts = {"model": model, "version": version, "previous": proposal.champion, "promoted": promoted}
        output.show_json(facts | {"live": promoted and wait, "passed": verdict.passed} | verdict.model_dump())
    elif promoted:
        if not verdict.passed:
            output.say("Forced: the gate's refusal is overridden, on the record.")
        _announce(model, version, wait)
    else:
        output.say(f"Version {version} was not promoted. --force --reason TEXT overrides the gate.")
    if not promoted:
        raise Exit(output.REFUSED)


def rollback(model: Model, reason: Reason = "", wait: Wait = True, as_json: Json = False) -> None:
    """Return to the previous champion that really served."""
    from plumeline.core.settings import load_settings
    from plumeline.lifecycle.promote import Promoter

    promoter = Promoter(load_settings(), open_registry(), model)
    proposal = promoter.propose_rollback()
    for fault in proposal.passed_over:
        output.warn(f"Passed over: {fault}")
    promoter.roll_back(proposal, reason, wait=wait)
    version = proposal.version
    if as_json:
        output.show_json({"model": model, "version": version, "live": wait})
    else:
        _announce(model, version, wait)


def _show(overview: "Overview") -> None:
    if not overview.versions:
        output.say(f"{overview.name} has no versions. Make one with plumeline train.")
        return
    rows = overview.version_rows()
    output.table(list(rows[0]), (list(row.values()) for row in rows), overview.name)
    output.say("\n".join(overview.remarks()))
    if overview.failure:
        output.say(f"The champion is not live: {overview.failure}\n")
    if moves := overview.history_rows()[:_SHOWN_MOVES]:
        output.table(list(moves[0]), (list(row.values()) for row in moves), f"{overview.name} history")


def models(model: Annotated[str | None, Argument(metavar="[MODEL]")] = None, as_json: Json = False) -> None:
    """List versions, aliases, what is live and the promotion history."""
    from plumeline.client import Client
    from plumeline.lifecycle.overview import node_status, overview_of

    registry, (node, unknown) = open_registry(), node_status(Client(timeout=10, retries=0))
    overviews = [overview_of(registry, name, node) for name in ([model] if model else registry.models())]
    if unknown:
        output.warn(unknown)
    if as_json:
        output.show_json({"models": [overview.model_dump(mode="json") for overview in overviews]})
        return
    for overview in overviews:
        _show(overview)
