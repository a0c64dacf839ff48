"""1080p H.264 at 30 frames a second against the clip's length, and memory over an hour of footage."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median

import av
import numpy as np

from benchmarks.bench import Bench
from benchmarks.timing import Row, processor_seconds, seconds_of, with_peak_mb
from plumeline.media import images

_SECONDS = 60
_ROUNDS = 3


def encode_pan(
    bench: Bench, file: Path, size: tuple[int, int], fps: int, bit_rate: int, options: dict[str, str]
) -> Path:
    """Two seconds of a grainy pan over a photo, with one key frame."""
    scene, rng = images.resize(bench.originals[0], size), np.random.default_rng(0)
    with av.open(str(file), "w") as container:
        stream = container.add_stream(
            "libx264", fps, {"preset": "veryfast"} | options, width=size[0], height=size[1], bit_rate=bit_rate
        )
        for number in range(2 * fps):
            grain = rng.integers(0, 5, (size[1], size[0], 1), np.uint8)
            pixels = np.roll(scene, 3 * number, 1).clip(0, 250) + grain
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode(None))
    return file


def panning_clip(bench: Bench, size: tuple[int, int], fps: int, seconds: int, bit_rate: int) -> Path:
    """The pan, encoded once and repeated."""
    short, long = (bench.folder / f"{size[0]}-{name}.mp4" for name in ("piece", seconds))
    if not short.exists():
        encode_pan(bench, short, size, fps, bit_rate, {})
    with av.open(str(long), "w") as target:
        for start in range(0, seconds, 2):
            with av.open(str(short)) as source:
                copy = target.streams[0] if start else target.add_stream_from_template(source.streams[0])
                for packet in (packet for packet in source.demux() if packet.size):
                    shift = int(start / packet.time_base)
                    packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, copy
                    target.mux(packet)
    return long


def _pace(bench: Bench, clip: Path, options: dict) -> str:
    processes, client = bench.stack.process.family(), bench.stack.client
    before = processor_seconds(processes)
    times = [seconds_of(lambda: list(client.video(video=clip, **options))) for _ in range(_ROUNDS)]
    used = (processor_seconds(processes) - before) / _ROUNDS
    return f"{_SECONDS / median(times):.1f}x, with {1000 * used / _SECONDS:.0f} ms of processor time a second"


def rows(bench: Bench) -> Iterator[Row]:
    clip = panning_clip(bench, (1920, 1080), 30, _SECONDS, 8_000_000)
    for title, goal, options in (
        ("1080p H.264 at 2 looks a second, against real time", "15x", {"model": "dcnfyolo"}),
        ("The same in one pass", "15x", {"model": "dcnfyolo", "tile": False}),
        ("The same through the segmenter, at the defaults", "15x", {"model": "bepanet"}),
        ("The detector at a look every 2 s, which is each key frame", "", {"model": "dcnfyolo", "fps": 0.5}),
    ):
        yield Row(title, goal, _pace(bench, clip, options))


def run(bench: Bench) -> None:
    stack, clip = bench.stack, panning_clip(bench, (1920, 1080), 30, _SECONDS, 8_000_000)
    taken = seconds_of(lambda: stack.run("predict", "dcnfyolo", clip, "--output", bench.folder / "annotated"))
    print(f"plumeline predict with an annotated copy, {_SECONDS} s: {_SECONDS / taken:.1f}x real time")
    for seconds in (360, 3600):
        clip = panning_clip(bench, (640, 360), 5, seconds, 200_000)
        peak = with_peak_mb(
            stack.process.family(),
            lambda clip=clip: sum(1 for _ in stack.client.video("dcnfyolo", clip, fps=1)),
        )
        print(f"{seconds // 60} minutes of 360p: the whole stack peaks at {peak:.0f} MB", flush=True)
