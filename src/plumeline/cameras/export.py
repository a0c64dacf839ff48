"""Reviewed alarms as a COCO dataset. A person gave each verdict, and a model drew each box."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np

from plumeline.cameras.alarming import touch
from plumeline.cameras.store.alarms import AlarmPicture, Alarms
from plumeline.core.errors import InvalidRequest, NotFound
from plumeline.core.geometry import Size
from plumeline.media import images
from plumeline.schema.cameras import AlarmRecord, utc
from plumeline.schema.prediction import Prediction

_EVENT_GAP = timedelta(hours=2)
_TRAIN_PER_VAL = 4
_AWAITS_REVIEW = "they also show an alarm that is not reviewed"
_INFO = {"description": "Reviewed alarms. Boxes and masks are model-labelled.", "labels": "model-labelled"}


def events_of(alarms: Sequence[AlarmRecord]) -> list[list[AlarmRecord]]:
    """Alarms that follow closely on one camera show one scene. So does smoke on several: it is one fire."""
    events: list[list[AlarmRecord]] = []
    latest: dict[str | None, AlarmRecord] = {}
    event_of: dict[str, list[AlarmRecord]] = {}
    for alarm in sorted(alarms, key=lambda alarm: alarm.onset):
        events.append(event := [alarm])
        event_of[alarm.id] = event
        for key in [alarm.camera, None] if alarm.verdict == "smoke" else [alarm.camera]:
            other = latest.get(key, alarm)
            if alarm.onset - other.end <= _EVENT_GAP and (earlier := event_of[other.id]) is not event:
                earlier += event
                event_of |= dict.fromkeys((member.id for member in event), earlier)
                event.clear()
                event = earlier
            latest[key] = max(other, alarm, key=lambda one: one.end)
    return [event for event in events if event]


def splits_of(alarms: Sequence[AlarmRecord], earlier: Mapping[str, str]) -> dict[str, str]:
    """By alarm. Every fifth event of each kind is `val`, and an event stays where it was first put.

    Smoke starts with its second, since training cannot do without some to validate on.
    """
    splits: dict[str, str] = {}
    tallies: dict[bool, Counter[str]] = defaultdict(Counter)
    for event in events_of(alarms):
        has_smoke = any(alarm.verdict == "smoke" for alarm in event)
        tally = tallies[has_smoke]
        train_before_val = _TRAIN_PER_VAL * tally["val"] + (1 if has_smoke else _TRAIN_PER_VAL)
        fresh = "val" if tally["train"] >= train_before_val else "train"
        split = next((earlier[alarm.id] for alarm in event if alarm.id in earlier), fresh)
        tally[split] += 1
        splits |= {alarm.id: earlier.get(alarm.id, split) for alarm in event}
    return splits


class _Timeline:
    """When each of one camera's alarms lasted."""

    def __init__(self, alarms: Sequence[AlarmRecord]) -> None:
        self._alarms = alarms
        self._onsets = np.array([alarm.onset.timestamp() for alarm in alarms])
        self._closings = np.array([alarm.closed.timestamp() if alarm.closed else np.inf for alarm in alarms])

    def at(self, time: float) -> list[AlarmRecord]:
        time = utc(time).timestamp()  # rounded as the alarms' times are
        lasting = (self._onsets <= time) & (time <= self._closings)
        return [self._alarms[index] for index in np.flatnonzero(lasting).tolist()]


def _label(alarm: AlarmRecord, picture: AlarmPicture, timeline: _Timeline) -> list[Prediction] | str:
    """The smoke in the picture, or else why that is not known."""
    showing = [alarm, *timeline.at(picture.time)]
    if picture.after_review:
        return "they came after the review"
    if any(other.verdict is None for other in showing):
        return _AWAITS_REVIEW
    if picture.reply and picture.reply.ignored:
        return "they may show smoke in an ignored zone"
    if not (fires := [other.region for other in showing if other.verdict == "smoke"]):
        return []
    if picture.moment == "before" or not picture.reply:
        return "they may show smoke that was still too faint to mark"
    found = [one for one in picture.reply.predictions if any(touch(one.xyxy, fire) for fire in fires)]
    if not all(any(touch(one.xyxy, fire) for one in found) for fire in fires):
        return "the model did not mark the smoke in them"
    return found


