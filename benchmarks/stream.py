"""Processor time for one RTSP camera at a look every 2 s, against Ultralytics' stream predictor."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import quote

import numpy as np
import yaml
from support.cameras import PASSWORD, MediaMtx, Publisher
from support.servers import BIN, Process, clean_environment, eventually

from benchmarks.bench import SIZES, Bench
from benchmarks.peers import yolo
from benchmarks.timing import Row, processor_seconds
from benchmarks.video import encode_pan
from plumeline.core.geometry import bucket_for

_FPS = 25
_EVERY = 2
_SECONDS = 20


def _cost(processes: Sequence[Process], looks: Callable[[], int] | None = None) -> np.ndarray:
    """Each one's milliseconds of processor time for every 2 s."""
    looked = eventually(lambda: looks() >= 3 and looks()) if looks else 0
    families = [process.family() for process in processes]
    before = np.array([*map(processor_seconds, families)])
    time.sleep(_SECONDS)
    used = np.array([*map(processor_seconds, families)]) - before
    assert not looks or abs(looks() - looked - _SECONDS / _EVERY) <= 1, "it did not keep the pace"
    return 1000 * used * _EVERY / _SECONDS


def _peer(bench: Bench, exported: Path, url: str) -> float:
    command = [sys.executable, "-m", "benchmarks.peers.stream_yolo", exported, url, _FPS * _EVERY]
    peer = Process(command, clean_environment(), bench.folder / "stream-peer.log")
    try:
        return _cost([peer], lambda: peer.log.read_text().count("looked"))[0]
    finally:
        peer.stop()


def _ours(bench: Bench, source: str) -> tuple[np.ndarray, np.ndarray]:
    """Of the watcher and of `up`: with the camera, and with one whose folder stays empty."""
    stack, file = bench.stack, bench.folder / "stream.yaml"

    def looks() -> int:
        cameras = stack.get("/cameras").json()["cameras"]
        return sum(camera["counts"]["looks"] for camera in cameras if camera["name"] == "stream")

    (empty := bench.folder / "no-pictures").mkdir()
    file.write_text(yaml.safe_dump({"cameras": {"idle": {"source": str(empty), "every": 3600}}}))
    environment = stack.environment | {"CAMERA_PASSWORD": PASSWORD}
    watcher = Process([BIN / "plumeline", "watch", file], environment, bench.folder / "stream.log")
    try:
        watcher.wait_for("Watching idle")
        idle = _cost([watcher, stack.process])
        file.write_text(yaml.safe_dump({"cameras": {"stream": {"source": source, "every": _EVERY}}}))
        return _cost([watcher, stack.process], looks), idle
    finally:
        watcher.stop()


def rows(bench: Bench) -> Iterator[Row]:
    """1080p H.264 at 25 frames a second, with a key frame every 2 s and no B-frames."""
    clip = encode_pan(bench, bench.folder / "stream.ts", SIZES["1080p"], _FPS, 4_000_000, {"bf": "0"})
    exported = yolo.export(bench.folder / "stream-yolo", bucket_for(SIZES["1080p"], 640)[::-1])
    with ExitStack() as held:
        server = held.enter_context(MediaMtx(bench.folder))
        held.enter_context(Publisher(server, "camera", clip, _FPS))
        source = server.source("camera")
        peer = _peer(bench, exported, source.replace("${CAMERA_PASSWORD}", quote(PASSWORD, safe="")))
        busy, idle = _ours(bench, source)
    added = busy - idle
    yield Row(
        f"Processor time that an RTSP camera of {clip.stat().st_size * 4e-6:.0f} Mbit/s adds, "
        "against Ultralytics' stream predictor",
        "0.33 of it",
        f"{added.sum() / peer:.2f}: {added.sum():.0f} ms a look ({added[0]:.0f} in the watcher) "
        f"against {peer:.0f} ms",
    )
    yield Row(
        "The same, with all that the watcher and `up` use at rest",
        "0.33 of it",
        f"{busy.sum() / peer:.2f}: {busy.sum():.0f} ms ({idle[0]:.0f} and {idle[1]:.0f} at rest)",
    )
