"""A serving node: the runtime under supervision, a rollout for each model, and truthful health."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial

from plumeline.core.errors import NotFound, PlumelineError, RegistryUnavailable, Unavailable
from plumeline.core.settings import Settings
from plumeline.models.catalog import MODELS, task_of
from plumeline.processes.pulse import CHECK_SECONDS
from plumeline.registry.versions import Registry
from plumeline.schema.aliases import CHAMPION
from plumeline.schema.status import ModelStatus, NodeStatus
from plumeline.serving.pool import Lease, Pool
from plumeline.serving.rollout import Rollout
from plumeline.serving.runtime import RESTARTING, Runtime
from plumeline.serving.sizing import Sizing
from plumeline.serving.store import Store

log = logging.getLogger(__name__)
_POLL_SECONDS = 1.0
_WATCH_SECONDS = 0.25


async def _repeat(step: Callable[[], Awaitable[None]], pause: float) -> None:
    while True:
        try:
            await step()
        except (PlumelineError, OSError) as error:
            log.error("%s", error)
            await asyncio.sleep(2)
        except Exception:
            log.exception("A background step failed and will be tried again")
            await asyncio.sleep(2)
        await asyncio.sleep(pause)


class Node:
    def __init__(self, settings: Settings, registry: Registry, runtime: Runtime, sizing: Sizing) -> None:
        store = Store(settings.store, registry, settings.max_stored)
        self._runtime = runtime
        self._pool = Pool(runtime, store, sizing, settings.max_loaded)
        self._rollouts = {
            name: Rollout(name, registry, self._pool, store) for name in settings.models or MODELS
        }
        self._quiet_seconds = settings.quiet_seconds

    async def _watch(self) -> None:
        if not self._runtime.up:
            if self._pool.slots:
                log.warning("The model server has stopped. Starting it again.")
            await self._pool.forget_all()
            for rollout in self._rollouts.values():
                rollout.forget_failure()
            await self._runtime.start()
        self._pool.unload_drained()

    async def _fit_workers(self) -> None:
        if self._runtime.up:
            await self._pool.fit_workers(self._quiet_seconds)

    async def _reconcile(self, rollout: Rollout) -> None:
        while not self._runtime.up:
            await asyncio.sleep(0.05)
        await rollout.reconcile()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        tasks = [
            asyncio.create_task(_repeat(self._watch, _WATCH_SECONDS)),
            asyncio.create_task(_repeat(self._fit_workers, _WATCH_SECONDS)),
            asyncio.create_task(_repeat(self._runtime.end_frozen, CHECK_SECONDS)),
        ]
        for rollout in self._rollouts.values():
            tasks.append(asyncio.create_task(_repeat(partial(self._reconcile, rollout), _POLL_SECONDS)))
            tasks.append(asyncio.create_task(_repeat(rollout.reporter.write_next, 0)))
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
            await self._runtime.close()

    def _why_not_live(self, rollout: Rollout) -> str:
        if not self._runtime.up:
            return RESTARTING
        if rollout.failure:
            return f"{rollout.failure.reason} Promote another version."
        if rollout.state.champion:
            return f"{rollout.model} is still loading. Try again in a few seconds."
        return rollout.registry_problem or f"{rollout.model} has no champion yet. Train or promote a version."

    def serves(self, model: str) -> Rollout:
        task_of(model)
        if model not in self._rollouts:
            raise NotFound(f"This node does not serve {model}. Use {' or '.join(self._rollouts)}.")
        return self._rollouts[model]

    async def lease(self, model: str, ref: str | None) -> Lease:
        """`champion` means the live version, which differs from the alias during a rollout."""
        rollout = self.serves(model)
        if not self._runtime.up or (ref in (None, CHAMPION) and not rollout.live):
            raise Unavailable(self._why_not_live(rollout))
        if rollout.live and ref in (None, CHAMPION, str(rollout.live.key.version)):
            return self._pool.lease_of(rollout.live)
        assert ref is not None
        if not rollout.registry_problem and not rollout.knows(ref):
            await rollout.refresh()
        if rollout.registry_problem and not rollout.state.generation:
            raise RegistryUnavailable(rollout.registry_problem)
        return await self._pool.lease(rollout.key_of(rollout.state.number_of(ref)))

    def _problem_of(self, rollout: Rollout) -> str | None:
        if not self._runtime.up or not rollout.live:
            return self._why_not_live(rollout)
        try:
            working = self._runtime.workers(rollout.live.key).ready
        except Unavailable:
            return RESTARTING
        return (
            None if working else f"The worker of {rollout.model} is restarting. Try again in a few seconds."
        )

    async def status(self) -> NodeStatus:
        rollouts = self._rollouts.values()
        problems = [self._problem_of(rollout) for rollout in rollouts]
        models = [
            ModelStatus(
                name=rollout.model,
                ready=problem is None,
                live=rollout.live.key.version if rollout.live else None,
                aliases=rollout.state.aliases,
                loaded=[slot.facts for key, slot in self._pool.slots.items() if key.model == rollout.model],
                failure=rollout.failure,
            )
            for rollout, problem in zip(rollouts, problems, strict=True)
        ]
        return NodeStatus(
            ready=not any(problems),
            problem=next(filter(None, problems), None),
            registry_problem=next(filter(None, (rollout.registry_problem for rollout in rollouts)), None),
            models=models,
        )
