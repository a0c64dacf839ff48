"""1080p H.264 at 30 frames a second against the clip's length, and memory over an hour of footage."""

from pathlib import Path

import av
import numpy as np

from benchmarks.bench import Bench
from benchmarks.timing import seconds_of, with_peak_mb
from plumeline.media import images
from plumeline.models.catalog import MODELS


def panning_clip(bench: Bench, size: tuple[int, int], fps: int, seconds: int, bit_rate: int) -> Path:
    """Two seconds of a grainy pan over a photo, encoded once and repeated."""
    short, long = (bench.folder / f"{size[0]}-{name}.mp4" for name in ("piece", seconds))
    if not short.exists():
        scene, rng = images.resize(bench.originals[0], size), np.random.default_rng(0)
        with av.open(str(short), "w") as container:
            stream = container.add_stream(
                "libx264", fps, {"preset": "veryfast"}, width=size[0], height=size[1], bit_rate=bit_rate
            )
            for number in range(2 * fps):
                pixels = np.roll(scene, 3 * number, 1).clip(0, 250) + rng.integers(
                    0, 5, (size[1], size[0], 1), np.uint8
                )
                container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
            container.mux(stream.encode(None))
    with av.open(str(long), "w") as target:
        for start in range(0, seconds, 2):
            with av.open(str(short)) as source:
                copy = target.streams[0] if start else target.add_stream_from_template(source.streams[0])
                for packet in (packet for packet in source.demux() if packet.size):
                    shift = int(start / packet.time_base)
                    packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, copy
                    target.mux(packet)
    return long


def run(bench: Bench) -> None:
    stack = bench.stack
    for seconds in (6, 60):
        clip = panning_clip(bench, (1920, 1080), 30, seconds, 8_000_000)
        for model in MODELS:
            taken = seconds_of(lambda model=model, clip=clip: list(stack.client.video(model, clip)))
            print(
                f"{model}, {seconds} s at {clip.stat().st_size * 8e-6 / seconds:.0f} Mbit/s: "
                f"{seconds / taken:.1f}x real time",
                flush=True,
            )
    taken = seconds_of(lambda: stack.run("predict", "dcnfyolo", clip, "--output", bench.folder / "annotated"))
    print(f"plumeline predict with an annotated copy, 60 s: {60 / taken:.1f}x real time")
    for seconds in (360, 3600):
        clip = panning_clip(bench, (640, 360), 5, seconds, 200_000)
        peak = with_peak_mb(
            stack.process.family(),
            lambda clip=clip: sum(1 for _ in stack.client.video("dcnfyolo", clip, fps=1)),
        )
        print(f"{seconds // 60} minutes of 360p: the whole stack peaks at {peak:.0f} MB", flush=True)
