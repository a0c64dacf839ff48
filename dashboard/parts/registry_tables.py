"""A model's versions and its history."""

import streamlit as st

from plumeline.core.settings import load_settings
from plumeline.lifecycle.overview import Overview
from plumeline.registry.runs import Run
from plumeline.schema.history import Move

from logic.access import mlflow_for
from logic.wording import refusals_and_rest, without_commands
from parts.notices import notice
from parts.registry_access import registry
from parts.tables import Cell, paged, table


def show_versions(overview: Overview) -> None:
    st.subheader("Versions", anchor=False)
    listening_on, public = st.get_option("server.address") or "", load_settings().mlflow_ui
    mlflow = mlflow_for(st.context.url or "", listening_on, registry().address, public)
    rows: list[dict[str, Cell | str]] = []
    for row, version in zip(overview.version_rows(), overview.versions, strict=True):
        run = (
            Cell("MLflow", link=Run(registry(), version.run_id).link(mlflow))
            if mlflow and version.run_id
            else ""
        )
        roles = ", ".join(filter(None, [row.pop("Aliases"), row.pop("Live")]))
        rows.append(
            {**row, "Version": Cell(row["Version"], roles), "Description": version.summary, "Run": run}
        )
    table(paged(rows, f"versions of {overview.name}"))
    st.text(without_commands(" ".join(overview.remarks())))
    for terms in dict.fromkeys(v.spec.notice for v in overview.versions if v.spec and v.spec.notice):
        notice("note", terms)


def _gate(move: Move) -> Cell:
    refusals, rest = refusals_and_rest(move.gate)
    return Cell(refusals, more=("Its other checks" if refusals else "Passed", rest) if rest else None)


def show_history(overview: Overview) -> None:
    st.subheader("History", anchor=False)
    rows: list[dict[str, Cell | str]] = [
        {
            "When": f"{row['When (UTC)']} UTC",
            "Move": Cell(row["Move"], f"{row['From']} → {row['To']}".strip()),
            "By": row["By"],
            "Reason": row["Reason"],
            "Gate": _gate(move),
            "Outcome": Cell(row["Outcome"], without_commands(move.failure or "")),
        }
        for row, move in zip(overview.history_rows(), reversed(overview.history), strict=True)
    ]
    if rows:
        table(paged(rows, f"history of {overview.name}"))
    else:
        st.caption("No version has been the champion yet.")
