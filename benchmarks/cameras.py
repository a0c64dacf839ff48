"""A watcher beside a node, with 100 snapshot cameras at a frame a minute and four RTSP streams, all at 1080p.

PYTHONPATH=tests python -m benchmarks.cameras --minutes 20 --photo FILE
"""

import argparse
import itertools
import json
import statistics
import tempfile
import time
from collections import Counter
from datetime import datetime
from pathlib import Path

import numpy as np
import psutil
import yaml
from support.cameras import PASSWORD, SECRET, HttpCamera, MediaMtx, Publisher, Receiver, encode_stream
from support.media import saved
from support.servers import BIN, Process, eventually

import plumeline  # noqa: F401 (turns the dependencies' telemetry off)
from benchmarks.bench import SIZES, Bench
from benchmarks.timing import pss_mb
from plumeline.datasets import plumes
from plumeline.datasets.synthetic import composite
from plumeline.media import images

_SNAPSHOTS = 100
_STREAMS = 4
_FPS = 25
_KEYFRAME_SECONDS = 2
_FIRE_SECONDS = 20
"""A stream burns for this long, and then is clear for as long."""
_BURNING_SNAPSHOTS = 10


def _views(photo: Path | None) -> dict[bool, np.ndarray]:
    """Without smoke and with."""
    rng = np.random.default_rng(3)
    if photo:
        scene = images.resize(images.decode(photo.read_bytes()).pixels, SIZES["1080p"])
    else:
        scene = plumes.landscape(rng, SIZES["1080p"])
    return {False: scene, True: composite(scene, plumes.plume(rng, (900, 720)), 500, 150)[0]}


def _snapshot_server(views: dict[bool, np.ndarray]) -> HttpCamera:
    """A few cameras burn for four looks in every ten."""
    files = {smoky: [saved(np.roll(views[smoky], n, 1), quality=85) for n in range(2)] for smoky in views}
    asked = Counter()

    def picture(path: str) -> bytes:
        asked[path] += 1
        smoky = int(path[1:]) < _BURNING_SNAPSHOTS and 1 <= asked[path] % 10 <= 4
        return files[smoky][asked[path] % 2]

    server = HttpCamera("Digest")
    server.picture = picture
    return server


def _clip(path: Path, view: np.ndarray) -> Path:
    frames = (np.roll(view, number // 5, 1) for number in range(2 * _KEYFRAME_SECONDS * _FPS))
    return encode_stream(path, frames, "libx264", _FPS, _KEYFRAME_SECONDS * _FPS, 4_000_000)


def _delays(receiver: Receiver) -> list[float]:
    """From each confirming picture's arrival to its webhook's."""
    epoch = time.time() - time.monotonic()
    events = [(json.loads(body), epoch + at) for *_, body, at in receiver.tries]
    return [
        at - datetime.fromisoformat(event["data"]["confirmed"]).timestamp()
        for event, at in events
        if event["type"] == "alarm.opened"
    ]


def run(bench: Bench, minutes: int, photo: Path | None) -> None:
    views, stack = _views(photo), bench.stack
    clips = {smoky: _clip(bench.folder / f"{smoky}.ts", view) for smoky, view in views.items()}
    snapshots = bench.enter_context(_snapshot_server(views))
    server = bench.enter_context(MediaMtx(bench.folder))
    receiver = bench.enter_context(Receiver())
    streams = [bench.enter_context(Publisher(server, f"s{n}", clips[False], _FPS)) for n in range(_STREAMS)]
    address = f"http://viewer:${{CAMERA_PASSWORD}}@{snapshots.address}"
    cameras = {
        f"snapshot{n}": {"source": f"{address}/{n}", "every": 60, "hold": 0} for n in range(_SNAPSHOTS)
    }
    cameras |= {
        f"stream{n}": {"source": server.source(f"s{n}"), "every": 2, "hold": 0} for n in range(_STREAMS)
    }
    notify = [{"webhook": receiver.url, "secret": SECRET}]
    (file := bench.folder / "cameras.yaml").write_text(yaml.safe_dump({"cameras": cameras, "notify": notify}))
    environment = stack.environment | {"CAMERA_PASSWORD": PASSWORD}
    watcher = Process([BIN / "plumeline", "watch", file], environment, bench.folder / "watcher.log")
    bench.callback(watcher.stop)

    def statuses() -> list[dict]:
        return stack.get("/cameras?limit=1000").json()["cameras"]

    eventually(lambda: len(statuses()) == len(cameras))
    process, started = psutil.Process(watcher.popen.pid), time.monotonic()
    process.cpu_percent(), psutil.cpu_percent()
    for second in range(1, 60 * minutes + 1):
        time.sleep(max(0, started + second - time.monotonic()))
        for stream in streams:
            stream.clip = clips[second // _FIRE_SECONDS % 2 == 1]
        if second % 60 == 0:
            now = statuses()
            counts = sum((Counter(camera["counts"]) for camera in now), Counter())
            print(
                f"Minute {second // 60}: {counts['looks']} looks, {counts['late']} late, "
                f"{counts['failures']} failed, {dict(Counter(camera['state'] for camera in now))}; "
                f"the watcher has {pss_mb([process]):.0f} MB PSS, {process.num_threads()} threads, "
                f"{process.num_fds()} handles and {process.cpu_percent():.0f}% of a core; "
                f"the machine is {psutil.cpu_percent():.0f}% busy",
                flush=True,
            )
    for kind, own in itertools.groupby(statuses(), lambda camera: camera["name"].rstrip("0123456789")):
        looks = [camera["counts"]["looks"] for camera in own]
        due = 60 * minutes // cameras[f"{kind}0"]["every"]
        print(f"Each {kind} camera had {min(looks)} to {max(looks)} looks, of {due} due.")
    delays = _delays(receiver)
    print(
        f"{len(delays)} alarms. From the confirming frame to the webhook: "
        f"median {statistics.median(delays):.2f} s, at most {max(delays):.2f} s."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.cameras")
    parser.add_argument("--minutes", type=int, default=20)
    parser.add_argument("--photo", type=Path, help="A smoke-free view. A made-up landscape by default.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, Bench(Path(scratch), None) as bench:
        run(bench, arguments.minutes, arguments.photo)
