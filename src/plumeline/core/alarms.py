"""Alarms from a sequence of frames: regions are linked over time, and one that persists raises an alarm."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from plumeline.core.geometry import Floats, areas, intersections
from plumeline.core.prediction import Box, Prediction
from plumeline.core.video_lines import Alarm

SUSTAIN = 0.5
"""Hysteresis: an alarm needs the threshold to start, and is then followed down to this share of it."""
_CONFIRM_SIGHTINGS = 3
_CONFIRM_SECONDS = 1.0
_CANDIDATE_MISSES = 1
_ALARM_MISSES = 3
_ALARM_GAP_SECONDS = 2.0
_LINK_OVERLAP = 0.3
_IGNORED_SHARE = 0.5


@dataclass
class _Track:
    onset: float
    end: float
    latest: Box
    region: Box
    first_area: float | None
    area: float | None = None
    peak: float = 0
    sightings: int = 0
    misses: int = 0
    confirmed: float | None = None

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


def _around(boxes: Sequence[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def _linked(a: Box, b: Box) -> bool:
    """Judged by the smaller box, because a plume grows and splits."""
    pair = np.array([a, b], np.float32)
    return bool(intersections(pair[:1], pair[1:])[0, 0] >= _LINK_OVERLAP * max(areas(pair).min(), 1e-6))


def _covered(box: Box, zones: Floats) -> float:
    """The share of the box that lies in any zone. Their edges cut it into cells, each in or out."""
    if not len(zones):
        return 0
    corners = np.vstack([zones.reshape(-1, 2).clip(box[:2], box[2:]), box[:2], box[2:]])
    xs, ys = np.unique(corners[:, 0]), np.unique(corners[:, 1])
    x, y = (xs[:-1, None] + xs[1:, None]) / 2, (ys[:-1, None] + ys[1:, None]) / 2
    inside = ((zones[:, 0] < x) & (x < zones[:, 2])) @ ((zones[:, 1] < y) & (y < zones[:, 3])).T
    cells = np.outer(np.diff(xs), np.diff(ys))
    return float(cells[inside].sum() / max(cells.sum(), 1e-9))


class AlarmTracker:
    def __init__(self, threshold: float, ignore: Sequence[Box] = ()) -> None:
        self._threshold, self._zones = threshold, np.array(ignore, np.float32).reshape(-1, 4)
        self._tracks: list[_Track] = []
        self._ended: list[Alarm] = []

    def _counts(self, found: Prediction) -> bool:
        return (
            found.confidence >= SUSTAIN * self._threshold
            and _covered(found.xyxy, self._zones) < _IGNORED_SHARE
        )

    def _see(self, track: _Track, time: float, found: list[Prediction]) -> None:
        confidence = max(prediction.confidence for prediction in found)
        track.latest = _around([prediction.xyxy for prediction in found])
        track.region, track.peak = _around([track.region, track.latest]), max(track.peak, confidence)
        track.area = sum(prediction.coverage or 0 for prediction in found)
        track.end, track.misses = time, 0
        track.sightings += 1
        persisted = track.sightings >= _CONFIRM_SIGHTINGS and time - track.onset >= _CONFIRM_SECONDS - 1e-6
        if track.confirmed is None and persisted:
            track.confirmed = time

    def _lives_on(self, track: _Track, time: float) -> bool:
        track.misses += 1
        if track.confirmed is None:
            return track.misses <= _CANDIDATE_MISSES
        if track.misses <= _ALARM_MISSES or time - track.end <= _ALARM_GAP_SECONDS:
            return True
        self._ended.append(track.alarm())
        return False

    def update(self, time: float, predictions: Sequence[Prediction]) -> bool:
        """Take the next frame's predictions, best first, and tell whether an alarm is now on."""
        self._tracks.sort(key=lambda track: track.confirmed is None)  # alarms choose first, then the oldest
        claimed: list[list[Prediction]] = [[] for _ in self._tracks]
        for found in filter(self._counts, predictions):
            owner = next(
                (n for n, track in enumerate(self._tracks) if _linked(track.latest, found.xyxy)), None
            )
            if owner is not None:
                claimed[owner].append(found)
            elif found.confidence >= self._threshold:
                self._tracks.append(_Track(time, time, found.xyxy, found.xyxy, found.coverage))
                claimed.append([found])
        alive = []
        for track, seen in zip(self._tracks, claimed, strict=True):
            sighted = seen and (track.confirmed is not None or seen[0].confidence >= self._threshold)
            if sighted:
                self._see(track, time, seen)
            if sighted or self._lives_on(track, time):
                alive.append(track)
        self._tracks = alive
        return any(track.confirmed is not None for track in alive)

    def alarms(self) -> list[Alarm]:
        """Those that have ended and those still on, by onset."""
        ongoing = [track.alarm() for track in self._tracks if track.confirmed is not None]
        return sorted([*self._ended, *ongoing], key=lambda alarm: alarm.onset)
