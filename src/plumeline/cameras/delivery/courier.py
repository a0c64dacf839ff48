"""Emptying the outbox. Each destination has a task of its own, so a dead one delays no other."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress

from plumeline.cameras.config.model import Destination
from plumeline.cameras.delivery.senders import send
from plumeline.cameras.store.database import StoreUnavailable
from plumeline.cameras.store.outbox import Message, Outbox
from plumeline.core.tasks import in_time

log = logging.getLogger(__name__)

_POLL_SECONDS = 1


class _Route:
    def __init__(self, destination: Destination, outbox: Outbox) -> None:
        self.destination = destination
        self._outbox = outbox
        self.problem: str | None = None
        self.woken = asyncio.Event()
        self._sent_unsettled: Message | None = None

    async def _send(self, message: Message) -> bool:
        label = self.destination.label
        failure = await send(self.destination, message)
        if failure and not self.problem:
            log.warning("Messages to %s are waiting: %s.", label, failure)
        elif self.problem and not failure:
            log.info("Messages reach %s again.", label)
        self.problem = failure and f"Messages to {label} are waiting: {failure}."
        return not failure

    async def _send_stored(self) -> bool:
        """Whether there was one to try."""
        if self._sent_unsettled:
            await asyncio.to_thread(self._outbox.settle, self._sent_unsettled, True)
            self._sent_unsettled = None
        if not (message := await asyncio.to_thread(self._outbox.claim, self.destination.key)):
            return False
        if await self._send(message):
            self._sent_unsettled = message
        else:
            await asyncio.to_thread(self._outbox.settle, message, False)
        return True

    async def run(self) -> None:
        while True:
            self.woken.clear()
            with suppress(StoreUnavailable):  # the watcher says so
                if await self._send_stored():
                    continue
            with suppress(TimeoutError):
                await in_time(self.woken.wait(), _POLL_SECONDS)

    async def send_unstored(self, messages: Sequence[Message]) -> list[Message]:
        sent = []
        for message in messages:
            if message.destination == self.destination.key:
                if not await self._send(message):
                    break
                sent.append(message)
        return sent


class Courier:
    def __init__(self, outbox: Outbox, tasks: asyncio.TaskGroup) -> None:
        self._outbox = outbox
        self._tasks = tasks
        self._routes: dict[str, tuple[_Route, asyncio.Task[None]]] = {}

    @property
    def destinations(self) -> list[Destination]:
        return [route.destination for route, _ in self._routes.values()]

    @property
    def problems(self) -> list[str]:
        return [route.problem for route, _ in self._routes.values() if route.problem]

    def serve(self, destinations: Sequence[Destination]) -> None:
        """These, and no others."""
        for key in self._routes.keys() - {destination.key for destination in destinations}:
            self._routes.pop(key)[1].cancel()
        for destination in destinations:
            if destination.key not in self._routes:
                route = _Route(destination, self._outbox)
                self._routes[destination.key] = route, self._tasks.create_task(route.run())
            self._routes[destination.key][0].destination = destination

    def wake(self) -> None:
        for route, _ in self._routes.values():
            route.woken.set()

    async def send_unstored(self, messages: Sequence[Message]) -> list[Message]:
        """For when the outbox cannot be written: a fire does not wait for a database. Returns those sent."""
        sent = await asyncio.gather(*(route.send_unstored(messages) for route, _ in self._routes.values()))
        return [message for some in sent for message in some]
