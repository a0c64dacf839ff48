"""The starter detector over HTTP against YOLO26n's OpenVINO export."""

import sys

import requests
from support.servers import Process, clean_environment, eventually

from benchmarks.bench import SIZES, Bench
from benchmarks.peers import yolo
from benchmarks.timing import latencies, over_http, rates, show
from plumeline.core.geometry import bucket_for
from plumeline.processes.ports import free_ports


def run(bench: Bench) -> None:
    [served], [port] = (v for v in bench.stack.status()["loaded"] if v["version"] == 1), free_ports(1)
    print(f"Ours: {served['image_size']} px, {served['precision']}")
    exported, url = yolo.export(bench.folder / "yolo", 640), f"http://127.0.0.1:{port}"
    command = [sys.executable, "-m", "benchmarks.peers.lit_yolo", exported, port]
    server = Process(command, clean_environment(), bench.folder / "litserve.log")
    try:
        eventually(lambda: requests.get(f"{url}/health", timeout=5).ok)
        route, in_process = f"{bench.stack.url}/predictions/dcnfyolo", yolo.Predict(exported)
        ours = over_http(f"{route}?tile=false")
        form = over_http(f"{url}/predict", form_field="request")
        for name, size in SIZES.items():
            small = yolo.Predict(
                yolo.export(bench.folder / f"yolo-{name}", bucket_for(size, served["image_size"])[::-1])
            )
            calls = {
                "ours over HTTP, in one pass": ours,
                "ours at the defaults": over_http(route),
                "YOLO26n in-process": in_process,
                "at our input size": small,
                "behind LitServe": form,
            }
            show(f"{name}, one client", latencies(calls, bench.photos(size), turns=10), "ms")
        for name, size in SIZES.items():
            calls, first = {"ours": ours, "behind LitServe": form}, size == SIZES["640×480"]
            show(f"{name}, four clients", rates(calls, bench.photos(size), warming=4 * first), "/s")
    finally:
        server.kill()
