"""A snapshot URL or an MJPEG stream. The reply's type tells which."""

import asyncio
import time
from email.message import Message
from urllib.parse import unquote, urlsplit

import aiohttp

from plumeline.cameras.config import urls
from plumeline.cameras.config.model import Camera
from plumeline.cameras.frame import Frame
from plumeline.cameras.sources.base import TIMEOUT_SECONDS, Source, SourceError
from plumeline.core.limits import MAX_IMAGE_BYTES
from plumeline.core.tasks import in_time

_JPEG_START = b"\xff\xd8\xff"
_JPEG_END = b"\xff\xd9"
_MOST_PART_BYTES = 16 * 2**20
_DOWNLOAD_SECONDS = 60
_ADVICE = {401: "Check the user and the password.", 403: "Check the user's rights.", 404: "Check the path."}


class MjpegParts:
    """Cuts a stream into pictures. aiohttp's reader refuses the boundaries and lengths that cameras send."""

    def __init__(self, content_type: str) -> None:
        header = Message()
        header["Content-Type"] = content_type
        self._boundary = b"--" + header.get_boundary("").lstrip("-").encode()
        self._rest = b""

    def newest(self, chunk: bytes) -> bytes | None:
        """The last picture that this chunk completes. The next boundary may be minutes away."""
        *parts, rest = (self._rest + chunk).split(self._boundary)
        has_ended = rest.rstrip(b"\r\n").endswith(_JPEG_END)
        if has_ended and rest.count(_JPEG_START) == rest.count(_JPEG_END):  # and not just its thumbnail
            parts.append(rest)
            rest = b""
        if len(rest) > _MOST_PART_BYTES:
            raise SourceError(f"The stream has a frame of over {_MOST_PART_BYTES // 2**20} MB.")
        self._rest = rest
        return next((part[part.find(_JPEG_START) :] for part in parts[::-1] if _JPEG_START in part), None)


class HttpSource(Source):
    def __init__(self, camera: Camera) -> None:
        parts = urlsplit(camera.source)
        self._source = camera.source
        self._every = camera.every
        self._url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
        self._credentials = unquote(parts.username or ""), unquote(parts.password or "")
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=camera.verify_tls, force_close=True),
            timeout=aiohttp.ClientTimeout(connect=TIMEOUT_SECONDS),
            headers={"Cache-Control": "no-cache"},
            middlewares=[aiohttp.DigestAuthMiddleware(*self._credentials)] if parts.username else [],
        )
        self._basic: dict[str, str] = {}
        self._stream: asyncio.Task[None] | None = None
        self._newest: tuple[bytes, float] | None = None
        self._changed = asyncio.Event()
        self._looked_at = 0

    async def _get(self) -> aiohttp.ClientResponse:
        """Basic authentication shows the password to the network, so it is used only once asked for."""
        response = await self._session.get(self._url, headers=self._basic)
        asks_basic = response.headers.get("WWW-Authenticate", "basic").lower().startswith("basic")
        if response.status == 401 and asks_basic and any(self._credentials) and not self._basic:
            response.close()
            self._basic = {"Authorization": aiohttp.encode_basic_auth(*self._credentials)}
            return await self._get()
        if not response.ok:
            response.close()
            raise SourceError(f"It answers {response.status}. {_ADVICE.get(response.status, '')}".strip())
        return response

    async def _read_stream(self, response: aiohttp.ClientResponse) -> None:
        parts = MjpegParts(response.headers["Content-Type"])
        try:
            async for chunk in response.content.iter_any():
                if picture := parts.newest(chunk):
                    self._newest = picture, time.monotonic()
                    self._changed.set()
        finally:
            response.close()
            self._changed.set()

    async def _from_stream(self, stream: asyncio.Task[None]) -> Frame:
        """A picture that came after the call, so that a stream that has stopped is noticed."""
        self._newest = None
        self._changed.clear()
        await self._changed.wait()
        if not self._newest:
            await stream
            raise SourceError("Its stream has ended.")
        return await asyncio.to_thread(Frame.from_file, *self._newest)

    async def _snapshot(self, response: aiohttp.ClientResponse, asked: float) -> Frame | None:
        """None for the picture that it gave last time, which must not count as another sighting."""
        body = bytearray()
        async with response:
            async for chunk in response.content.iter_any():
                body += chunk
                if len(body) > MAX_IMAGE_BYTES:
                    raise SourceError(f"Its picture is over the limit of {MAX_IMAGE_BYTES // 2**20} MB.")
        if response.content_type == "text/html" and body.lstrip().startswith(b"<"):
            raise SourceError("It answers with a web page. Give the URL of the picture itself.")
        if hash(data := bytes(body)) == self._looked_at and data:
            return None
        return await asyncio.to_thread(Frame.from_file, data, asked)

    async def _next(self) -> Frame | None:
        if not self._stream or self._stream.done():
            await self._drop_stream()
            asked = time.monotonic()
            response = await in_time(self._get(), TIMEOUT_SECONDS)
            if not response.content_type.startswith("multipart/"):
                return await in_time(self._snapshot(response, asked), _DOWNLOAD_SECONDS)
            self._stream = asyncio.create_task(self._read_stream(response))
        return await in_time(self._from_stream(self._stream), TIMEOUT_SECONDS + self._every)

    async def next(self) -> Frame | None:
        try:
            return await self._next()
        except (aiohttp.ClientError, OSError, ValueError) as error:
            await self._drop_stream()
            raise SourceError(f"It cannot be reached: {urls.explain(error, self._source)}.") from None

    def done(self, frame: Frame) -> None:
        self._looked_at = hash(frame.data)

    async def _drop_stream(self) -> None:
        if self._stream:
            self._stream.cancel()
            await asyncio.gather(self._stream, return_exceptions=True)
            self._stream = None

    async def aclose(self) -> None:
        await self._drop_stream()
        await self._session.close()