def _size_of(picture: AlarmPicture) -> Size:
    if picture.reply:
        return picture.reply.image.width, picture.reply.image.height
    return images.decode(picture.jpeg, long_side=64).size


def _annotation(found: Prediction, number: int, image: int) -> dict[str, Any]:
    left, top, *_ = found.xyxy
    annotation = {"id": number, "image_id": image, "category_id": 1, "iscrowd": 0, "score": found.confidence}
    shape = {"bbox": [left, top, found.width, found.height], "area": found.width * found.height}
    return annotation | shape | ({"segmentation": found.rle.model_dump()} if found.rle else {})


@dataclass
class Export:
    folder: Path
    alarms: int = 0
    pictures: Counter[tuple[str, str]] = field(default_factory=Counter)
    """By split, and `smoke` or `false`."""
    left_out: Counter[str] = field(default_factory=Counter)
    """Pictures, by the reason."""
    _files: dict[str, dict[str, Any]] = field(default_factory=dict)

    def add(self, alarm: AlarmRecord, picture: AlarmPicture, smoke: list[Prediction], split: str) -> None:
        kind = "smoke" if smoke else "false"
        name = f"{kind}/{split}/{alarm.camera}-{alarm.id}-{picture.moment}.jpg"
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_bytes(picture.jpeg)
        self.pictures[split, kind] += 1
        empty = {"info": _INFO, "categories": [{"id": 1, "name": "smoke"}], "images": [], "annotations": []}
        coco = self._files.setdefault(split, empty)
        number = len(coco["images"]) + 1
        width, height = _size_of(picture)
        origin = alarm.model_dump(mode="json", include={"camera", "model", "reviewer"}) | {"alarm": alarm.id}
        coco["images"].append({"id": number, "file_name": name, "width": width, "height": height} | origin)
        for found in smoke:
            coco["annotations"].append(_annotation(found, len(coco["annotations"]) + 1, number))

    def finish(self) -> None:
        for split, coco in self._files.items():
            (self.folder / f"{split}.json").write_text(json.dumps(coco, indent=1))


def export(store: Alarms, folder: Path) -> Export:
    """Every reviewed alarm that is still stored. They count as exported only once all is written."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InvalidRequest(f"{folder} is not empty. Give a new folder.")
    by_camera = defaultdict(list)
    for alarm in store.all(by=None):
        if alarm.verdict or not (alarm.shadow and alarm.twin):  # the champion's review covers its twin
            by_camera[alarm.camera].append(alarm)
    if not (reviewed := [alarm for own in by_camera.values() for alarm in own if alarm.verdict]):
        raise InvalidRequest("No alarm has been reviewed. Mark some on the dashboard's Alarms page.")
    splits = splits_of(reviewed, store.splits())
    timelines = {camera: _Timeline(own) for camera, own in by_camera.items()}
    result = Export(folder)
    written = set()
    used = set()
    unfinished = set()
    for alarm in reviewed:
        for moment in alarm.pictures:
            try:
                picture = store.picture(alarm.id, moment)
            except NotFound:
                result.left_out["they were deleted meanwhile"] += 1
                continue
            label = _label(alarm, picture, timelines[alarm.camera])
            if isinstance(label, str):
                result.left_out[label] += 1
                if label == _AWAITS_REVIEW:
                    unfinished.add(alarm.id)
                continue
            used.add(alarm.id)
            if (alarm.camera, picture.time) not in written:  # two alarms may share a picture
                written.add((alarm.camera, picture.time))
                result.add(alarm, picture, label, splits[alarm.id])
    result.finish()
    result.alarms = len(used)
    for alarm in reviewed:
        if alarm.id not in unfinished:
            store.mark_exported(alarm, splits[alarm.id])
    return result
