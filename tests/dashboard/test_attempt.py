from dataclasses import replace

from plumeline.lifecycle.overview import Overview
from plumeline.schema.history import Move

from logic.attempt import Attempt, outcome_of
from logic.refs import Ref

FIRST = Move(kind="first", sequence=1, to=1)
OURS = Move(kind="promote", sequence=2, to=2, by="night shift", reason="Fewer misses")
MADE = Attempt(Ref("m", 2), 2, "night shift", "Fewer misses")
FAILED = replace(MADE, failure="MLflow is not answering.")


def after(*history, live=None):
    champion = history[-1].to
    return Overview(
        name="m",
        aliases={"champion": champion},
        live=live or champion,
        failure=None,
        versions=[],
        history=list(history),
        pinned=[],
        unreadable_events=0,
    )


def test_a_move_is_announced_only_while_its_version_is_live():
    assert outcome_of(MADE, after(FIRST, OURS)).detail == "Version 2 is live."
    assert outcome_of(MADE, after(FIRST, OURS, live=1)) is None
    assert outcome_of(MADE, None) is None


def test_a_rivals_move_to_the_same_version_is_not_the_visitors_success():
    finding = outcome_of(FAILED, after(FIRST, OURS.model_copy(update={"by": "day shift"})))
    assert (finding.tone, finding.headline) == ("unsure", "Version 2 is the champion, but not by your move")


def test_a_move_whose_reply_was_lost_never_shows_as_failed():
    assert outcome_of(FAILED, after(FIRST, OURS)).tone == "clear"
    assert outcome_of(FAILED, after(FIRST, OURS, Move(kind="rollback", sequence=3, to=1))) is None


def test_a_failure_shows_during_an_outage_and_as_past_after_it():
    assert outcome_of(FAILED, None).headline == "Your move to version 2 was not confirmed"
    finding = outcome_of(FAILED, after(FIRST))
    assert finding.headline == "Version 2 is not the champion"
    assert finding.detail == "The answer when you tried: MLflow is not answering."
