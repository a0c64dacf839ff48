import pytest

from plumeline.lifecycle.overview import Overview
from plumeline.schema.history import Move
from plumeline.schema.status import ModelStatus, RolloutFailure

from logic.rollout import rollout_of


def words(champion, seen, live, failed=None):
    """With the champion that the registry has, and the one that the node has seen."""
    failure = failed and RolloutFailure(version=failed, reason="It is corrupt.")
    status = ModelStatus(
        name="m", ready=True, live=live, aliases={"champion": seen}, loaded=[], failure=failure
    )
    overview = Overview(
        name="m",
        aliases={"champion": champion} if champion else {},
        live=None,
        failure=None,
        versions=[],
        history=[Move(kind="promote", sequence=1, to=champion or seen)],
        pinned=[],
        unreadable_events=0,
    )
    finding = rollout_of(overview.on_node(status), status)
    return finding and f"{finding.headline}. {finding.detail}"


@pytest.mark.parametrize(
    ("state", "start"),
    [
        ((2, 1, 1), "Version 2 is going live. Step 1 of 2"),
        ((2, 2, 1), "Version 2 is going live. Step 2 of 2"),
        ((2, 2, 1, 2), "The champion is not live. It is corrupt. Version 1 goes on serving."),
        ((3, 2, 1, 2), "Version 3 is going live. Step 1 of 2"),
        ((1, 1, None), "Version 1 is on call"),
        ((None, 2, 2), "There is no champion. Version 2 was deleted. Version 2 goes on serving."),
    ],
)
def test_each_stage_of_a_rollout_has_its_sentence(state, start):
    assert words(*state).startswith(start)


def test_a_live_champion_needs_none():
    assert words(2, 2, 2) is None
