"""Finding the imported models in the registry."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from plumeline.core.errors import RegistryUnavailable
from plumeline.core.tasks import in_time
from plumeline.registry.versions import Registry
from plumeline.schema.aliases import ModelState

_PATIENCE_SECONDS = 5


class Discovery:
    """Callers share one look-up, so requests for unknown names cannot flood MLflow."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._thread = ThreadPoolExecutor(1)
        self._listing: asyncio.Future[list[ModelState]] | None = None
        self.has_answered = False

    async def imported(self) -> list[ModelState]:
        if not self._listing or self._listing.done():
            self._listing = asyncio.wrap_future(self._thread.submit(self._registry.imported))
            self._listing.add_done_callback(lambda done: done.exception())  # nobody may be waiting
        try:
            states = await in_time(asyncio.shield(self._listing), _PATIENCE_SECONDS)
        except TimeoutError:
            raise RegistryUnavailable(f"MLflow is slow to answer at {self._registry.address}.") from None
        self.has_answered = True
        return states
