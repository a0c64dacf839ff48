"""`plumeline serve`: a serving node alone."""

import asyncio
import logging
import socket
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from plumeline.core.addresses import is_loopback, url_of
from plumeline.core.devices import devices
from plumeline.core.errors import InvalidRequest
from plumeline.core.settings import Settings
from plumeline.models.catalog import task_of
from plumeline.processes.lifetime import sole_user
from plumeline.processes.ports import listen

if TYPE_CHECKING:
    from plumeline.serving.node import Node


@contextmanager
def claimed(settings: Settings, host: str, port: int, option: str) -> Iterator[socket.socket]:
    """The port and the model store, taken before anything slow starts."""
    if not is_loopback(host) and not settings.api_key:
        raise InvalidRequest(
            f"Listening on {host} needs an API key. Set PLUMELINE_API_KEY, or use 127.0.0.1."
        )
    for model in settings.models:
        task_of(model)
    advice = "give this one its own PLUMELINE_HOME or PLUMELINE_MODEL_STORE"
    with sole_user(settings.store, advice), listen(host, port, option) as listener:
        devices()  # which refuses if CUDA was demanded and does not work
        yield listener


async def until_ready(node: "Node", say: Callable[[str], None]) -> None:
    """Says why, if it takes long."""
    waited = 0
    while problem := (await node.status()).problem:
        if (waited := waited + 1) % 200 == 0:
            say(f"Not ready yet: {problem}")
        await asyncio.sleep(0.2)


def run(settings: Settings, listener: socket.socket, alongside: Callable[["Node"], Awaitable[None]]) -> None:
    from plumeline.launcher.node import run_node  # seconds of imports, so only after the quick refusals

    logging.getLogger(__name__).info("Serving on %s", devices())
    run_node(settings, listener, alongside)


def serve(settings: Settings, host: str, port: int, say: Callable[[str], None]) -> None:
    async def announce(node: "Node") -> None:
        await until_ready(node, say)
        say(f"Plumeline is ready at {url_of(host, port)}")

    with claimed(settings, host, port, "--port") as listener:
        run(settings, listener, announce)
