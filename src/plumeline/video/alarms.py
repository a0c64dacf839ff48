"""Alarms from a sequence of frames: regions are linked over time, and one that persists raises an alarm.

It takes fewer sightings where a `Memory` has found the place new, and more where familiar.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from plumeline.core.geometry import areas, intersections
from plumeline.schema.prediction import Box, Prediction, with_odds
from plumeline.schema.video_lines import Alarm
from plumeline.schema.zones import is_ignored

_SUSTAIN = 0.5
"""Hysteresis: an alarm needs the threshold to start, and is then followed down to this share of it."""
CONFIRM_SIGHTINGS = 3
"""Sightings are counted, and not seconds, since a time-lapse shows an hour in one."""
_MEMORY_ODDS = 9
"""The factor by which a new place raises the odds of smoke, and a familiar one lowers them.

At a threshold of 0.5, a full sighting then takes 0.1 in the first and 0.9 in the second.
"""
_ROUNDING = 1e-6
_CANDIDATE_MISSES = 1
_ALARM_MISSES = 3
_ALARM_GAP_SECONDS = 2.0
_LINK_OVERLAP = 0.3
_MOST_TRACKS = 256
"""Nothing ends while a camera is blind, so without a limit its tracks could pile up."""


@dataclass(frozen=True)
class AlarmEvent:
    kind: Literal["opened", "updated", "closed"]
    id: int
    """From 1, in the order in which one tracker's alarms opened."""
    alarm: Alarm


@dataclass(eq=False)
class Track:
    onset: float
    end: float
    latest: Box
    region: Box
    first_area: float | None
    area: float | None = None
    peak: float = 0
    sightings: float = 0
    """Each counts for its `worth`."""
    misses: int = 0
    missing_seconds: float = 0
    """Since it was last seen, without the time in which nothing could be."""
    confirmed: float | None = None
    id: int = 0

    def alarm(self) -> Alarm:
        assert self.confirmed is not None
        growth = self.area / self.first_area if self.area and self.first_area else None
        return Alarm(
            onset=self.onset,
            confirmed=self.confirmed,
            end=self.end,
            peak=self.peak,
            region=self.region,
            growth=growth,
        )


@dataclass
class TrackerState:
    """All that a tracker remembers. Another can go on from it, with another threshold or other zones."""

    time: float = 0
    opened: int = 0
    tracks: list[Track] = field(default_factory=list)


def lowest_confidence(threshold: float) -> float:
    """How far down a reply must reach for a tracker with this threshold. Lower does no harm."""
    return min(_SUSTAIN * threshold, float(with_odds(threshold, 1 / _MEMORY_ODDS)))


def worth(found: Prediction, threshold: float) -> float:
    """How many sightings a prediction counts for.

    In a new place, that is its raised odds over the threshold's, so that a clear one confirms an alarm.
    In a familiar place it takes three times as many, so the memory can put off an alarm and never forbid it.
    """
    confidence = found.confidence
    if found.novelty == "new" and confidence >= with_odds(threshold, 1 / _MEMORY_ODDS):
        if confidence >= with_odds(threshold, CONFIRM_SIGHTINGS / _MEMORY_ODDS):
            return CONFIRM_SIGHTINGS
        return _MEMORY_ODDS * confidence * (1 - threshold) / (threshold * (1 - confidence))
    if confidence < threshold:
        return 0
    if found.novelty == "familiar" and confidence < with_odds(threshold, _MEMORY_ODDS):
        return 1 / CONFIRM_SIGHTINGS
    return 1


def around(boxes: Sequence[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def _linked(a: Box, b: Box) -> bool:
    """Judged by the smaller box, because a plume grows and splits."""
    pair = np.array([a, b], np.float32)
    smaller = max(float(areas(pair).min()), 1e-6)
    return bool(intersections(pair[:1], pair[1:])[0, 0] >= _LINK_OVERLAP * smaller)


class AlarmTracker:
    def __init__(
        self, threshold: float, ignore: Sequence[Box] = (), state: TrackerState | None = None
    ) -> None:
        """`state` is updated in place."""
        self._threshold = threshold
        self._zones = ignore
        self._state = state or TrackerState()

    @property
    def on(self) -> bool:
        return any(track.confirmed is not None for track in self._state.tracks)

    def _worth(self, found: Sequence[Prediction]) -> float:
        return max(worth(prediction, self._threshold) for prediction in found)

    def _counts(self, found: Prediction) -> bool:
        is_followed = found.confidence >= _SUSTAIN * self._threshold or self._worth([found]) > 0
        return is_followed and not is_ignored(found, self._zones)

    def _see(self, track: Track, time: float, found: list[Prediction]) -> list[AlarmEvent]:
        confidence = max(prediction.confidence for prediction in found)
        track.latest = around([prediction.xyxy for prediction in found])
        track.region = around([track.region, track.latest])
        track.peak = max(track.peak, confidence)
        track.area = sum(prediction.coverage or 0 for prediction in found)
        track.end = time
        track.misses = 0
        track.missing_seconds = 0
        track.sightings += self._worth(found)
        if track.confirmed is not None:
            return [AlarmEvent("updated", track.id, track.alarm())]
        if track.sightings < CONFIRM_SIGHTINGS - _ROUNDING:
            return []
        track.confirmed = time
        self._state.opened += 1
        track.id = self._state.opened
        return [AlarmEvent("opened", track.id, track.alarm())]

    def _lives_on(self, track: Track, time: float) -> bool:
        track.misses += 1
        track.missing_seconds += time - self._state.time
        if track.confirmed is None:
            return track.misses <= _CANDIDATE_MISSES
        return track.misses <= _ALARM_MISSES or track.missing_seconds <= _ALARM_GAP_SECONDS + _ROUNDING

    def update(self, time: float, predictions: Sequence[Prediction], blind: bool = False) -> list[AlarmEvent]:
        """Take the next frame's predictions, best first, and tell what they changed.

        In a `blind` frame, smoke that passes the threshold is a sighting, and nothing is a miss.
        """
        if blind:
            predictions = [found for found in predictions if found.confidence >= self._threshold]
        tracks = self._state.tracks
        tracks.sort(key=lambda track: track.confirmed is None)  # alarms choose first, then the oldest
        claimed: list[list[Prediction]] = [[] for _ in tracks]
        for found in filter(self._counts, predictions):
            owner = next((n for n, track in enumerate(tracks) if _linked(track.latest, found.xyxy)), None)
            if owner is not None:
                claimed[owner].append(found)
            elif self._worth([found]):
                tracks.append(Track(time, time, found.xyxy, found.xyxy, found.coverage))
                claimed.append([found])
        alive, events = [], []
        for track, seen in zip(tracks, claimed, strict=True):
            sighted = seen and (track.confirmed is not None or self._worth(seen) > 0)
            if sighted:
                events += self._see(track, time, seen)
            if sighted or blind or self._lives_on(track, time):
                alive.append(track)
            elif track.confirmed is not None:
                events.append(AlarmEvent("closed", track.id, track.alarm()))
        stale = sorted(alive, key=lambda track: -track.end)[_MOST_TRACKS:]
        events += [AlarmEvent("closed", t.id, t.alarm()) for t in stale if t.confirmed is not None]
        self._state.tracks = [track for track in alive if track not in stale]
        self._state.time = time
        return events
