"""An RTSP stream. Its packets are read as they come, and decoded only for a look."""

import asyncio
import threading
import time
from contextlib import suppress
from fractions import Fraction

import av

from plumeline.cameras.config import urls
from plumeline.cameras.config.model import Camera
from plumeline.cameras.frame import Frame
from plumeline.cameras.sources.base import TIMEOUT_SECONDS, Source, SourceError
from plumeline.core.tasks import in_time
from plumeline.video.display import Display
from plumeline.video.sources import check_frame_size

_OPTIONS = {
    "rtsp_transport": "tcp",  # UDP loses packets, and a smeared picture looks like smoke
    "allowed_media_types": "video",
    "analyzeduration": "500000",
}
_MOST_HELD_BYTES = 64 * 2**20
_KEYFRAME_WAIT_SECONDS = 60
_JITTER = 1.1
_FRESH_SECONDS = 0.3


class _Connection:
    """A thread reads the stream, and holds the packets from the newest keyframe on."""

    def __init__(self, url: str, every: float) -> None:
        self._url = url
        self._every = every
        self._loop = asyncio.get_running_loop()
        self._lock = threading.Lock()
        self._packets: list[av.Packet] = []
        self._held_bytes = _MOST_HELD_BYTES  # nothing is held before the first keyframe
        self._decoder: av.VideoCodecContext | None = None
        self._display: Display | None = None
        self._keyframe_time = 0.0
        self._keyframe_gap: float | None = None
        self.changed = asyncio.Event()
        self.failure: str | None = None
        self.closing = False
        threading.Thread(target=self._run, daemon=True).start()

    def keyframe_is_due(self) -> bool:
        """Whether they come as often as looks, and the camera has not spaced them out since."""
        gap, waited = self._keyframe_gap, time.monotonic() - self._keyframe_time
        return gap is not None and gap <= _JITTER * self._every and waited <= 2 * self._every

    def _wake(self) -> None:
        if not self.changed.is_set():
            with suppress(RuntimeError):  # the loop has ended
                self._loop.call_soon_threadsafe(self.changed.set)

    def _hold(self, packet: av.Packet) -> None:
        with self._lock:
            if packet.is_keyframe:
                now = time.monotonic()
                self._keyframe_gap = now - self._keyframe_time if self._keyframe_time else None
                self._keyframe_time = now
                self._packets = []
                self._held_bytes = 0
            if self._held_bytes < _MOST_HELD_BYTES:
                self._packets.append(packet)
                self._held_bytes += packet.size
            else:
                self._packets = []

    def _read(self) -> None:
        with av.open(self._url, format="rtsp", options=_OPTIONS, timeout=TIMEOUT_SECONDS) as container:
            if not container.streams.video or not container.streams.video[0].codec_context:
                raise ValueError("it has no video that can be decoded")
            stream = container.streams.video[0]
            self._codec = stream.codec_context.name
            self._extradata = stream.codec_context.extradata
            self._aspect = stream.sample_aspect_ratio or Fraction(1)
            for packet in container.demux(stream):
                if self.closing:
                    return
                if packet.size:
                    self._hold(packet)
                    if packet.is_keyframe or not self.keyframe_is_due():
                        self._wake()

    def _run(self) -> None:
        try:
            self._read()
            self.failure = "Its stream has ended."
        except av.ExitError:
            self.failure = f"It has sent nothing for {TIMEOUT_SECONDS} s."
        except av.HTTPUnauthorizedError:
            self.failure = "It answers 401. Check the user and the password."
        except Exception as error:  # whatever it is, this thread must not end in silence
            self.failure = f"It cannot be reached: {urls.explain(error, self._url)}."
        self._wake()

    def take(self, keyframe_only: bool) -> list[av.Packet]:
        """The packets that have not been decoded yet. A keyframe that is taken alone must be fresh."""
        with self._lock:
            if not keyframe_only:
                packets, self._packets = self._packets, []
                return packets
            if not self._packets or time.monotonic() - self._keyframe_time > _FRESH_SECONDS:
                return []
            packets, self._packets = self._packets[:1], []
            self._held_bytes = _MOST_HELD_BYTES  # what follows could not be decoded without the rest
            return packets

    def decode(self, packets: list[av.Packet], keyframe_only: bool, arrived: float) -> Frame | None:
        """The last whole picture in the packets."""
        if packets[0].is_keyframe:
            self._decoder = av.VideoCodecContext.create(self._codec, "r")  # type: ignore[assignment]
            assert self._decoder
            self._decoder.extradata = self._extradata
            self._decoder.thread_count = 1
        if not (decoder := self._decoder):
            return None
        newest = None
        try:
            for packet in [*packets, None] if keyframe_only else packets:
                for picture in decoder.decode(packet):
                    newest = None if picture.is_corrupt else picture
        except av.FFmpegError:
            self._decoder = newest = None
        if keyframe_only:
            self._decoder = None
        if not newest:
            return None
        check_frame_size(newest.width, newest.height)
        self._display = self._display or Display(newest, self._aspect)
        return Frame.from_pixels(self._display.pixels(newest, max(self._display.size)), arrived)


class RtspSource(Source):
    def __init__(self, camera: Camera) -> None:
        self._camera = camera
        self._connection: _Connection | None = None

    async def _newest(self, connection: _Connection) -> Frame:
        """Where keyframes come as often as looks, the next one is awaited, and nothing else is decoded."""
        while True:
            connection.changed.clear()
            if connection.failure:
                raise SourceError(connection.failure)
            keyframe_only = connection.keyframe_is_due()
            if not (packets := connection.take(keyframe_only)):
                await connection.changed.wait()
            elif frame := await asyncio.to_thread(
                connection.decode, packets, keyframe_only, time.monotonic()
            ):
                return frame

    async def next(self) -> Frame:
        if not self._connection or self._connection.failure or self._connection.closing:
            self._connection = _Connection(self._camera.source, self._camera.every)
        try:
            return await in_time(self._newest(self._connection), _KEYFRAME_WAIT_SECONDS)
        except TimeoutError:
            await self.aclose()
            raise SourceError("It sends no frame that can be decoded.") from None

    async def aclose(self) -> None:
        if self._connection:
            self._connection.closing = True
