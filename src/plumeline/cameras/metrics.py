"""Each camera's Prometheus metrics. They come from the store, so they also tell of a watcher that died."""

from collections.abc import Iterator, Sequence
from typing import get_args

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from plumeline.schema.cameras import CameraStatus, State

_COUNTS = {
    "looks": ("looks", "Pictures looked at"),
    "late": ("late_looks", "Looks that took longer than the time between looks"),
    "failures": ("failures", "Tries that gave no picture, or no answer to it"),
    "alarms": ("alarms", "Alarms raised"),
}


class _Cameras(Collector):
    def __init__(self, cameras: Sequence[CameraStatus]) -> None:
        self._cameras = cameras

    def collect(self) -> Iterator[Metric]:
        def gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
            return GaugeMetricFamily(f"plumeline_camera_{name}", meaning, labels=["camera", *labels])

        states = gauge("state", "1 for the state that it is in", "state")
        alarm = gauge("alarm", "1 while an alarm is open")
        looked = gauge("last_look_timestamp_seconds", "When its latest picture arrived")
        seconds = gauge("look_seconds", "From that picture's arrival to its verdict")
        for camera in self._cameras:
            for state in get_args(State):
                states.add_metric([camera.name, state], camera.state == state)
            alarm.add_metric([camera.name], camera.alarm)
            if camera.last_look:
                looked.add_metric([camera.name], camera.last_look.time.timestamp())
                seconds.add_metric([camera.name], camera.last_look.seconds)
        yield from (states, alarm, looked, seconds)
        for count, (name, meaning) in _COUNTS.items():
            counter = CounterMetricFamily(f"plumeline_camera_{name}", meaning, labels=["camera"])
            for camera in self._cameras:
                counter.add_metric([camera.name], getattr(camera.counts, count))
            yield counter


def metrics_text(cameras: Sequence[CameraStatus]) -> bytes:
    return generate_latest(_Cameras(cameras))
