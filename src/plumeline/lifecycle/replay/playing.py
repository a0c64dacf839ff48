"""A recording's frames, as a camera's source would hand them to the watcher."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, replace

from plumeline.cameras.frame import Frame
from plumeline.core.errors import PlumelineError
from plumeline.core.limits import MAX_IMAGE_BYTES
from plumeline.datasets.footage import Recording
from plumeline.video.reader import Video

Progress = Callable[[float], object]


@dataclass(frozen=True)
class Played:
    time: float
    seconds: float
    """How much of the recording it stands for."""
    frame: Frame | None
    problem: str | None = None
    """Why it cannot count as seen."""


def _with_seconds(frames: Iterator[tuple[Played, float]]) -> Iterator[Played]:
    """Each comes with the seconds recorded before it, and stands for those until the next."""
    held, before, step = None, 0.0, 0.0
    for played, recorded in frames:
        if held:
            step = recorded - before
            yield replace(held, seconds=step)
        held, before = played, recorded
    if held:
        yield replace(held, seconds=step)


class Player:
    def __init__(self, recording: Recording, every: float | None, progress: Progress = float) -> None:
        """Without `every`, it gives all pictures, and a video's frames as `/videos` samples them."""
        self._recording = recording
        self._every = every
        self._progress = progress
        self.notes: list[str] = []
        """What was passed over or assumed. Known once it has played."""
        self.length: float | None = None
        """Of a video that has played whole, to the end of its last look."""

    def _picture(self, name: str) -> tuple[Frame | None, str | None]:
        file = self._recording.folder / name
        if file.stat().st_size > MAX_IMAGE_BYTES:
            return None, f"{name} is over the limit of {MAX_IMAGE_BYTES // 2**20} MB."
        try:
            return Frame.from_file(file.read_bytes(), 0), None
        except PlumelineError as error:
            return None, f"{name} cannot be read. {error}"

    def _pictures(self) -> Iterator[Played]:
        names, interval = self._recording.files, self._recording.interval
        assert interval
        pace = max(interval, self._every or 0)
        looks = 0
        for number, name in enumerate(names):
            if (time := round(number * interval, 4)) >= looks * pace - 1e-4:
                looks += 1
                self._progress(number / len(names))
                yield Played(time, min(pace, (len(names) - number) * interval), *self._picture(name))

    def _video(self) -> Iterator[tuple[Played, float]]:
        path = self._recording.folder / self._recording.files[0]
        size, damages, time = path.stat().st_size, 0, 0.0
        try:
            with path.open("rb") as file, Video(file, self._recording.interval) as video:
                try:
                    for frame in video.frames(1 / self._every if self._every else None):
                        self._progress(file.tell() / size)
                        problem = "The video is damaged here." if video.damages > damages else None
                        damages, time = video.damages, frame.time
                        shown = Frame.from_pixels(frame.pixels(max(frame.size)), 0)
                        yield Played(frame.time, 0, shown, problem), frame.time - video.missing_seconds
                    self.length = time + (self._every or 0)
                finally:
                    self.notes += video.notes
        except PlumelineError as error:
            self.notes.append(str(error))

    def frames(self) -> Generator[Played, None, None]:
        yield from _with_seconds(self._video()) if self._recording.is_video else self._pictures()
