"""Timing contenders in turns, so that they meet the same machine."""

import http.client
import itertools
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from statistics import median
from typing import NamedTuple, TypeVar
from urllib.parse import urlsplit

import psutil
from urllib3 import encode_multipart_formdata

Call = Callable[[bytes], object]
_T = TypeVar("_T")
_ROUNDS = 3


class Row(NamedTuple):
    what: str
    goal: str
    measured: str


def over_http(url: str, form_field: str | None = None, headers: Mapping[str, str] | None = None) -> Call:
    """A lean client with one kept-alive connection for each thread. It shares the machine with the server."""
    parts, local = urlsplit(url), threading.local()

    def call(body: bytes) -> bytes:
        body, kind = (
            encode_multipart_formdata({form_field: ("a.jpg", body)}) if form_field else (body, "image/jpeg")
        )
        if time.monotonic() - getattr(local, "used", -9) > 3:
            local.connection = http.client.HTTPConnection(parts.netloc, timeout=300)
        local.connection.request(
            "POST", f"{parts.path}?{parts.query}".rstrip("?"), body, {"Content-Type": kind, **(headers or {})}
        )
        response = local.connection.getresponse()
        content, local.used = response.read(), time.monotonic()
        assert response.status == 200, content
        return content

    return call


def _times(call: Call, files: Sequence[bytes], seconds: float) -> list[float]:
    times, end = [], time.perf_counter() + seconds
    for file in itertools.cycle(files):
        if (started := time.perf_counter()) > end:
            break
        call(file)
        times.append(time.perf_counter() - started)
    return times


def latencies(
    calls: Mapping[str, Call], files: Sequence[bytes], seconds: float = 0.6, turns: int = _ROUNDS
) -> dict[str, float]:
    """Median milliseconds with one client, after a round of warming up."""
    rounds = [{name: _times(call, files, seconds) for name, call in calls.items()} for _ in range(1 + turns)]
    return {name: 1000 * median(taken for times in rounds[1:] for taken in times[name]) for name in calls}


def in_turns(contenders: Mapping[str, _T], measure: Callable[[_T], float]) -> dict[str, float]:
    """Each contender's median over the rounds."""
    rounds = [{name: measure(contender) for name, contender in contenders.items()} for _ in range(_ROUNDS)]
    return {name: median(found[name] for found in rounds) for name in contenders}


def rates(
    calls: Mapping[str, Call], files: Sequence[bytes], clients: int = 4, seconds: float = 1, warming: int = 0
) -> dict[str, float]:
    """Requests a second, as the median of the rounds."""

    def rate(call: Call) -> float:
        started = time.perf_counter()
        with ThreadPoolExecutor(clients) as pool:
            done = sum(map(len, pool.map(lambda _: _times(call, files, seconds), range(clients))))
        return done / (time.perf_counter() - started)

    for call in calls.values() if clients > 1 else ():
        for _ in range(warming):  # servers may start more workers under load
            rate(call)
    return in_turns(calls, rate)


def seconds_of(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def command_cost(command: Sequence[object], environment: Mapping[str, str]) -> tuple[float, float]:
    """Seconds, and peak resident megabytes. They are sampled: a child's own count starts at its parent's."""
    started, peak, quiet = time.perf_counter(), 0, subprocess.DEVNULL
    process = psutil.Popen(list(map(str, command)), env=environment, stdout=quiet, stderr=quiet)
    while process.poll() is None:
        time.sleep(0.01)
        peak = max(peak, process.memory_info().rss)
    assert process.returncode in (0, 1), command
    return time.perf_counter() - started, peak / 2**20


def processor_seconds(processes: Sequence[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def pss_mb(processes: Sequence[psutil.Process]) -> float:
    return sum(process.memory_full_info().pss for process in processes) / 2**20


def with_peak_mb(processes: Sequence[psutil.Process], action: Callable[[], object]) -> float:
    with ThreadPoolExecutor(1) as pool:
        done, samples = threading.Event(), [pss_mb(processes)]

        def watch() -> None:
            while not done.wait(0.2):
                samples.append(pss_mb(processes))

        pool.submit(watch)
        try:
            action()
        finally:
            done.set()
    return max(samples)


def show(title: str, figures: Mapping[str, float], unit: str) -> None:
    """The first figure is ours, and each other gets our lead over it."""
    ours, *_ = figures.values()
    leads = {
        name: value / ours if unit == "ms" else ours / value for name, value in list(figures.items())[1:]
    }
    parts = (
        f"{name} {value:.1f} {unit}" + (f" ({leads[name]:.2f}x)" if name in leads else "")
        for name, value in figures.items()
    )
    print(f"{title}: {'; '.join(parts)}", flush=True)
