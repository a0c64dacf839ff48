"""TorchServe's HTTP interfaces, with its expiring tokens hidden from callers."""

import asyncio
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import aiohttp

from plumeline.core.errors import Unavailable
from plumeline.serving.runtime import RESTARTING
from plumeline.serving.torchserve.jvm import Jvm
from plumeline.serving.wire import OUTCOME_HEADER

_REQUEST_SECONDS = 150


@dataclass(frozen=True)
class Response:
    status: int
    headers: Mapping[str, str]
    body: bytes


class Connection:
    def __init__(self, jvm: Jvm) -> None:
        self._jvm = jvm
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(total=_REQUEST_SECONDS),
            skip_auto_headers=["Accept-Encoding", "Content-Type"],
        )
        self._keys: dict[str, str] = {}
        self._renewing = asyncio.Lock()

    def read_keys(self) -> None:
        self._keys = {
            kind: entry["key"] for kind, entry in json.loads(self._jvm.key_file.read_bytes()).items()
        }

    async def _send(
        self, token: str, server: str, method: str, target: str, headers: dict[str, str], body: bytes = b""
    ) -> Response:
        headers = headers | {"Authorization": f"Bearer {token}"}
        try:
            async with self._session.request(method, server + target, headers=headers, data=body) as response:
                return Response(response.status, response.headers, await response.read())
        except (aiohttp.ClientError, TimeoutError):
            raise Unavailable(RESTARTING) from None

    async def call(
        self, kind: str, method: str, target: str, headers: dict[str, str] | None = None, body: bytes = b""
    ) -> Response:
        for _ in range(4):
            token = self._keys[kind]
            response = await self._send(token, getattr(self._jvm, kind), method, target, headers or {}, body)
            if response.status != 400 or OUTCOME_HEADER in response.headers or b"Token" not in response.body:
                return response
            async with self._renewing:
                if self._keys[kind] == token:
                    await self._send(
                        self._keys["API"], self._jvm.management, "GET", f"/token?type={kind}", {}
                    )
                    with suppress(FileNotFoundError):  # the store was deleted, and the runtime will restart
                        self.read_keys()
        raise Unavailable(RESTARTING)

    async def close(self) -> None:
        await self._session.close()
