"""Promoting and rolling back, for engineers.

A proposal is used once: after a move that failed, the next try asks the registry afresh.
"""

from dataclasses import dataclass, replace

import streamlit as st

from plumeline.core.errors import PlumelineError
from plumeline.core.settings import load_settings
from plumeline.evaluation.gate import Limits
from plumeline.lifecycle.overview import Overview
from plumeline.lifecycle.promote import Promoter, Promotion, Rollback
from plumeline.registry.moves import next_sequence
from plumeline.schema.aliases import CHALLENGER, CHAMPION, SHADOW

from logic.attempt import Attempt, outcome_of
from logic.refs import Ref
from logic.wording import refusals_and_rest, without_commands
from parts.link import Link, change
from parts.notices import explain, friendly_errors, notice, show_finding
from parts.registry_access import label_of, registry
from parts.shadow import move_shadow
from parts.sign_in import sign_in_form, visitor

_LONGEST_REASON = 1000
"""What the history keeps."""


@dataclass(frozen=True)
class _Pending:
    model: str
    promoter: Promoter
    proposal: Promotion | Rollback
    reason: str
    """What was typed for the same move when it last failed."""

    @property
    def ref(self) -> Ref:
        return Ref(self.model, self.proposal.version)


def _dismiss() -> None:
    st.session_state.pop("pending", None)


def _record(pending: _Pending, by: str, reason: str) -> None:
    """The page then shows the rollout, so this does not wait for it."""
    promoter, proposal = pending.promoter, pending.proposal
    if not visitor().may_act:
        raise PlumelineError("Nothing was changed: you were no longer signed in.")
    with st.spinner("Recording it"):
        if isinstance(proposal, Promotion):
            promoter.promote(proposal, reason, not proposal.verdict.passed, by, wait=False)
        else:
            promoter.roll_back(proposal, reason, by, wait=False)


def _move(pending: _Pending, reason: str) -> None:
    if st.session_state.pop("pending", None) is pending:
        attempt = Attempt(pending.ref, next_sequence(pending.proposal.moves), visitor().name, reason)
        try:
            _record(pending, attempt.by, reason)
        except PlumelineError as error:
            st.session_state["attempt"] = replace(attempt, failure=explain(error))
        else:
            st.session_state["attempt"] = attempt
            change("candidate", None)
    st.rerun()


def _replaces(pending: _Pending) -> None:
    champion = pending.proposal.champion
    effect = f"replace version {champion}" if champion else "become the champion, where there is none"
    st.text(f"{pending.ref.title} would {effect}. It goes on the record under {visitor().name}.")


@st.dialog("Promote this version?", width="medium", on_dismiss=_dismiss)
def _confirm_promotion(pending: _Pending, proposal: Promotion) -> None:
    passed = proposal.verdict.passed
    refusals, rest = refusals_and_rest(proposal.verdict.report)
    _replaces(pending)
    notice("clear" if passed else "problem", refusals, "The gate agrees" if passed else "The gate refuses")
    st.text(rest)
    reason = st.text_input(
        "Reason" if passed else "Reason for overriding the gate", pending.reason, max_chars=_LONGEST_REASON
    )
    if st.button(f"Promote version {proposal.version}{'' if passed else ' anyway'}", type="primary"):
        if passed or reason.strip():
            _move(pending, reason)
        notice("problem", "Overriding the gate goes on the record, so it needs a reason.")


@st.dialog("Roll back?", on_dismiss=_dismiss)
def _confirm_rollback(pending: _Pending, proposal: Rollback) -> None:
    _replaces(pending)
    for fault in proposal.passed_over:
        notice("unsure", without_commands(fault), "Passed over")
    reason = st.text_input("Reason", pending.reason, max_chars=_LONGEST_REASON)
    if st.button(f"Roll back to version {proposal.version}", type="primary"):
        _move(pending, reason)


def _propose(model: str, candidate: str | None) -> None:
    """Without a candidate, a rollback."""
    with friendly_errors(), st.spinner("Asking the gate" if candidate else "Looking at the history"):
        promoter = Promoter(load_settings(), registry(), model)
        proposal = promoter.propose(candidate, Limits()) if candidate else promoter.propose_rollback()
        last = st.session_state.pop("attempt", None)
        is_retry = last and last.failure and last.ref == Ref(model, proposal.version)
        st.session_state["pending"] = _Pending(model, promoter, proposal, last.reason if is_retry else "")


def show_actions(link: Link, overview: Overview, in_trouble: bool) -> None:
    if not visitor().may_act:
        sign_in_form("promote and roll back")
        return
    others = [version for version in overview.versions if CHAMPION not in version.aliases]
    titles = {str(version.number): label_of(version) for version in others}
    challengers = (str(version.number) for version in others if CHALLENGER in version.aliases)
    default = next(challengers, next(iter(titles), None))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        candidate = link.choose(
            st.selectbox, "Candidate", "candidate", titles, default, index=None, width=260
        )
        promote = st.button(
            "Promote", "promote", type="secondary" if in_trouble else "primary", disabled=not candidate
        )
        roll_back = st.button("Roll back", "roll back", type="primary" if in_trouble else "secondary")
        shadow = str(overview.aliases.get(SHADOW, ""))
        runs_beside = st.button("Run as shadow", "shadow", disabled=not candidate or candidate == shadow)
        stops = bool(shadow) and st.button("Stop the shadow", "stop shadow")
    link.publish()
    if stops or (runs_beside and candidate):
        move_shadow(overview.name, None if stops else candidate)
    if promote and not candidate:
        notice(
            "unsure", f"Meanwhile version {link.get('candidate')} has become the champion, or was deleted."
        )
    elif promote or roll_back:
        _propose(overview.name, candidate if promote else None)


def is_confirming() -> bool:
    """Drawing the page again would lose what is being typed in the dialog."""
    return "pending" in st.session_state


def show_dialog(model: str) -> None:
    pending = st.session_state.get("pending")
    if not (pending and pending.model == model and visitor().may_act):
        _dismiss()
    elif isinstance(pending.proposal, Promotion):
        _confirm_promotion(pending, pending.proposal)
    else:
        _confirm_rollback(pending, pending.proposal)


def show_outcome(model: str, overview: Overview | None) -> None:
    """Of this visitor's last move."""
    attempt = st.session_state.get("attempt")
    if attempt and attempt.ref.model == model and (outcome := outcome_of(attempt, overview)):
        show_finding(outcome)
