"""A model's shadow on the Registry page: how it compares with the champion, and starting and stopping it."""

from functools import partial

import streamlit as st

from plumeline.core.settings import load_settings
from plumeline.core.words import counted
from plumeline.lifecycle.shadow import start_shadow, stop_shadow
from plumeline.lifecycle.shadow_report import ShadowReport, shadow_report

from logic.jobs import Poll
from logic.wording import without_commands
from parts.notices import friendly_errors, notice
from parts.registry_access import registry
from parts.sign_in import visitor
from parts.tables import table

_REFRESH_SECONDS = 5
_PATIENCE_SECONDS = 8


def move_shadow(model: str, candidate: str | None) -> None:
    """Without a candidate, it is stopped."""
    if not visitor().may_act:
        return
    with friendly_errors("The shadow was not changed"), st.spinner("Recording it"):
        if candidate:
            start_shadow(registry(), model, candidate, wait=False)
        else:
            stop_shadow(registry(), model)


def _show_report(report: ShadowReport) -> None:
    for failure in report.failures:
        notice("problem", f"{without_commands(failure)} Callers are not affected.", "The shadow does not run")
    if not report.nodes and not report.failures:
        notice("note", "No service runs it at the moment. It takes a few seconds to load.")
    table(report.rows())
    running = f"It runs on {counted(report.nodes, 'node')}. " if report.nodes else ""
    st.text(running + without_commands(" ".join(report.remarks())))
    if report.champion.alarms_alone or report.shadow.alarms_alone:
        st.html('<a href="alarms?by=one" target="_self">Review the alarms that only one raised</a>')


@st.fragment(run_every=_REFRESH_SECONDS)
def _keep_showing(model: str, version: int) -> None:
    """By itself, since its counts change all the time and the rest of the page does not."""
    ask = partial(shadow_report, load_settings(), registry(), model, version)
    polls = st.session_state.setdefault("shadow polls", {})
    if (model, version) not in polls:
        polls[model, version] = Poll("MLflow", ask, _PATIENCE_SECONDS)
    reading = polls[model, version].read()
    if reading.problem:
        notice("problem", f"{reading.problem} The shadow's figures are unknown.")
    elif reading.value:
        _show_report(reading.value)
    else:
        notice("note", f"Version {version} is the shadow, and no service has taken it up yet.")


def show_shadow(model: str, version: int, champion: int | None) -> None:
    st.subheader("Shadow", anchor=False)
    if version == champion:
        notice("note", f"Version {version} is both the champion and the shadow, so no shadow runs.")
    else:
        _keep_showing(model, version)
