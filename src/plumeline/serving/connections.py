"""Kept-alive HTTP connections to TorchServe. A general client would add 4% to every small prediction."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from httptools import HttpResponseParser


@dataclass
class Response:
    status: int = 0
    headers: dict[str, str] = field(default_factory=dict)
    """By lower-case name."""
    body: bytes = b""


class _Connection(asyncio.Protocol):
    """One exchange at a time. The parser calls the `on_` methods."""

    def __init__(self) -> None:
        self._parser, self._response = HttpResponseParser(self), Response()
        self._done: asyncio.Future[Response] | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self.transport = transport

    def exchange(self, head: str, body: bytes) -> asyncio.Future[Response]:
        self._response, self._done = Response(), asyncio.get_running_loop().create_future()
        self.transport.writelines([head.encode(), body])
        return self._done

    def data_received(self, data: bytes) -> None:
        self._parser.feed_data(data)

    def on_header(self, name: bytes, value: bytes) -> None:
        self._response.headers[name.decode().lower()] = value.decode()

    def on_body(self, part: bytes) -> None:
        self._response.body += part

    def on_message_complete(self) -> None:
        self._response.status = self._parser.get_status_code()
        if not self._parser.should_keep_alive():
            self.transport.close()
        if self._done and not self._done.done():
            self._done.set_result(self._response)

    def connection_lost(self, error: Exception | None) -> None:
        if self._done and not self._done.done():
            self._done.set_exception(ConnectionResetError())


class Connections:
    def __init__(self, timeout: float) -> None:
        self._timeout, self._idle = timeout, dict[str, list[_Connection]]()

    async def _free_one(self, server: str) -> _Connection:
        while idle := self._idle.get(server):
            if not (connection := idle.pop()).transport.is_closing():
                return connection
        address, loop = urlsplit(server), asyncio.get_running_loop()
        return (await loop.create_connection(_Connection, address.hostname or "", address.port or 80))[1]

    async def request(
        self, server: str, method: str, target: str, headers: Mapping[str, str], body: bytes = b""
    ) -> Response:
        """Raises OSError. `target` and `headers` are sent as they are, so no user may choose them."""
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        head = f"{method} {target} HTTP/1.1\r\n{lines}Content-Length: {len(body)}\r\n\r\n"
        async with asyncio.timeout(self._timeout):
            connection = await self._free_one(server)
            try:
                response = await connection.exchange(head, body)
            except BaseException:
                connection.transport.abort()  # or the late reply would answer the next request
                raise
        self._idle.setdefault(server, []).append(connection)
        return response

    def close(self) -> None:
        for connection in (connection for idle in self._idle.values() for connection in idle):
            connection.transport.close()
        self._idle.clear()
