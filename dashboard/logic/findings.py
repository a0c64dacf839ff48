"""Results in plain words. A sentence claims no more than every model that it names has found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from plumeline.core.errors import CannotSee, PlumelineError
from plumeline.schema.prediction import Box, Reply

from logic.refs import Ref
from logic.trial import Answers, ClipResult
from logic.wording import clock, listed, plain

Tone = Literal["smoke", "unsure", "clear", "note", "problem"]
NOT_CHECKED = "This could not be checked"


@dataclass(frozen=True)
class Finding:
    tone: Tone
    headline: str
    detail: str
    time: float | None = None
    """The moment of a clip that the headline names."""


def _joined(*sentences: str | None) -> str:
    return " ".join(filter(None, sentences))


def _all_of(count: int) -> str:
    return {1: "The model", 2: "Both models"}.get(count, f"All {count} models")


def _none_of(count: int) -> str:
    return "Neither model" if count == 2 else "No model"


def _titles(refs: Sequence[Ref]) -> str:
    return listed(ref.title for ref in refs)


def failures_in_words(failures: Mapping[Ref, PlumelineError]) -> str:
    return _joined(*(f"{ref.title} could not check it: {plain(error)}" for ref, error in failures.items()))


def shared_box(a: Box, b: Box) -> Box | None:
    left, top, right, bottom = max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])
    return (left, top, right, bottom) if left < right and top < bottom else None


def in_one_place(replies: Sequence[Reply]) -> bool:
    """Whether there is a spot that every one of them marked."""
    spots = {found.xyxy for found in replies[0].predictions}
    for reply in replies[1:]:
        shared = (shared_box(spot, found.xyxy) for spot in spots for found in reply.predictions)
        spots = set(filter(None, shared))
    return bool(spots)


def photo_finding(answers: Answers[Reply]) -> Finding:
    replies, failures = answers.results, failures_in_words(answers.failures)
    smoky = [ref for ref, reply in replies.items() if reply.smoke]
    clear = [ref for ref in replies if ref not in smoky]
    if not smoky:
        if blind := [error for error in answers.failures.values() if isinstance(error, CannotSee)]:
            return Finding("problem", NOT_CHECKED, plain(blind[0]))
        if failures:
            return Finding("unsure", "Only partly checked", f"{_titles(clear)} found no smoke. {failures}")
        return Finding("clear", "No smoke found", f"{_none_of(len(clear))} sees smoke in this picture.")
    if clear or failures:
        dissent = f", and {_titles(clear)} did not" if clear else ""
        detail = _joined(f"{_titles(smoky)} found smoke{dissent}.", failures, "Have a look.")
        return Finding("unsure", "Possibly smoke", detail)
    where = "it" if in_one_place(list(replies.values())) else "smoke, though in different places"
    detail = f"{_all_of(len(smoky))} found {where}."
    if coverage := max(reply.coverage or 0 for reply in replies.values()):
        share = f"about {coverage:.0%}" if coverage >= 0.01 else "less than 1%"
        detail += f" It covers {share} of the picture."
    return Finding("smoke", "Smoke found", detail)


def not_seen(results: Sequence[ClipResult]) -> str:
    """The clip's damage and its blind stretches, or an empty string."""
    damage = next((result.damage for result in results if result.damage), None)
    blindest = max((result.summary for result in results), key=lambda summary: summary.blind_frames)
    return _joined(damage, blindest.blind_note())


def notes_on(results: Sequence[ClipResult]) -> str:
    return " ".join(dict.fromkeys(note for result in results for note in result.summary.notes))


def first_alarm(results: Sequence[ClipResult]) -> float | None:
    return min((alarm.onset for result in results for alarm in result.summary.alarms), default=None)


def _first_agreement(results: Sequence[ClipResult]) -> float | None:
    """When all of them first had an alarm on at once, over the same spot."""
    shared = [(alarm.onset, alarm.end, alarm.region) for alarm in results[0].summary.alarms]
    for result in results[1:]:
        shared = [
            (max(onset, alarm.onset), min(end, alarm.end), box)
            for onset, end, region in shared
            for alarm in result.summary.alarms
            if max(onset, alarm.onset) <= min(end, alarm.end) and (box := shared_box(region, alarm.region))
        ]
    return min((onset for onset, _, _ in shared), default=None)


def clip_finding(answers: Answers[ClipResult]) -> Finding:
    results = list(answers.results.values())
    gaps = _joined(not_seen(results), failures_in_words(answers.failures))
    onsets = {
        ref: time for ref, result in answers.results.items() if (time := first_alarm([result])) is not None
    }

    def each(refs: Sequence[Ref]) -> str:
        return listed(f"{ref.title} from {clock(onsets[ref])}" for ref in refs)

    if (agreed := _first_agreement(results)) is not None and not answers.failures:
        earlier = [ref for ref, onset in onsets.items() if clock(onset) != clock(agreed)]
        before = f"Before that, without agreement: {each(earlier)}." if earlier else ""
        detail = _joined(f"{_all_of(len(results))} had an alarm on then.", before, gaps)
        return Finding("smoke", f"Smoke from {clock(agreed)}", detail, agreed)
    if onsets:
        if len(onsets) < len(results) + len(answers.failures):
            who = f"Only {_titles(list(onsets))} raised an alarm."
        else:
            who = f"The alarms are at different times or places: {each(list(onsets))}."
        start = min(onsets.values())
        return Finding("unsure", f"Possibly smoke from {clock(start)}", _joined(who, gaps), start)
    glimpsed = any(line.smoke for result in results for line in result.lines)
    glimpses = "Some frames looked like smoke, but too few in a row to raise an alarm." if glimpsed else ""
    if gaps:
        headline = "Only part of this video could be checked" if not_seen(results) else "Only partly checked"
        return Finding("unsure", headline, _joined(gaps, glimpses))
    if glimpsed:
        return Finding("unsure", "No alarm", glimpses)
    return Finding("clear", "No smoke found", f"{_none_of(len(results))} saw smoke in this video.")


def who_alarmed_first(results: Mapping[str, ClipResult]) -> Finding:
    """By the time at which each named version's first alarm was confirmed."""
    alarms = {name: result.summary.alarms for name, result in results.items() if result.summary.alarms}
    times = {name: min(alarm.confirmed for alarm in raised) for name, raised in alarms.items()}
    if not times:
        return Finding("note", "No version raised an alarm", "")
    earliest = min(times.values())
    first = [name for name, time in times.items() if time == earliest]
    later = [f"{name} alarmed at {clock(time)}." for name, time in times.items() if time > earliest]
    never = [name for name in results if name not in times]
    how = " first" if later else " together" if len(first) > 1 else ""
    onset = clock(first_alarm(list(results.values())) or 0)
    lag = f"Smoke must last to raise an alarm, and it began at {onset}."
    detail = _joined(
        *later, f"{listed(never)} never alarmed." if never else "", lag if onset != clock(earliest) else ""
    )
    return Finding("note", f"{listed(first)} alarmed{how} at {clock(earliest)}", detail, earliest)
