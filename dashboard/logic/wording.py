"""Words for visitors, who have a browser and no terminal."""

import re
from collections.abc import Iterable

from plumeline.core.errors import BrokenMedia, PlumelineError, Unauthorized

_FOR_A_TERMINAL = re.compile(r"\bcurl\b|(?<!\S)--[a-z]|\b(PLUMELINE|MLFLOW)_|\bplumeline [a-z]|^See /")
_ADDRESS = r"https?://\S+?(?=[.,]?(\s|$))"
_NOTHING_LEFT = "The dashboard is not set up to do this. Tell whoever runs it."


def without_commands(text: str) -> str:
    """Without the sentences about commands, options and variables, and without the services' addresses."""
    text = re.sub(_ADDRESS, "The service", re.sub(f" at {_ADDRESS}", "", text))
    sentences = re.split(r"(?<=\.) (?=[A-Z(])", text)
    return " ".join(sentence for sentence in sentences if not _FOR_A_TERMINAL.search(sentence))


def plain(error: PlumelineError) -> str:
    if isinstance(error, Unauthorized) and not without_commands(str(error)):
        return "The service does not accept this dashboard's key. Tell whoever runs it."
    if isinstance(error, BrokenMedia):  # in brackets is what the decoder said
        return without_commands(re.sub(r" \(.*\)", "", str(error)))
    return without_commands(str(error)) or _NOTHING_LEFT


def may_pass(error: Exception) -> bool:
    """Whether trying again can help. It cannot where the fault is in the file or the version."""
    return not isinstance(error, PlumelineError) or error.status not in (400, 409, 413, 415, 422)


def refusals_and_rest(report: Iterable[str]) -> tuple[str, str]:
    """Of the gate's report, a line for each check."""
    lines = [without_commands(line) for line in report]
    refusals = [line for line in lines if line.startswith("Refused")]
    return "\n".join(refusals), "\n".join(line for line in lines if line not in refusals)


def listed(names: Iterable[object]) -> str:
    *first, last = map(str, names)
    return f"{', '.join(first)} and {last}" if first else last


def clock(seconds: float) -> str:
    minutes, tenths = divmod(round(10 * seconds), 600)
    start = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else minutes
    return f"{start}:{tenths / 10:04.1f}"


def score_and_threshold(score: float, threshold: float, name: str = "score") -> str:
    """With as many decimals as tell them apart."""
    digits = next((n for n in range(3) if f"{score:.{n}%}" != f"{threshold:.{n}%}"), 0)
    return f"{name} {score:.{digits}%}, threshold {threshold:.{digits}%}"
