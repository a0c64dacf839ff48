"""TorchServe's HTTP interfaces, with its expiring tokens hidden from callers."""

import asyncio
import json
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode

import aiohttp

from plumeline.core.errors import BrokenVersion, PlumelineError, Unavailable, from_body
from plumeline.serving.runtime import RESTARTING, Answer
from plumeline.serving.sizing import Sizing
from plumeline.serving.store import VersionKey
from plumeline.serving.torchserve.archive import add_handler
from plumeline.serving.torchserve.handover import Handover
from plumeline.serving.torchserve.jvm import Jvm
from plumeline.serving.wire import OPTIONS_HEADER, OUTCOME_HEADER, Options, Outcome

_REQUEST_SECONDS = 150
_START_SECONDS = 60
_LOAD_SECONDS = 120
_ATTEMPTS = 2
_WORKER_DIED = (500, 507)  # it takes a worker that was killed for one that ran out of memory


@dataclass(frozen=True)
class _Response:
    status: int
    headers: Mapping[str, str]
    body: bytes


class TorchServe:
    """Each version is a TorchServe model of its own, so its rules on default versions never apply."""

    def __init__(self, jvm: Jvm, sizing: Sizing) -> None:
        self.jvm = jvm
        self._sizing = sizing
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(total=_REQUEST_SECONDS),
            skip_auto_headers=["Accept-Encoding", "Content-Type"],
        )
        self._handover = Handover()
        self._keys: dict[str, str] = {}
        self._renewing = asyncio.Lock()
        self._started = False

    @property
    def up(self) -> bool:
        return self._started and self.jvm.child.running

    def _read_keys(self) -> None:
        self._keys = {
            kind: entry["key"] for kind, entry in json.loads(self.jvm.key_file.read_bytes()).items()
        }

    async def _send(
        self, token: str, server: str, method: str, target: str, headers: dict[str, str], body: bytes = b""
    ) -> _Response:
        headers = headers | {"Authorization": f"Bearer {token}"}
        try:
            async with self._session.request(method, server + target, headers=headers, data=body) as response:
                return _Response(response.status, response.headers, await response.read())
        except (aiohttp.ClientError, TimeoutError):
            raise Unavailable(RESTARTING) from None

    async def _call(
        self, kind: str, method: str, target: str, headers: dict[str, str] | None = None, body: bytes = b""
    ) -> _Response:
        for _ in range(4):
            token = self._keys[kind]
            response = await self._send(token, getattr(self.jvm, kind), method, target, headers or {}, body)
            if response.status != 400 or OUTCOME_HEADER in response.headers or b"Token" not in response.body:
                return response
            async with self._renewing:
                if self._keys[kind] == token:
                    await self._send(self._keys["API"], self.jvm.management, "GET", f"/token?type={kind}", {})
                    self._read_keys()
        raise Unavailable(RESTARTING)

    async def start(self) -> None:
        self._started = False
        await asyncio.to_thread(self.jvm.start)
        deadline = time.monotonic() + _START_SECONDS
        while self.jvm.child.running and time.monotonic() < deadline:
            with suppress(OSError, ValueError, Unavailable):
                self._read_keys()
                await self._call("management", "GET", "/models")
                self._started = True
                return
            await asyncio.sleep(0.05)
        raise Unavailable(f"TorchServe did not start. See {self.jvm.child.log}.")

    async def close(self) -> None:
        self._started = False
        await self._session.close()
        await asyncio.to_thread(self.jvm.stop)

    async def ready_workers(self, key: VersionKey) -> int:
        """`/ping` says Healthy even with no worker, so ask about the workers themselves."""
        response = await self._call("management", "GET", f"/models/{key.name}")
        workers = json.loads(response.body)[0]["workers"] if response.status == 200 else []
        return sum(worker["status"] == "READY" for worker in workers)

    async def load(self, key: VersionKey, folder: Path) -> None:
        """Asynchronously: a synchronous registration stalls every other model's predictions."""
        await asyncio.to_thread(add_handler, key, folder)
        batching = {"batch_size": self._sizing.batch_size, "max_batch_delay": 2 if self._sizing.gpus else 0}
        settings = {"url": folder.name, "model_name": key.name, "initial_workers": 1, "synchronous": "false"}
        response = await self._call("management", "POST", f"/models?{urlencode(settings | batching)}")
        if response.status >= 300:
            raise Unavailable(
                f"TorchServe refused to load it: {response.body.decode(errors='replace')[:200]}"
            )
        deadline = time.monotonic() + _LOAD_SECONDS
        while not await self.ready_workers(key):
            if time.monotonic() > deadline:
                raise BrokenVersion(f"Its worker did not start within {_LOAD_SECONDS} s.")
            await asyncio.sleep(0.1)

    async def scale(self, key: VersionKey, workers: int) -> None:
        settings = {"min_worker": workers, "max_worker": workers, "synchronous": "false"}
        await self._call("management", "PUT", f"/models/{key.name}?{urlencode(settings)}")

    async def unload(self, key: VersionKey) -> None:
        with suppress(Unavailable):  # a dead TorchServe has unloaded everything
            await self._call("management", "DELETE", f"/models/{key.name}")

    async def predict(self, key: VersionKey, image: bytes, options: Options) -> Answer:
        with self._handover.of(image) as file:
            return await self._predict(
                key.name, b"" if file else image, options.model_copy(update={"file": file})
            )

    async def _predict(self, name: str, body: bytes, options: Options) -> Answer:
        """A request whose worker died is tried once more: twice in a row points at the input."""
        headers = {OPTIONS_HEADER: options.model_dump_json()}
        if body:
            headers["Content-Type"] = "application/octet-stream"
        for _ in range(_ATTEMPTS):
            response = await self._call("inference", "POST", f"/predictions/{name}", headers, body)
            if (outcome := response.headers.get(OUTCOME_HEADER)) is not None:
                if response.status != 200:
                    raise from_body(json.loads(response.body))
                return Answer(response.body, Outcome.model_validate_json(outcome))
            if response.status not in _WORKER_DIED:
                raise Unavailable(RESTARTING)
        raise PlumelineError(
            "The worker died twice on this input, so it was not looked at. Try a smaller image."
        )
