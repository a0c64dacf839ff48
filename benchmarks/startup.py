"""Time to ready, memory under load, and time to recover."""

import signal
import time
from itertools import product

from support.servers import Stack, eventually

from benchmarks.bench import SIZES, Bench
from benchmarks.timing import over_http, processor_seconds, rates, seconds_of, with_peak_mb

PARTS = {"workers": "model_service_worker", "JVM": "org.pytorch.serve"}


def run(bench: Bench) -> None:
    stack = Stack(bench.folder / "fresh", PLUMELINE_WORKERS="")
    try:
        print(f"First start: {seconds_of(stack.start):.1f} s")
        stack.process.stop()
        print(f"Second start: {seconds_of(stack.start):.1f} s")
        time.sleep(3)
        processes = stack.process.family()
        before = processor_seconds(processes)
        time.sleep(5)
        busy = (processor_seconds(processes) - before) / 5
        print(f"Idle: {busy:.0%} of a core")
        calls = {model: over_http(f"{stack.url}/predictions/{model}/2") for model in ("dcnfyolo", "bepanet")}
        for call in calls.values():
            call(bench.photos(SIZES["1080p"])[0])
        peak = with_peak_mb(stack.process.family(), lambda: rates(calls, bench.photos(SIZES["12 MP"])))
        print(f"Four versions loaded, four clients at 12 MP: {peak:.0f} MB PSS")
        for (name, words), number in product(PARTS.items(), (signal.SIGKILL, signal.SIGSTOP)):
            eventually(lambda: stack.get("/ping").ok)
            for process in stack.process.family(words):
                process.send_signal(number)
            taken = seconds_of(
                lambda: eventually(
                    lambda: stack.post("/predictions/dcnfyolo", bench.photos(SIZES["1080p"])[0]).ok
                )
            )
            print(f"Serving again after {number.name} to the {name}: {taken:.1f} s", flush=True)
    finally:
        stack.process.stop()
