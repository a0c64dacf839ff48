"""The starter detector over HTTP against YOLO26n's OpenVINO export, at rectangular inputs."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import requests
from support.servers import Process, clean_environment, eventually

from benchmarks.bench import SIZES, Bench
from benchmarks.peers import yolo
from benchmarks.timing import Call, Row, latencies, over_http, rates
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


def _compared(bench: Bench, name: str, image_size: int) -> Iterator[tuple[str, str, str]]:
    """What is timed, its goal at 1080p, and our lead."""
    size, route = SIZES[name], f"{bench.stack.url}/predictions/dcnfyolo"
    photos, one_pass = bench.photos(size), over_http(f"{route}?tile=false")
    same, close = (
        yolo.export(bench.folder / f"yolo-{name}-{side}", bucket_for(size, side)[::-1])
        for side in (image_size, CLOSE)
    )
    if max(size) > CLOSE:
        ms = latencies({"ours": over_http(route), "peer": yolo.Predict(close)}, photos, turns=8)
        yield f"at the defaults, against YOLO26n at {CLOSE} px", "2x", _quicker(ms["ours"], ms["peer"])
    with behind_litserve(same) as served:
        ms = latencies({"ours": one_pass, "peer": yolo.Predict(same), "served": served}, photos, turns=8)
        yield "in one pass, against YOLO26n at our size", "1.5x", _quicker(ms["ours"], ms["peer"])
        yield "in one pass, against that behind LitServe", "", _quicker(ms["ours"], ms["served"])
        ours, peer = rates({"ours": one_pass, "served": served}, photos, warming=3).values()
        lead = f"{ours / peer:.1f}x: {ours:.0f}/s against {peer:.0f}/s"
        yield "in one pass with four clients, against that behind LitServe", "3x", lead


def _quicker(ours: float, peer: float) -> str:
    return f"{peer / ours:.1f}x: {ours:.0f} ms against {peer:.0f} ms"


def rows(bench: Bench) -> Iterator[Row]:
    [served] = (v for v in bench.stack.status()["loaded"] if v["version"] == 1)
    for name in SIZES:
        for title, goal, lead in _compared(bench, name, served["image_size"]):
            yield Row(f"{name} in {served['precision']}, {title}", goal if name == "1080p" else "", lead)
