"""`replay` of two versions against one, again from the cache, and memory over a day of footage."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.timing import Row, command_cost
from benchmarks.video import panning_clip

MODEL = "dcnfyolo"
_DAY_OF_LOOKS = 8640
"""At a camera's default of one every 10 s."""


def _footage(bench: Bench, name: str, recording: Path, interval: int | str = "") -> Path:
    (folder := bench.folder / name).mkdir()
    (folder / recording.name).symlink_to(recording)
    (folder / "footage.csv").write_text(f"path,camera,interval,onset\n{recording.name},ridge,{interval},\n")
    return folder


def _pictures(bench: Bench, count: int) -> Path:
    (folder := bench.folder / "pictures").mkdir()
    photos = bench.photos((1920, 1080))
    for number in range(count):
        (folder / f"{number}.jpg").write_bytes(photos[number % len(photos)])
    return folder


def _cost(bench: Bench, *arguments: object, cached: bool = False) -> tuple[float, float]:
    stack = bench.stack
    if not cached:
        shutil.rmtree(stack.home / "replays", ignore_errors=True)
    return command_cost([*stack.command, "replay", MODEL, *arguments], stack.environment)


def rows(bench: Bench) -> Iterator[Row]:
    (cameras := bench.folder / "replayed.yaml").write_text("cameras: {ridge: stream.mp4}")
    minutes = {count: panning_clip(bench, (1920, 1080), 30, 60 * count, 8_000_000) for count in (1, 10)}
    cases = {
        "10 minutes of 1080p video, a look every 10 s": [
            _footage(bench, "paced", minutes[10]),
            "--cameras",
            cameras,
        ],
        "a minute of it, two looks a second": [_footage(bench, "dense", minutes[1])],
        "120 pictures in 1080p": [_footage(bench, "stills", _pictures(bench, 120), 60)],
    }
    for title, arguments in cases.items():
        one, _ = _cost(bench, 1, "--footage", *arguments)
        two, _ = _cost(bench, 1, 2, "--footage", *arguments)
        again, _ = _cost(bench, 1, 2, "--footage", *arguments, cached=True)
        yield Row(
            f"`replay`, two detectors against one: {title}",
            "1.3x as long",
            f"{two / one:.2f}x: {two:.1f} s against {one:.1f} s; {again:.1f} s from the cache",
        )


def run(bench: Bench) -> None:
    for hours in (1, 24):
        clip = panning_clip(bench, (640, 360), 5, _DAY_OF_LOOKS * hours // 24 // 5, 200_000)
        seconds, peak = _cost(bench, 1, "--footage", _footage(bench, f"hours-{hours}", clip, 10))
        stored = sum(file.stat().st_size for file in (bench.stack.home / "replays").iterdir()) / 2**20
        print(
            f"{hours} h of 360p, a frame every 10 s: {seconds:.0f} s, {peak:.0f} MB at the peak, "
            f"and {stored:.0f} MB of cache",
            flush=True,
        )
