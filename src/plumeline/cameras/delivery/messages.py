"""What each destination is told of an event."""

import json
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime

from pydantic import BaseModel

from plumeline.cameras.config.model import Destination
from plumeline.cameras.health import StateChange
from plumeline.cameras.store.outbox import Message
from plumeline.schema.cameras import AlarmRecord, CameraStatus, EventType, local_time

TEST = "test"


def _messages(
    destinations: Sequence[Destination],
    kind: str,
    subject: str,
    data: BaseModel | None,
    picture: bytes | None = None,
) -> list[Message]:
    content = data.model_dump(mode="json") if data else {}
    body = json.dumps({"type": kind, "timestamp": datetime.now(UTC).isoformat(), "data": content})
    identity = f"msg_{secrets.token_hex(12)}"
    return [
        Message(identity, destination.key, subject, kind, body, picture if destination.apprise else None)
        for destination in destinations
    ]


def of_alarm(
    destinations: Sequence[Destination], kind: EventType, alarm: AlarmRecord, picture: bytes | None = None
) -> list[Message]:
    """Nobody is told of a shadow's."""
    wanting = [one for one in destinations if kind in one.wanted and not alarm.shadow]
    return _messages(wanting, kind, alarm.id, alarm, picture)


def of_camera(
    destinations: Sequence[Destination], change: StateChange, camera: CameraStatus
) -> list[Message]:
    """Only those who heard of a trouble hear of its end, or dawn would page everyone."""
    wanting = [one for one in destinations if change.type in one.wanted]
    if change.type == "camera.ok":
        wanting = [one for one in wanting if one.wanted & change.ends]
    return _messages(wanting, change.type, camera.name, camera)


def of_test(destination: Destination, picture: bytes | None) -> Message:
    return _messages([destination], TEST, TEST, None, picture)[0]


def in_words(message: Message) -> tuple[str, str]:
    """A title and a text. Each gives its time, since a message may be hours late."""
    data = json.loads(message.body)["data"]
    if message.type == TEST:
        return "Plumeline test", "Smoke alarms will arrive here."
    if message.type.startswith("camera"):
        camera = CameraStatus(**data)
        if camera.state == "ok":
            return f"Camera {camera.name} is back", f"It has been watched since {local_time(camera.since)}."
        title = f"Camera {camera.name} is {camera.state}"
        return title, f"{camera.reason} Smoke would be missed, since {local_time(camera.since)}."
    alarm = AlarmRecord(**data)
    if message.type == "alarm.closed":
        return (
            f"Alarm closed at {alarm.camera}",
            f"Smoke was last seen {local_time(alarm.end)}. Alarm {alarm.id}.",
        )
    return (
        f"Smoke at {alarm.camera}",
        f"First seen {local_time(alarm.onset)}, confidence {alarm.peak:.0%}. Alarm {alarm.id}.",
    )
