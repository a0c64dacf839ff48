"""Running a serving node until it is told to stop."""

import asyncio
import gc
import socket
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

import uvicorn
import uvloop

from plumeline.api.app import create_app
from plumeline.cameras.routes import camera_routes
from plumeline.core.settings import Settings
from plumeline.processes.lifetime import on_stop_signal
from plumeline.registry.versions import Registry
from plumeline.serving.node import Node
from plumeline.serving.sizing import Sizing
from plumeline.serving.torchserve.jvm import Jvm
from plumeline.serving.torchserve.runtime import TorchServe

_GRACE_SECONDS = 60


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Uvicorn would raise the signal again as it ends, before TorchServe has been stopped."""
        on_stop_signal(self.handle_exit)
        yield


def run_node(
    settings: Settings, listener: socket.socket, alongside: Callable[[Node], Awaitable[None]]
) -> None:
    """On SIGTERM or Ctrl-C, requests in flight finish first."""

    async def main() -> None:
        sizing = Sizing.for_this_machine(settings.workers)
        runtime = TorchServe(Jvm(settings.store, sizing, settings.token_minutes), sizing)
        node = Node(settings, Registry(settings.tracking_uri), runtime, sizing)
        configuration = uvicorn.Config(
            create_app(settings, node, [camera_routes(settings)]),
            log_level="error",
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        async with node.running():
            companion = asyncio.ensure_future(alongside(node))
            await _Server(configuration).serve([listener])
            companion.cancel()

    gc.freeze()  # a collection after a large file then skips all that was imported
    uvloop.run(main())
