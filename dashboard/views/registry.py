"""Versions, what is live, the history, and the engineers' actions. The page follows them as they change."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import streamlit as st

from plumeline.client import Client
from plumeline.lifecycle.overview import Overview, overview_of
from plumeline.models.catalog import MODELS
from plumeline.schema.aliases import CHALLENGER, CHAMPION, SHADOW
from plumeline.schema.status import ModelStatus, NodeStatus

from logic.jobs import Poll, Reading
from logic.refs import title_of
from logic.rollout import rollout_of
from logic.wording import without_commands
from parts.actions import is_confirming, show_actions, show_dialog, show_outcome
from parts.link import Link
from parts.notices import notice, show_finding
from parts.registry_access import choose_model, no_such_model, registry
from parts.registry_tables import show_history, show_versions
from parts.shadow import show_shadow

POLL_SECONDS = 2
PATIENCE_SECONDS = {"The service": 4, "MLflow": 8}

T = TypeVar("T")
followed: list[Poll[Any]] = []


def follow(service: str, key: str, ask: Callable[[], T]) -> Reading[T]:
    polls = st.session_state.setdefault("polls", {})
    if key not in polls:
        polls[key] = Poll(service, ask, PATIENCE_SECONDS[service])
    followed.append(polls[key])
    return polls[key].read()


@st.fragment(run_every=POLL_SECONDS)
def redraw_on_news() -> None:
    if not is_confirming() and any(poll.has_news() for poll in followed):
        st.rerun()


def steady_status() -> NodeStatus:
    """Without what changes at each request."""
    with Client(timeout=15, retries=0) as client:
        node = client.status()
    for model in node.models:
        model.loaded = []
    return node


def show_metrics(node: NodeStatus | None, status: ModelStatus | None, overview: Overview | None) -> None:
    def version(number: int | None, known: object) -> str:
        return f"Version {number}" if number else "None" if known else "Unknown"

    with st.grid(4, min_column_width=140, key="metrics"):
        st.metric("Service", "Unknown" if not node else "Ready" if node.ready else "Not ready", border=True)
        st.metric("Live", version(status.live if status else None, node), border=True)
        for alias in (CHAMPION, CHALLENGER):
            st.metric(
                alias.title(),
                version(overview.aliases.get(alias) if overview else None, overview),
                border=True,
            )


def show_model(link: Link, model: str, node: Reading[NodeStatus], read: Reading[Overview]) -> None:
    status = next((one for one in node.value.models if one.name == model), None) if node.value else None
    overview = read.value.on_node(status) if read.value else None
    rollout = rollout_of(overview, status) if overview else None
    show_metrics(node.value, status, overview)
    with st.container():  # always there, so that what follows keeps its place
        if node.problem:
            notice("problem", f"{node.problem} What is live is unknown. This page keeps trying.")
        elif node.value and node.value.problem:
            notice("unsure", without_commands(node.value.problem))
        elif node.value and node.value.registry_problem and overview:
            notice("unsure", "The service cannot reach MLflow, so it does not follow the champion.")
        if read.problem:
            notice(
                "problem", f"{read.problem} The versions and the history are unknown. This page keeps trying."
            )
        if rollout:
            show_finding(rollout)
        show_outcome(model, overview)
    if overview and (overview.versions or overview.history):
        with st.container():
            show_actions(link, overview, in_trouble=bool(rollout and rollout.tone == "problem"))
        with st.container():
            if shadow := overview.aliases.get(SHADOW):
                show_shadow(model, shadow, overview.aliases.get(CHAMPION))
        if overview.versions:
            show_versions(overview)
        show_history(overview)
    elif overview:
        notice("note", f"{title_of(model)} has no versions yet.")
    show_dialog(model)


st.title("Registry", anchor=False)
with Link() as choices:
    service = follow("The service", "node", steady_status)
    registered = follow("MLflow", "models", registry().models)
    served = [model.name for model in service.value.models] if service.value else []
    models = list(dict.fromkeys([*(registered.value or MODELS), *served]))
    if not (chosen := choose_model(choices, models, resets=["candidate"])):
        if registered.problem:
            notice("problem", f"{registered.problem} This page keeps trying.")
        else:
            no_such_model(choices)
    elif registered.problem:
        show_model(choices, chosen, service, Reading(problem=registered.problem))
    else:
        recorded = follow("MLflow", f"of {chosen}", partial(overview_of, registry(), chosen, None))
        show_model(choices, chosen, service, recorded)
redraw_on_news()
