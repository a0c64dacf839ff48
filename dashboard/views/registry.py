"""Versions, what is live, the history, and the engineers' actions."""

import streamlit as st

from plumeline.core.settings import load_settings
from plumeline.lifecycle.overview import node_status, overview_of
from plumeline.registry.runs import Run
from plumeline.schema.aliases import CHALLENGER, CHAMPION

from parts.actions import show_actions
from parts.notices import notice
from parts.registry_access import choose_model, registry
from parts.uploads import client

st.title("Registry", anchor=False)
model, (node, unknown) = choose_model(), node_status(client())
overview = overview_of(registry(), model, node)

with st.container(horizontal=True):
    st.metric("Service", "Unknown" if not node else "Ready" if node.ready else "Not ready", border=True)
    for label, number in (
        ("Live", overview.live),
        *((a.title(), overview.aliases.get(a)) for a in (CHAMPION, CHALLENGER)),
    ):
        st.metric(
            label,
            f"Version {number}" if number else "None" if node or label != "Live" else "Unknown",
            border=True,
        )
if done := st.session_state.pop("done", None):
    notice("clear", done)
if unknown:
    notice("problem", unknown)
elif node and node.problem:
    notice("unsure", node.problem)
if overview.failure:
    notice("problem", overview.failure, "The champion is not live")
if not overview.versions:
    notice("note", f"{model} has no versions yet. Make one with plumeline train.")
    st.stop()

st.subheader("Versions", anchor=False)
ui = load_settings().mlflow_ui
rows = [
    row
    | {
        "Run": Run(registry(), version.run_id).link(ui) if version.run_id else None,
        "Description": version.summary,
    }
    for row, version in zip(overview.version_rows(), overview.versions, strict=True)
]
columns = {
    "Aliases": st.column_config.Column(width=150),
    "Run": st.column_config.LinkColumn(display_text="MLflow"),
}
st.dataframe(rows, hide_index=True, column_config=columns)
st.text(" ".join(overview.remarks()))
for terms in {version.spec.notice for version in overview.versions if version.spec and version.spec.notice}:
    notice("note", terms)
show_actions(overview)

st.subheader("History", anchor=False)
reports = (
    {"Gate": " ".join(sorted(move.gate, key=lambda line: not line.startswith("Refused")))}
    for move in reversed(overview.history)
)
st.dataframe(
    [row | report for row, report in zip(overview.history_rows(), reports, strict=True)], hide_index=True
)
