"""From a recording's timestamps to times that always move forward."""

_STALLED = 0.002
"""A muxer that gets no later timestamp adds one tick, and a tick is shorter than this."""
_RESTARTED = 1.0
"""Timestamps this many seconds behind belong to a clock that was set back, or to a joined recording."""
_GAP_SECONDS = 2.0
_GAP_STEPS = 5
"""A gap is longer than both, so that neither a dropped frame nor a time-lapse is one."""


class Clock:
    """Gives each frame in turn its time, in seconds from the first. `interval` replaces the timestamps."""

    def __init__(self, interval: float | None = None) -> None:
        self._interval = interval
        self._count = 0
        self._time = 0.0
        self._stamp: float | None = None
        self._offset: float | None = None
        self._pace: float | None = None
        """The mean seconds for each frame, up to the last good timestamp."""
        self.stalled_at: float | None = None
        """When the timestamps first stood still for a second."""
        self._trusted = 0.0
        self._declared_step = 0.0
        self.gaps: list[tuple[float, float]] = []
        """The times of the frames before and after each stretch without any."""

    def _estimate(self, step: float) -> float:
        time = self._time + step
        if self.stalled_at is None and self._stamp is not None and time - self._trusted >= _RESTARTED:
            self.stalled_at = self._trusted
        return time

    def _follow(self, stamp: float | None, nominal_step: float) -> float:
        step = self._pace or nominal_step
        if stamp is None or (self._stamp is not None and abs(stamp - self._stamp) < _STALLED):
            return self._estimate(step)
        if self._offset is None or stamp + self._offset < self._time - _RESTARTED:
            self._offset = self._time + step - stamp
        time = stamp + self._offset
        if time <= self._time:
            return self._time + step / 2  # lets the timestamps catch up
        if time - self._time > max(_GAP_SECONDS, _GAP_STEPS * max(step, self._declared_step)):
            self.gaps.append((self._time, time))
        self._trusted = time
        self._pace = time / self._count
        return time

    def tick(self, stamp: float | None, nominal_step: float) -> float:
        """`nominal_step` is the seconds for each frame that the stream declares."""
        if self._interval:
            self._time = self._count * self._interval
        elif self._count:
            self._time = self._follow(stamp, nominal_step)
        elif stamp is not None:
            self._offset = -stamp
        self._stamp = self._stamp if stamp is None else stamp
        self._declared_step = nominal_step
        self._count += 1
        return self._time
