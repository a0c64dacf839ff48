"""From a camera's looks to its alarms, one for each fire. No I/O, and no clock but the looks' times.

The tracker follows regions. A fire splits into several, and fades for minutes, so a camera's alarm takes in
every tracked region that touches it, and stays open for `hold` seconds after the last sighting.
"""

from dataclasses import dataclass, field

from plumeline.cameras.config.model import Camera
from plumeline.schema import zones
from plumeline.schema.prediction import Box, ImageSize, Reply, resized
from plumeline.schema.video_lines import Alarm
from plumeline.video.alarms import AlarmEvent, AlarmTracker, TrackerState, around, worth


def touch(a: Box, b: Box) -> bool:
    return a[0] <= b[2] and b[0] <= a[2] and a[1] <= b[3] and b[1] <= a[3]


def counted(camera: Camera, reply: Reply) -> Reply:
    """The reply at the camera's threshold, and without its zones."""
    return zones.outside(reply.at(camera.confidence or reply.own_threshold), camera.ignore)


def with_sightings(camera: Camera, reply: Reply) -> Reply:
    """The same, with the fainter predictions that count towards an alarm because they are new."""
    verdict = counted(camera, reply)
    candidates = zones.outside(reply, camera.ignore).predictions
    sightings = [found for found in candidates if worth(found, verdict.threshold)]
    coverage = verdict.model_copy(update={"predictions": sightings}).at(0).coverage
    return verdict.model_copy(update={"predictions": sightings, "coverage": coverage})


@dataclass
class Fire:
    id: int
    alarm: Alarm
    root: Box
    """Where it was confirmed."""
    latest: Box
    tracks: set[int] = field(default_factory=set)
    quiet_seconds: float = 0

    def touches(self, box: Box) -> bool:
        """Not by its whole region: a cloud that has crossed the picture would hide any later fire."""
        return touch(self.root, box) or touch(self.latest, box)

    def take_in(self, part: Alarm) -> None:
        self.alarm = self.alarm.model_copy(
            update={
                "end": max(self.alarm.end, part.end),
                "peak": max(self.alarm.peak, part.peak),
                "region": around([self.alarm.region, part.region]),
            }
        )


@dataclass
class Alarming:
    """Plain data, which is stored after each look."""

    tracker: TrackerState = field(default_factory=TrackerState)
    fires: list[Fire] = field(default_factory=list)
    opened: int = 0
    time: float | None = None
    """Of the last look, unless there has been a break since."""
    image: ImageSize | None = None
    """Of the last look. All boxes are in its pixels."""

    @property
    def onsets(self) -> set[float]:
        """Of the regions that may yet be confirmed."""
        return {track.onset for track in self.tracker.tracks if track.confirmed is None}

    def pause(self) -> None:
        """The time until the next look was not watched, and so does not count as free of smoke."""
        self.time = None

    def _resize(self, image: ImageSize) -> None:
        """A fire stays the same one when its camera changes resolution."""
        old, self.image = self.image, image
        if not old or old == image:
            return
        for track in self.tracker.tracks:
            track.latest = resized(track.latest, old, image)
            track.region = resized(track.region, old, image)
        for fire in self.fires:
            fire.root = resized(fire.root, old, image)
            fire.latest = resized(fire.latest, old, image)
            fire.alarm = fire.alarm.model_copy(update={"region": resized(fire.alarm.region, old, image)})

    def _fire_of(self, event: AlarmEvent) -> Fire:
        region = event.alarm.region
        fire = next((fire for fire in self.fires if event.id in fire.tracks), None)
        fire = fire or next((fire for fire in self.fires if fire.touches(region)), None)
        if not fire:
            self.opened += 1
            self.fires.append(fire := Fire(self.opened, event.alarm, region, region))
        return fire

    def _follow(self, events: list[AlarmEvent]) -> set[int]:
        """Give each of the tracker's events to its fire, and return the fires that were sighted."""
        latest = {track.id: track.latest for track in self.tracker.tracks}
        sighted: dict[int, list[Box]] = {}
        for event in events:
            fire = self._fire_of(event)
            if event.kind == "closed":
                fire.tracks.discard(event.id)
                continue
            fire.tracks.add(event.id)
            fire.take_in(event.alarm)
            sighted.setdefault(fire.id, []).append(latest.get(event.id, event.alarm.region))
            fire.latest = around(sighted[fire.id])
        return set(sighted)

    def look(self, camera: Camera, time: float, reply: Reply) -> list[AlarmEvent]:
        """Take the next look's reply, which must reach down to `lowest_confidence(threshold)`.

        Unless it has been through a `Memory`, every alarm takes three sightings.
        """
        self._resize(reply.image)
        verdict = counted(camera, reply)
        blind = reply.blind is not None
        known = self.opened
        tracker = AlarmTracker(verdict.threshold, camera.ignore, self.tracker)
        sighted = self._follow(tracker.update(time, reply.predictions, blind))
        watched = 0 if blind or self.time is None else max(0, time - self.time)
        self.time = None if blind else time
        events = []
        for fire in list(self.fires):
            glimpsed = any(fire.touches(found.xyxy) for found in verdict.predictions)
            fire.quiet_seconds = 0 if glimpsed or fire.id in sighted else fire.quiet_seconds + watched
            if fire.id in sighted:
                events.append(AlarmEvent("opened" if fire.id > known else "updated", fire.id, fire.alarm))
            elif not (fire.tracks or glimpsed) and fire.quiet_seconds >= camera.hold:
                self.fires.remove(fire)
                events.append(AlarmEvent("closed", fire.id, fire.alarm))
        return events
