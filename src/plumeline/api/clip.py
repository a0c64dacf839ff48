"""One video, decoded once, through one version or several."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing
from dataclasses import dataclass

from plumeline.api.memory import FrameMemory
from plumeline.api.queries import VideoQuery
from plumeline.core.errors import PlumelineError
from plumeline.inference.views import Framing
from plumeline.media import images
from plumeline.schema import zones
from plumeline.schema.prediction import ModelId, Reply
from plumeline.schema.video_lines import ErrorLine, FrameLine, Summary, VideoLine
from plumeline.serving.pool import Lease
from plumeline.serving.shadow import Shadow
from plumeline.serving.wire import Options
from plumeline.video.analysis import ClipAnalysis
from plumeline.video.reader import Frame, Video
from plumeline.video.thumbnail import Thumbnail, thumbnail_of

_AHEAD = 2
"""Frames in flight. So few keep a worker busy, and leave image requests their turn."""


@dataclass(frozen=True)
class _Copy:
    """A sampled frame, no larger than a version needs it, and uncompressed."""

    data: bytes
    thumbnail: Thumbnail

    @classmethod
    def of(cls, frame: Frame, long_side: int) -> "_Copy":
        pixels = frame.pixels(long_side)
        return cls(images.encode(pixels, ".bmp"), thumbnail_of(pixels))


class Viewer:
    """One version's part."""

    def __init__(self, lease: Lease, shadow: Shadow, query: VideoQuery) -> None:
        self._lease = lease
        self._shadow = shadow
        self._tile = query.tile
        threshold = lease.slot.facts.threshold if query.confidence is None else query.confidence
        model = ModelId(name=lease.slot.key.model, version=lease.slot.key.version)
        self._analysis = ClipAnalysis(model, threshold, query.ignore)
        self._reached = 0.0

    def detail(self, frame: Frame) -> int:
        return Framing.of(frame.size, self._lease.slot.facts.image_size, self._tile).detail

    async def predict(self, frame: Frame, copy: _Copy) -> Reply | PlumelineError:
        options = Options(confidence=self._analysis.confidence, tile=self._tile, size=frame.size)
        try:
            return Reply.model_validate_json(
                (await self._shadow.beside(self._lease, copy.data, options)).body
            )
        except PlumelineError as error:
            return error

    def line(self, frame: Frame, copy: _Copy, reply: Reply) -> FrameLine:
        self._reached = frame.time
        return self._analysis.add(reply, frame.time, frame.index, reply.time, copy.thumbnail)

    def last_line(self, notes: Sequence[str], error: PlumelineError | None) -> Summary | ErrorLine:
        summary = self._analysis.summary(notes)
        try:
            if not error:
                return summary.answered()
        except PlumelineError as blind:
            error = blind
        return ErrorLine(code=error.code, message=str(error), stopped_at=self._reached, partial=summary)


_Seen = tuple[Frame, dict[Viewer, _Copy], list[Reply | PlumelineError]]


class ClipRun:
    def __init__(
        self,
        video: Video,
        query: VideoQuery,
        viewers: Sequence[Viewer],
        decoder: ThreadPoolExecutor,
        memory: FrameMemory,
    ) -> None:
        self._video = video
        self._query = query
        self._viewers = tuple(viewers)
        """Those that have not failed."""
        self._decoder = decoder
        self._memory = memory

    def _copies(self) -> Iterator[tuple[Frame, dict[Viewer, _Copy]]]:
        for frame in self._video.frames(self._query.fps):
            zones.check_inside(self._query.ignore, frame.size)
            details = {viewer: viewer.detail(frame) for viewer in self._viewers}
            copies = {detail: _Copy.of(frame, detail) for detail in set(details.values())}
            yield frame, {viewer: copies[detail] for viewer, detail in details.items()}

    async def _predict(self, frame: Frame, copies: dict[Viewer, _Copy]) -> _Seen:
        replies = await asyncio.gather(*(viewer.predict(frame, copy) for viewer, copy in copies.items()))
        return frame, copies, replies

    async def _replies(self) -> AsyncGenerator[_Seen, None]:
        frames, loop, damage = self._copies(), asyncio.get_running_loop(), None
        pending: deque[asyncio.Task[_Seen]] = deque()
        try:
            while True:
                try:
                    sampled = await loop.run_in_executor(self._decoder, next, frames, None)
                except PlumelineError as error:  # the frames before the damage still count
                    sampled, damage = None, error
                if sampled:
                    await self._memory.cover(sampled[0].stored_size)
                    pending.append(asyncio.create_task(self._predict(*sampled)))
                while pending and (not sampled or len(pending) >= _AHEAD or pending[0].done()):
                    yield await pending.popleft()
                if damage:
                    raise damage
                if not sampled:
                    return
        finally:
            for task in pending:
                task.cancel()
            await asyncio.gather(*pending, return_exceptions=True)

    async def lines(self) -> AsyncGenerator[VideoLine, None]:
        """An error before the first line is raised. A later one is the last line of each version it stops."""
        started, ending = False, None
        try:
            async with aclosing(self._replies()) as seen:
                async for frame, copies, replies in seen:
                    if not started and (errors := [r for r in replies if isinstance(r, PlumelineError)]):
                        raise errors[0]
                    started = True
                    for (viewer, copy), reply in zip(copies.items(), replies, strict=True):
                        if viewer not in self._viewers:
                            continue
                        if isinstance(reply, Reply):
                            yield viewer.line(frame, copy, reply)
                        else:
                            self._viewers = tuple(other for other in self._viewers if other is not viewer)
                            yield viewer.last_line(self._video.notes, reply)
                    if not self._viewers:
                        return
        except PlumelineError as error:
            if not started:
                raise
            ending = error
        for viewer in self._viewers:
            yield viewer.last_line(self._video.notes, ending)
