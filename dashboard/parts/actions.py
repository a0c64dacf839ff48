"""Promoting and rolling back, for engineers."""

import time

import streamlit as st

from parts.notices import friendly_errors, notice
from parts.registry_access import label_of, registry
from plumeline.core.catalog import CHAMPION
from plumeline.core.settings import load_settings
from plumeline.evaluation.gate import Limits
from plumeline.workflows.dashboard import may_change_registry
from plumeline.workflows.overview import Overview
from plumeline.workflows.promote import Promoter, Proposal

_BY = "dashboard"


def _signed_in() -> bool:
    secret, address = load_settings().admin_secret, st.get_option("server.address")
    if may_change_registry(address, secret, st.session_state.get("secret", "")):
        return True
    if not secret:
        notice("note", "This dashboard is read-only. Set PLUMELINE_ADMIN_SECRET to let engineers sign in.")
        return False
    with st.form("sign in", width=420):
        given = st.text_input("Admin secret", type="password")
        if st.form_submit_button("Sign in"):
            if may_change_registry(address, secret, given):
                st.session_state["secret"] = given
                st.rerun()
            time.sleep(1)  # slows guessing
            notice("problem", "That is not the admin secret.")
    return False


def _finish(promoter: Promoter, version: int) -> None:
    with st.spinner("Waiting for it to go live"):
        promoter.wait_until_live(version)
    st.session_state["done"] = f"Version {version} is live."
    st.rerun()


@st.dialog("Promote this version?")
def _confirm_promotion(promoter: Promoter, proposal: Proposal) -> None:
    passed = proposal.verdict.passed
    notice("clear" if passed else "problem", "", "The gate agrees" if passed else "The gate refuses")
    for sentence in proposal.verdict.report:
        st.text(sentence)
    reason = st.text_input("Reason" if passed else "Reason for overriding the gate")
    if st.button(f"Promote version {proposal.candidate}{'' if passed else ' anyway'}", type="primary"):
        with friendly_errors():
            promoter.promote(proposal, reason, force=not passed, by=_BY)
            _finish(promoter, proposal.candidate)


@st.dialog("Roll back?")
def _confirm_rollback(promoter: Promoter, target: int) -> None:
    st.write(f"Version {target} served before, and will be the champion again.")
    reason = st.text_input("Reason")
    if st.button(f"Roll back to version {target}", type="primary"):
        with friendly_errors():
            promoter.roll_back(target, reason, _BY)
            _finish(promoter, target)


def show_actions(overview: Overview) -> None:
    if not _signed_in():
        return
    others = {
        version.number: label_of(version) for version in overview.versions if CHAMPION not in version.aliases
    }
    with st.container(horizontal=True, vertical_alignment="bottom"):
        candidate = st.selectbox("Candidate", list(others), format_func=others.__getitem__, width=260)
        promote, roll_back = st.button("Promote", type="primary", disabled=not others), st.button("Roll back")
    with friendly_errors():
        if promote:
            promoter = Promoter(registry(), overview.name)
            with st.spinner("Asking the gate"):
                proposal = promoter.propose(str(candidate), Limits())
            _confirm_promotion(promoter, proposal)
        elif roll_back:
            promoter = Promoter(registry(), overview.name)
            _confirm_rollback(promoter, promoter.rollback_target())
