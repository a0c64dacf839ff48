"""Delays and false alarms, with and without the camera's memory, on footage and on generated sequences.

python -m benchmarks.alarms --footage DIR [--footage DIR] [--no-scenes] VERSION...

The sequences in scenes.py are drawn on each recording that begins with 30 clear frames. Alarms are scored
as by `plumeline replay`, so any alarm from the onset on finds the fire.
"""

import argparse
import time
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks import scenes
from plumeline.cameras.frame import Frame
from plumeline.cli.evaluate import open_registry
from plumeline.core.geometry import Pixels
from plumeline.datasets.footage import Recording, read_footage
from plumeline.evaluation.replays import RecordingResult
from plumeline.inference.predictor import Predictor
from plumeline.lifecycle.predictors import loaded
from plumeline.lifecycle.replay.footage_set import CameraSettings
from plumeline.lifecycle.replay.looking import Shot
from plumeline.lifecycle.replay.playing import Played, Player
from plumeline.lifecycle.replay.rehearsal import Rehearsal
from plumeline.media import images
from plumeline.video.alarms import lowest_confidence
from plumeline.video.memory import Memory

Pair = tuple[RecordingResult, RecordingResult]
"""Without the memory, and with it."""


class Bench:
    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        self.memory_seconds: list[float] = []

    def play(self, recording: Recording, frames: Iterable[Played]) -> Pair:
        threshold, memory = self._predictor.threshold, Memory()
        plain, remembering = (Rehearsal(recording, CameraSettings().camera, threshold) for _ in range(2))
        for played in frames:
            shot, reply, recognised = Shot.of(played), None, None
            if played.frame:
                reply = self._predictor.predict(played.frame.data, lowest_confidence(threshold))
                started = time.thread_time()
                recognised = memory.see(played.time, reply, played.frame.thumbnail)
                self.memory_seconds.append(time.thread_time() - started)
            plain.look(shot, reply)
            remembering.look(shot, recognised)
        return plain.result([]), remembering.result([])


def clear_start(recording: Recording) -> list[Pixels]:
    """Of a folder, whose frames are far enough apart for the light to change. Empty if they are too few."""
    clear = []
    for played in () if recording.is_video else Player(recording, None).frames():
        if len(clear) == scenes.MOST_FRAMES or (
            recording.onset is not None and played.time >= recording.onset
        ):
            break
        if played.frame:
            clear.append(images.decode(played.frame.preview).pixels)
    return clear if len(clear) >= scenes.LEAST_FRAMES else []


def staged(scene: scenes.Scene, clear: Sequence[Pixels], seed: int) -> Iterator[Played]:
    for at, pixels in scene.frames(clear, seed):
        yield Played(at, scene.interval, Frame.from_pixels(pixels, 0))


def _both(values: Iterable[object]) -> str:
    return " → ".join("missed" if value is None else f"{value:g}" for value in values)


def _delay(result: RecordingResult) -> float:
    return float("inf") if result.delay_frames is None else result.delay_frames


def row(name: str, pairs: Sequence[Pair]) -> str:
    """The median is over the fires that both found, or else is the one fire's delay."""
    sides = list(zip(*pairs, strict=True))
    fires = [pair for pair in pairs if pair[0].onset is not None]
    cells = ["", "", ""]
    if fires:
        found = _both(sum(one.delay_frames is not None for one in side) for side in sides)
        shared = [pair for pair in fires if max(map(_delay, pair)) < float("inf")]
        delays = _both(median(map(_delay, side)) for side in zip(*shared, strict=True))
        later = sum(_delay(plain) < _delay(remembering) for plain, remembering in fires)
        alone = _both(one.delay_frames for one in fires[0])
        cells = [f"{found} of {len(fires)}", alone if len(fires) == 1 else delays, str(later)]
    false_alarms = _both(sum(one.false_alarms for one in side) for side in sides)
    return f"| {' | '.join([name, *cells, false_alarms, str(sum(one.clear_frames for one in sides[0]))])} |"


def table(groups: dict[str, list[Pair]]) -> None:
    print("\n| Without → with memory | Found | Median delay, frames | Later | False alarms | Clear frames |")
    print("|---" * 6 + "|")
    for name, pairs in groups.items():
        print(row(name, pairs))
    print(row("All", [pair for pairs in groups.values() for pair in pairs]), flush=True)


def measure(predictor: Predictor, recordings: Sequence[Recording], with_scenes: bool) -> None:
    bench = Bench(predictor)
    table({one.path: [bench.play(one, Player(one, None).frames())] for one in recordings})
    generated = defaultdict(list)
    for recording in recordings if with_scenes else ():
        if clear := clear_start(recording):
            for name, scene in scenes.SCENES.items():
                seed = zlib.crc32(f"{recording.path}{name}".encode())
                labelled = recording.model_copy(update={"onset": scene.onset})
                generated[name].append(bench.play(labelled, staged(scene, clear, seed)))
    if generated:
        table(generated)
    print(f"\nThe memory took a median {1000 * median(bench.memory_seconds):.1f} ms of CPU for a frame.")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.alarms")
    parser.add_argument("versions", nargs="+", help="A folder with a spec.json, or a registered MODEL/REF")
    parser.add_argument("--footage", type=Path, action="append", required=True, help="Has a footage.csv")
    parser.add_argument("--no-scenes", action="store_true", help="Leave out the generated sequences")
    arguments = parser.parse_args()
    recordings = [one for folder in arguments.footage for one in read_footage(folder).recordings]
    for name in arguments.versions:
        with ExitStack() as stack:
            if Path(name).is_dir():
                predictor = Predictor.load(Path(name))
            else:
                registry = open_registry()
                model, _, ref = name.partition("/")
                predictor, _ = stack.enter_context(
                    loaded(registry, *registry.locate(model, ref or "champion"))
                )
            print(f"\n## {name}, in {predictor.engine.precision}", flush=True)
            measure(predictor, recordings, not arguments.no_scenes)


if __name__ == "__main__":
    main()
