"""Moving the alias `shadow` while others do."""

from unittest.mock import Mock

import pytest

from plumeline.core.errors import InvalidRequest
from plumeline.lifecycle import shadow
from plumeline.schema.aliases import ModelState


@pytest.fixture
def registry_with(monkeypatch):
    """Each look finds the next aliases, and no node ever answers."""
    monkeypatch.setattr(shadow, "Record", Mock())
    monkeypatch.setattr(shadow, "read_tallies", lambda *_: [])
    return lambda *looks: Mock(state=Mock(side_effect=[ModelState("m", 1, one) for one in looks]))


@pytest.mark.parametrize(
    ("then", "said"),
    [
        ({"champion": 1, "shadow": 3}, "replaced it with version 3"),
        ({"champion": 1}, "stopped or deleted it"),
        ({"champion": 2}, "made it the champion"),
    ],
)
def test_whoever_waits_for_a_shadow_is_told_that_someone_has_moved_it(registry_with, then, said):
    with pytest.raises(InvalidRequest, match=said):
        shadow.start_shadow(registry_with({"champion": 1}, then), "m", "2")


@pytest.mark.parametrize(("before", "replaced"), [({}, None), ({"shadow": 2}, None), ({"shadow": 3}, 3)])
def test_the_shadow_that_is_replaced_is_named(registry_with, before, replaced):
    assert shadow.start_shadow(registry_with({"champion": 1} | before), "m", "2", wait=False) == replaced
