"""The starter detector over HTTP against YOLO26n's OpenVINO export, at rectangular inputs."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import requests
from support.servers import Process, clean_environment, eventually

from benchmarks.bench import SIZES, Bench
from benchmarks.peers import yolo
from benchmarks.timing import Call, latencies, over_http, rates, show
from plumeline.core.geometry import bucket_for
from plumeline.processes.ports import free_ports

CLOSE = 1024
"""The long side at which the peer sees about as much as our closer look does at 1080p."""


@contextmanager
def behind_litserve(exported: Path) -> Iterator[Call]:
    [port] = free_ports(1)
    command = [sys.executable, "-m", "benchmarks.peers.lit_yolo", exported, port]
    server = Process(command, clean_environment(), exported.with_suffix(".log"))
    try:
        eventually(lambda: requests.get(f"http://127.0.0.1:{port}/health", timeout=5).ok)
        yield over_http(f"http://127.0.0.1:{port}/predict", form_field="request")
    finally:
        server.kill()


def run(bench: Bench) -> None:
    [served] = (v for v in bench.stack.status()["loaded"] if v["version"] == 1)
    print(f"Ours: {served['image_size']} px, {served['precision']}")
    route = f"{bench.stack.url}/predictions/dcnfyolo"
    one_pass, defaults = over_http(f"{route}?tile=false"), over_http(route)
    for name, size in SIZES.items():
        photos = bench.photos(size)
        same, close = (
            yolo.export(bench.folder / f"yolo-{name}-{side}", bucket_for(size, side)[::-1])
            for side in (served["image_size"], CLOSE)
        )
        if max(size) > CLOSE:
            calls = {"ours": defaults, f"YOLO26n at {CLOSE}, in-process": yolo.Predict(close)}
            show(f"{name} at the defaults", latencies(calls, photos, turns=8), "ms")
        with behind_litserve(same) as lit:
            calls = {"ours": one_pass, "YOLO26n at our size, in-process": yolo.Predict(same), "LitServe": lit}
            show(f"{name} in one pass", latencies(calls, photos, turns=8), "ms")
            del calls["YOLO26n at our size, in-process"]
            show(f"{name} in one pass, four clients", rates(calls, photos, warming=3), "/s")
