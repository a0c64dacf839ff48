import pytest

from plumeline.registry.moves import fallbacks, moves_from
from plumeline.schema.history import Event, parse_events


def story(*steps):
    """Each step is a move's kind and version, and what a node then said."""
    events = []
    for sequence, (kind, version, *words) in enumerate(steps, 1):
        events += [Event(kind=word, sequence=sequence, to=version, reason="why") for word in (kind, *words)]
    return moves_from(events)


def test_a_move_that_several_nodes_saw_is_shown_once_under_its_real_author():
    events = [
        Event(kind=kind, sequence=1, to=2, by=kind) for kind in ("observed", "promote", "observed", "served")
    ]
    assert [(move.kind, move.by, move.served) for move in moves_from(events)] == [
        ("promote", "promote", True)
    ]


def test_a_node_that_writes_late_does_not_change_the_order():
    order = [("promote", 1, 2), ("promote", 2, 3), ("observed", 1, 2)]
    assert [move.to for move in moves_from(Event(kind=k, sequence=s, to=v) for k, s, v in order)] == [2, 3]


def test_promoting_the_same_version_after_its_alias_was_deleted_is_a_move_of_its_own():
    assert [move.served for move in story(("promote", 2, "served"), ("promote", 2))] == [True, False]


def test_a_failure_keeps_its_reason():
    assert [(move.served, move.failure) for move in story(("promote", 2, "failed"))] == [(False, "why")]


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([], []),
        ([("first", 1, "served"), ("promote", 2, "served"), ("promote", 3, "served")], [3, 2, 1]),
        ([("first", 1, "served"), ("observed", 2, "failed"), ("promote", 3)], [1]),
        (
            [
                ("first", 1, "served"),
                ("promote", 2, "served"),
                ("promote", 3, "served"),
                ("rollback", 2, "served"),
            ],
            [2, 1],
        ),
        ([("first", 1, "served"), ("promote", 2, "served"), ("promote", 1, "served")], [1, 2]),
        (
            [("first", 1, "served"), ("promote", 2, "served"), ("promote", 1, "served"), ("rollback", 2)],
            [2, 1],
        ),
    ],
)
def test_fallbacks_are_the_champions_that_served_and_were_not_undone(steps, expected):
    assert fallbacks(story(*steps)) == expected


def test_events_that_cannot_be_read_are_passed_over():
    good = Event(kind="promote", sequence=1, to=2)
    odd = ["", "{", '{"kind": "shadow", "sequence": 2, "to": 3}', good.model_dump_json().replace('Z"', '"')]
    assert parse_events([*odd, good.model_dump_json()]) == [good]


def test_a_long_report_is_cut_to_fit_and_keeps_its_refusals():
    report = [f"Passed: {n} {'x' * 90}" for n in range(100)] + ["Refused: worse"]
    event = Event(kind="promote", sequence=1, to=2, reason="é" * 3000, gate=report).shortened()
    assert len(event.model_dump_json()) < 5000 and (event.gate[0], event.gate[-1]) == (report[0], report[-1])
