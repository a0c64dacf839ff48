"""Which of a dataset's classes are smoke."""

import re
from collections.abc import Collection, Sequence

from plumeline.core.errors import InvalidDataset
from plumeline.datasets.readers.tree import comparable

_NOT_SMOKE = re.compile(
    r"(^|[^a-z])(no|non|not|without)[^a-z]*smoke|smoke[^a-z]*(r\b|less|free|stack|detector|alarm)"
)


def parse_asked(option: str | None) -> list[str]:
    return [comparable(name.strip()) for name in (option or "").split(",") if name.strip()]


def is_called_smoke(name: str) -> bool:
    return "smoke" in name.lower() and not _NOT_SMOKE.search(name.lower())


def _called(wanted: str, classes: Sequence[str], aliases: Collection[tuple[str, str]]) -> list[str]:
    """By name, or else by number or colour."""
    if named := [name for name in classes if comparable(name) == wanted]:
        return named
    named = sorted({name for alias, name in aliases if alias == wanted})
    if len(set(map(comparable, named))) > 1:
        raise InvalidDataset(
            f"Class {wanted} is {' in one place and '.join(named[:2])} in another. "
            "Give --smoke-class one of those names."
        )
    return named


def smoke_among(
    classes: Sequence[str], asked: Sequence[str], aliases: Collection[tuple[str, str]], notes: list[str]
) -> list[str]:
    """`aliases` pairs each number or colour with its class."""
    if asked:
        called = {wanted: _called(wanted, classes, aliases) for wanted in asked}
        found = [name for name in classes if any(name in names for names in called.values())]
        notes += [f"No class is called {wanted}." for wanted in asked if not called[wanted]]
    elif list(classes) == ["0"]:  # YOLO labels of one class, without names
        found = ["0"]
    else:
        found = list(filter(is_called_smoke, classes))
    if classes and not found:
        raise InvalidDataset(
            f"No class is called {' or '.join(asked) or 'smoke'}. "
            f"The classes are: {', '.join(classes[:40])}. "
            "Say which one is smoke with --smoke-class."
        )
    return found
