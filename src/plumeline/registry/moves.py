"""Where `champion` has pointed, worked out from append-only events.

A writer numbers a move one past the last that it read. Several nodes that see one move therefore write
the same number, and reading merges them.
"""

from collections.abc import Iterable

from plumeline.schema.history import Event, Move


def moves_from(events: Iterable[Event]) -> list[Move]:
    """Oldest first."""
    ordered = sorted(events, key=lambda event: (event.sequence, event.at))
    moves: list[Move] = []
    places: dict[tuple[int, int], int] = {}
    for event in (event for event in ordered if event.kind not in ("served", "failed")):
        place = places.get((event.sequence, event.to), len(moves) - 1)
        repeated = moves and event.kind != "observed" and event.sequence > moves[place].sequence
        if not moves or moves[place].to != event.to or repeated:
            place = len(moves)
            moves.append(Move(**event.model_dump()))
        elif moves[place].kind == "observed" and event.kind != "observed":
            moves[place] = Move(**event.model_dump())
        places[event.sequence, event.to] = place
    for event in ordered:
        if (known := places.get((event.sequence, event.to))) is not None:
            moves[known].served |= event.kind == "served"
            moves[known].failure = event.reason if event.kind == "failed" else moves[known].failure
    return moves


def next_sequence(moves: list[Move]) -> int:
    return 1 + max((move.sequence for move in moves), default=0)


def fallbacks(moves: Iterable[Move]) -> list[int]:
    """Champions that really served, the latest first, without those that a rollback undid."""
    stack: list[int] = []
    for move in moves:
        if move.kind == "rollback" and move.to in stack:
            while stack[-1] != move.to:
                stack.pop()
        elif move.served:
            stack.append(move.to)
    return list(dict.fromkeys(reversed(stack)))
