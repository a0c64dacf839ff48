"""`plumeline predict`: files and folders through the HTTP API."""

import json
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from plumeline.cli.batch.inputs import OUTPUT_MARK, named_as_video
from plumeline.client import Client
from plumeline.core.errors import (
    MISSES_PICTURE,
    BrokenMedia,
    CannotSee,
    Overloaded,
    PlumelineError,
    RegistryUnavailable,
    TooLarge,
    Unavailable,
    UnsupportedMedia,
)
from plumeline.schema.prediction import Box, Reply
from plumeline.schema.video_lines import FrameLine, Summary

_AHEAD = 3
_ANNOTATED_LONG_SIDE = 2560
_BAD_FILE = (BrokenMedia, CannotSee, TooLarge, UnsupportedMedia)
_BAD_MOMENT = (Overloaded, RegistryUnavailable, Unavailable)
_MOST_BAD_MOMENTS = 5
"""In a row. The server is then taken to be down."""


@dataclass(frozen=True)
class PredictOptions:
    model: str
    ref: str | None = None
    confidence: float | None = None
    tile: int | None = None
    fps: float | None = None
    interval: float | None = None
    ignore: Sequence[Box] = ()


@dataclass
class Result:
    file: Path
    lines: list[Reply | Summary] = field(default_factory=list)
    error: PlumelineError | None = None
    annotated: Path | None = None

    @property
    def frames(self) -> list[FrameLine]:
        return [line for line in self.lines if isinstance(line, FrameLine)]

    @property
    def summary(self) -> Summary | None:
        """A video's, also where it ended in an error."""
        if self.error:
            return self.error.partial
        return self.lines[-1] if isinstance(self.lines[-1], Summary) else None

    @property
    def shortfall(self) -> str | None:
        """Why it was not looked at in full, if it was not."""
        if self.error:
            return str(self.error)
        return self.summary.blind_note() if self.summary else None

    def json_lines(self) -> str:
        """As the API writes them, so a video that ended in an error has no summary line."""
        lines = self.frames if self.error else self.lines
        rows: list[dict[str, Any]] = [line.model_dump(exclude_none=True) for line in lines]
        rows += [{"type": "error"} | self.error.body()] if self.error else []
        if self.error and self.summary:
            rows[-1]["stopped_at"] = self.frames[-1].time
            rows[-1]["partial"] = self.summary.model_dump(exclude_none=True)
        if self.annotated:
            rows[-1]["annotated"] = str(self.annotated)
        return "".join(json.dumps({"file": str(self.file)} | row) + "\n" for row in rows)


class OutputFolder:
    """Never replaces a file, so neither an input nor another input's result can be lost."""

    def __init__(self, folder: Path) -> None:
        if not folder.exists():
            folder.mkdir(parents=True)
            (folder / OUTPUT_MARK).touch()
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
        self,
        client: Client,
        options: PredictOptions,
        output: OutputFolder | None,
        on_frame: Callable[[Path, float], None],
    ) -> None:
        self._client, self._options, self._output, self._on_frame = client, options, output, on_frame

    def _image(self, result: Result) -> None:
        options = self._options
        reply = self._client.predict(
            options.model,
            result.file,
            options.ref,
            confidence=options.confidence,
            tile=options.tile,
            ignore=options.ignore,
        )
        result.lines.append(reply)
        if self._output:
            from plumeline.media import images, overlay

            picture = images.decode(result.file.read_bytes(), _ANNOTATED_LONG_SIDE)
            drawn = overlay.annotate(images.shrink(picture.pixels, _ANNOTATED_LONG_SIDE), reply)
            result.annotated = self._output.claim(f"{result.file.stem}.smoke", ".jpg")
            result.annotated.write_bytes(images.encode(drawn, ".jpg"))

    def _video(self, result: Result) -> None:
        options = self._options
        lines = self._client.video(
            options.model,
            result.file,
            options.ref,
            fps=options.fps,
            interval=options.interval,
            confidence=options.confidence,
            tile=options.tile,
            ignore=options.ignore,
        )
        try:
            for line in lines:
                result.lines.append(line)
                if isinstance(line, FrameLine):
                    self._on_frame(result.file, line.time)
        except BrokenMedia as damage:
            if not result.lines:
                raise
            result.error = damage  # what was seen is still worth a copy
        if self._output:
            from plumeline.video.annotation import write_annotated

            result.annotated = self._output.claim(f"{result.file.stem}.smoke", ".mp4")
            with result.file.open("rb") as source:
                write_annotated(source, [result.frames], result.annotated)

    def _by_content(self, result: Result) -> None:
        """The name gives the first guess at what a file is, and its content decides."""
        first, second = (
            (self._video, self._image) if named_as_video(result.file) else (self._image, self._video)
        )
        try:
            first(result)
        except UnsupportedMedia as refusal:
            if result.lines:
                raise
            try:
                second(result)
            except UnsupportedMedia:
                raise refusal from None

    def _one(self, file: Path) -> Result:
        result = Result(file)
        try:
            if file.is_file() and not file.stat().st_size:
                raise BrokenMedia("The file is empty.")
            self._by_content(result)
        except OSError as error:
            result.error = BrokenMedia(f"{error.strerror}: {error.filename}")
        except PlumelineError as error:
            is_this_files = isinstance(error, _BAD_FILE) or MISSES_PICTURE in str(error)
            if not (is_this_files or isinstance(error, _BAD_MOMENT) or type(error) is PlumelineError):
                raise  # the next file would fare no better
            result.error = error
        return result

    def _results(self, files: Sequence[Path]) -> Iterator[Result]:
        """A few images are in flight at once, and a video goes alone."""
        pending: deque[Future[Result]] = deque()
        with ThreadPoolExecutor(_AHEAD) as pool:
            for file in files:
                while len(pending) >= (1 if named_as_video(file) else _AHEAD):
                    yield pending.popleft().result()
                if named_as_video(file):
                    yield self._one(file)
                else:
                    pending.append(pool.submit(self._one, file))
            yield from (future.result() for future in pending)

    def run(self, files: Sequence[Path]) -> Iterator[Result]:
        """In order. A 503 fails one file, and is raised once it has met all, or several in a row."""
        refused: list[Result] = []
        for number, result in enumerate(self._results(files), 1):
            if not isinstance(result.error, _BAD_MOMENT) or result.lines:
                yield from [*refused, result]
                refused = []
                continue
            refused.append(result)
            if len(refused) == min(len(files), _MOST_BAD_MOMENTS):
                if len(refused) == number:
                    raise result.error
                raise Unavailable(f"{refused[0].file} and those after it were not looked at. {result.error}")
        yield from refused
