"""Signs that a recording's times are not what its row says. A picture's time comes only from its place."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from plumeline.core.words import counted
from plumeline.datasets.footage import Recording

_DIGITS = re.compile(r"\d+")
_UNIX_TIMES = range(10**9, 2 * 10**9)


def _step(before: str, after: str) -> range | None:
    """Over the first number in which the names differ. Each folder may count by itself."""
    (folder, _, name), (next_folder, _, next_name) = before.rpartition("/"), after.rpartition("/")
    numbers = zip(map(int, _DIGITS.findall(name)), map(int, _DIGITS.findall(next_name)), strict=False)
    return next((range(a, b) for a, b in numbers if a != b and folder == next_folder), None)


def _holes(names: Sequence[str], interval: float) -> Iterator[tuple[str, int]]:
    """The picture before each, and its size. Only names that count by one, or are Unix times, can tell."""
    steps = [(a, step.start, step.stop) for a, b in pairwise(names) if (step := _step(a, b))]
    is_counter = 2 * sum(stop - start == 1 for _, start, stop in steps) > len(names)
    for name, start, stop in steps:
        is_time_of_day = start % 100 == 59 and stop % 100 == 0
        if is_counter:
            missing = 0 if is_time_of_day else stop - start - 1
        else:
            missing = round((stop - start) / interval) - 1 if start in _UNIX_TIMES else 0
        if missing > 0:
            yield name, missing


def doubts(recording: Recording) -> list[str]:
    if not (interval := recording.interval):
        return []
    notes = []
    if holes := list(_holes(recording.files, interval)):
        notes.append(
            f"By the names, it lacks {counted(sum(missing for _, missing in holes), 'picture')}, the first "
            f"after {holes[0][0]}. The others count as {interval:g} s apart, so the onset may fall on the "
            "wrong one. Put an empty file in the place of each, or count the onset without them."
        )
    if recording.onset and recording.onset < interval:
        notes.append(
            f"Its onset at {recording.onset:g} s comes before the second frame, at {interval:g} s. "
            "Write it in seconds, and not in minutes or frames."
        )
    return notes
