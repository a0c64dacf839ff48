"""Promoting and rolling back, for engineers."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from plumeline.core.settings import load_settings
from plumeline.evaluation.gate import Limits
from plumeline.lifecycle.overview import Overview
from plumeline.lifecycle.promote import Promoter, Promotion, Proposal, Rollback
from plumeline.models.catalog import MODELS
from plumeline.schema.aliases import CHAMPION

from parts.notices import friendly_errors, notice
from parts.registry_access import label_of, registry
from parts.sign_in import sign_in_form, visitor


def _finish(move: Callable[[], None], version: int) -> None:
    if not visitor().may_act:
        st.rerun()
    with friendly_errors():
        with st.spinner("Waiting for it to go live"):
            move()
        st.session_state["done"] = f"Version {version} is live."
        st.rerun()


def _replaces(model: str, proposal: Proposal) -> None:
    replaced = f"version {proposal.champion}" if proposal.champion else "no champion"
    st.text(f"{MODELS[model].title} version {proposal.version} would replace {replaced}.")


@st.dialog("Promote this version?", width="medium")
def _confirm_promotion(promoter: Promoter, model: str, proposal: Promotion) -> None:
    passed = proposal.verdict.passed
    notice("clear" if passed else "problem", "", "The gate agrees" if passed else "The gate refuses")
    _replaces(model, proposal)
    refusals = [line for line in proposal.verdict.report if line.startswith("Refused")]
    for refusal in refusals:
        notice("problem", refusal)
    st.text("\n".join(line for line in proposal.verdict.report if line not in refusals))
    reason = st.text_input("Reason" if passed else "Reason for overriding the gate")
    if st.button(f"Promote version {proposal.version}{'' if passed else ' anyway'}", type="primary"):
        _finish(
            partial(promoter.promote, proposal, reason, force=not passed, by=visitor().name), proposal.version
        )


@st.dialog("Roll back?")
def _confirm_rollback(promoter: Promoter, model: str, proposal: Rollback) -> None:
    _replaces(model, proposal)
    for fault in proposal.passed_over:
        notice("unsure", fault, "Passed over")
    reason = st.text_input("Reason")
    if st.button(f"Roll back to version {proposal.version}", type="primary"):
        _finish(partial(promoter.roll_back, proposal, reason, visitor().name), proposal.version)


def show_actions(overview: Overview) -> None:
    if not visitor().may_act:
        sign_in_form("promote and roll back")
        return
    others = {
        version.number: label_of(version) for version in overview.versions if CHAMPION not in version.aliases
    }
    with st.container(horizontal=True, vertical_alignment="bottom"):
        candidate = st.selectbox("Candidate", list(others), format_func=others.__getitem__, width=260)
        promote, roll_back = st.button("Promote", type="primary", disabled=not others), st.button("Roll back")
    if not (promote or roll_back):
        return
    with friendly_errors():
        promoter = Promoter(load_settings(), registry(), overview.name)
        if promote:
            with st.spinner("Asking the gate"):
                proposal = promoter.propose(str(candidate), Limits())
            _confirm_promotion(promoter, overview.name, proposal)
        else:
            _confirm_rollback(promoter, overview.name, promoter.propose_rollback())
