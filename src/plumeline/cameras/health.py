"""A camera's state, from what its looks came to. No I/O."""

from dataclasses import dataclass, field

from plumeline.cameras.config.model import Camera
from plumeline.schema.cameras import EventType, State

_EVENTS: dict[State, EventType] = {
    "ok": "camera.ok",
    "blind": "camera.blind",
    "offline": "camera.offline",
    "stalled": "camera.offline",
    "unanswered": "camera.offline",
}
_IN_A_ROW = 3
_PATIENCE_SECONDS: dict[State, float] = {"offline": 10, "unanswered": 30}
"""A hiccup pages nobody, and nor does a node's restart."""
_LONGER_THAN_A_NIGHT = 24 * 3600
_MISSED_PICTURES = 3
_FASTEST_PACE = 10
_ASSUMED_PACE = 300
_SLOWEST_PACE = 600
_GAPS_KEPT = 5


@dataclass(frozen=True)
class StateChange:
    type: EventType
    ends: frozenset[EventType]
    """For `camera.ok`: what was said of the trouble that is now over."""


@dataclass
class Health:
    """Plain data, which is stored. Durations are summed from steps, so a clock may be set back."""

    since: float
    state: State = "starting"
    reason: str | None = None
    said: set[EventType] = field(default_factory=set)
    time: float | None = None
    streak: int = 0
    """Tries in a row that did not fit the state."""
    streak_seconds: float = 0
    failing: bool = False
    blind_seconds: float | None = None
    """Since the last look that saw anything, if the latest did not."""
    digest: str = ""
    still_seconds: float = 0
    """Since the last picture that differed from the one before."""
    gaps: list[float] = field(default_factory=list)
    """The seconds between its latest new pictures."""

    def pause(self) -> None:
        """The time until the next try was not watched."""
        self.time = None

    def _advance(self, now: float) -> None:
        step = 0 if self.time is None else max(0, now - self.time)
        self.time = now
        self.still_seconds += step
        self.streak_seconds = self.streak_seconds + step if self.streak else 0
        if self.blind_seconds is not None:
            self.blind_seconds += step

    def is_stalled(self, camera: Camera) -> bool:
        """A camera may renew its picture more slowly than it is looked at, so its own pace is learnt."""
        unknown = len(self.gaps) < _GAPS_KEPT and "every" not in camera.model_fields_set
        pace = min(max([*self.gaps, _ASSUMED_PACE if unknown else 0]), _SLOWEST_PACE)
        return self.still_seconds > _MISSED_PICTURES * max(camera.every, pace, _FASTEST_PACE)

    def _is_proven(self, state: State) -> bool:
        if state == "stalled" or (state == "ok" and self.state != "blind"):
            return True
        return self.streak >= _IN_A_ROW and self.streak_seconds >= _PATIENCE_SECONDS.get(state, 0)

    def _observe(
        self, now: float, state: State, reason: str | None, is_certain: bool = False
    ) -> StateChange | None:
        event = _EVENTS[state]
        is_news = event != _EVENTS.get(self.state)
        self.streak += 1
        if is_news and not (is_certain or self._is_proven(state)):
            self.reason = reason if self.state == "starting" else self.reason
            return None
        self.streak = 0
        self.state = state
        self.reason = reason
        if not is_news:
            return None
        self.since = now
        if state != "ok":
            self.said.add(event)
            return StateChange(event, frozenset())
        ends, self.said = frozenset(self.said), set()
        return StateChange(event, ends) if ends else None

    def _observe_blind(self, now: float, reason: str | None) -> StateChange | None:
        if (self.blind_seconds or 0) > _LONGER_THAN_A_NIGHT:
            return self._observe(now, "offline", "It has seen nothing for a day. Check its lens.")
        return self._observe(now, "blind", reason)

    def _observe_stalled(self, now: float) -> StateChange | None:
        return self._observe(now, "stalled", "It gives no new picture: the same one again, or none.")

    def saw(self, camera: Camera, now: float, digest: str, blind: str | None) -> StateChange | None:
        """A picture was looked at. `blind` is why nothing could be seen in it."""
        self._advance(now)
        self.failing = False
        if digest != self.digest:
            if self.still_seconds >= min(1, camera.every / 2):  # and so is not one of a burst
                self.gaps = [*self.gaps, self.still_seconds][-_GAPS_KEPT:]
            self.digest = digest
            self.still_seconds = 0
        self.blind_seconds = (self.blind_seconds or 0) if blind else None
        if blind:
            return self._observe_blind(now, blind)
        return self._observe_stalled(now) if self.is_stalled(camera) else self._observe(now, "ok", None)

    def idle(self, camera: Camera, now: float) -> StateChange | None:
        """The camera answered, with nothing new. After dark that is no fault: many stop for the night."""
        self._advance(now)
        if self.failing:
            self.failing = False
            self.streak = 0
        if not self.is_stalled(camera):
            return None
        if self.blind_seconds is None:
            return self._observe_stalled(now)
        return self._observe_blind(now, "Nothing could be seen in its last picture, and none has come since.")

    def hidden(self, now: float, reason: str) -> StateChange | None:
        """A picture came, and the settings leave nothing of it. That is no hiccup."""
        self._advance(now)
        self.still_seconds = 0
        return self._observe(now, "offline", reason, is_certain=True)

    def failed(self, now: float, state: State, reason: str, waited: float = 0) -> StateChange | None:
        """A try that has `waited` as long as any hiccup lasts needs no others to bear it out."""
        self._advance(now)
        self.failing = True
        return self._observe(now, state, reason, is_certain=waited >= _PATIENCE_SECONDS[state])
