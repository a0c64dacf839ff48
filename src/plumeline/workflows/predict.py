"""`plumeline predict`: files and folders through the HTTP API."""

import json
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from plumeline.client import Client
from plumeline.core.errors import (
    BrokenMedia,
    CannotSee,
    InvalidRequest,
    PlumelineError,
    TooLarge,
    UnsupportedMedia,
)
from plumeline.core.files import IMAGE_SUFFIXES, VIDEO_SUFFIXES, visible_files
from plumeline.core.prediction import Box, Reply
from plumeline.core.video_lines import FrameLine, Summary

_AHEAD = 3
_ANNOTATED_LONG_SIDE = 2560
_OUTPUT_MARK = ".plumeline-output"


@dataclass(frozen=True)
class Job:
    model: str
    ref: str | None = None
    confidence: float | None = None
    tile: int | None = None
    fps: float | None = None
    ignore: Sequence[Box] = ()


@dataclass
class Result:
    file: Path
    lines: list[Reply | Summary] = field(default_factory=list)
    error: PlumelineError | None = None
    annotated: Path | None = None

    def json_lines(self) -> str:
        rows: list[dict[str, Any]] = [line.model_dump(exclude_none=True) for line in self.lines]
        rows += [{"type": "error"} | self.error.body()] if self.error else []
        if self.annotated:
            rows[-1]["annotated"] = str(self.annotated)
        return "".join(json.dumps({"file": str(self.file)} | row) + "\n" for row in rows)


def find_inputs(paths: Sequence[Path]) -> list[Path]:
    """Files as they are given; from folders, the images and videos that are not our own output."""
    files: list[Path] = []
    for path in paths:
        inside = visible_files(path) if path.is_dir() else []
        ours = {
            folder
            for folder in {f.parent for f in inside}
            if folder != path and (folder / _OUTPUT_MARK).exists()
        }
        media = [
            f for f in inside if f.suffix.lower() in IMAGE_SUFFIXES | VIDEO_SUFFIXES and f.parent not in ours
        ]
        files += media if path.is_dir() else [path]
    if not files:
        raise InvalidRequest(f"There are no images or videos in {paths[0]}.")
    return list({file.resolve(): file for file in files}.values())


class OutputFolder:
    """Never replaces a file, so neither an input nor another input's result can be lost."""

    def __init__(self, folder: Path) -> None:
        if not folder.exists():
            folder.mkdir(parents=True)
            (folder / _OUTPUT_MARK).touch()
        self._folder, self._next = folder, dict[str, int]()

    def claim(self, stem: str, suffix: str) -> Path:
        while True:
            number = self._next[stem + suffix] = self._next.get(stem + suffix, 0) + 1
            name = (
                os.fsencode(stem)[:200].decode(errors="ignore")
                + (f"-{number}" if number > 1 else "")
                + suffix
            )
            try:
                (self._folder / name).touch(exist_ok=False)
            except FileExistsError:
                continue
            return self._folder / name


class Batch:
    def __init__(
        self, client: Client, job: Job, output: OutputFolder | None, on_frame: Callable[[Path, float], None]
    ) -> None:
        self._client, self._job, self._output, self._on_frame = client, job, output, on_frame

    def _image(self, result: Result) -> None:
        job = self._job
        reply = self._client.predict(
            job.model, result.file, job.ref, confidence=job.confidence, tile=job.tile
        )
        result.lines.append(reply)
        if self._output:
            from plumeline.media import images, overlay

            picture = images.decode(result.file.read_bytes(), _ANNOTATED_LONG_SIDE)
            drawn = overlay.annotate(images.shrink(picture.pixels, _ANNOTATED_LONG_SIDE), reply)
            result.annotated = self._output.claim(f"{result.file.stem}.smoke", ".jpg")
            result.annotated.write_bytes(images.encode(drawn, ".jpg"))

    def _video(self, result: Result) -> None:
        job, frames = self._job, []
        for line in self._client.video(
            job.model,
            result.file,
            job.ref,
            fps=job.fps,
            confidence=job.confidence,
            tile=job.tile,
            ignore=job.ignore,
        ):
            result.lines.append(line)
            if isinstance(line, FrameLine):
                frames.append(line)
                self._on_frame(result.file, line.time)
        if self._output:
            from plumeline.media.annotated_video import write_annotated

            result.annotated = self._output.claim(f"{result.file.stem}.smoke", ".mp4")
            with result.file.open("rb") as source:
                write_annotated(source, [frames], result.annotated)

    def _one(self, file: Path) -> Result:
        """The name gives the first guess at what a file is, and its content decides."""
        result = Result(file)
        first, second = (self._video, self._image) if _is_video(file) else (self._image, self._video)
        try:
            try:
                first(result)
            except UnsupportedMedia as refusal:
                try:
                    second(result)
                except UnsupportedMedia:
                    raise refusal from None
        except OSError as error:
            result.error = BrokenMedia(f"{error.strerror}: {error.filename}")
        except PlumelineError as error:
            if (
                not isinstance(error, BrokenMedia | CannotSee | UnsupportedMedia | TooLarge)
                and type(error) is not PlumelineError
            ):
                raise  # the next file would fare no better
            result.error = error
        return result

    def run(self, files: Sequence[Path]) -> Iterator[Result]:
        """In order. A few images are in flight at once, and a video goes alone."""
        pending: deque[Future[Result]] = deque()
        with ThreadPoolExecutor(_AHEAD) as pool:
            for file in files:
                while len(pending) >= (1 if _is_video(file) else _AHEAD):
                    yield pending.popleft().result()
                if _is_video(file):
                    yield self._one(file)
                else:
                    pending.append(pool.submit(self._one, file))
            yield from (future.result() for future in pending)


def _is_video(file: Path) -> bool:
    return file.suffix.lower() in VIDEO_SUFFIXES
