"""A serving node: the runtime under supervision, a rollout for each model, and truthful health."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial

from plumeline.core.errors import NotFound, PlumelineError, Unavailable
from plumeline.core.settings import Settings
from plumeline.models.catalog import MODELS
from plumeline.models.imported import may_name_an_import
from plumeline.processes.pulse import CHECK_SECONDS
from plumeline.registry.versions import Registry
from plumeline.schema.aliases import CHAMPION
from plumeline.schema.status import ModelStatus, NodeStatus
from plumeline.serving.discovery import Discovery
from plumeline.serving.pool import Lease, Pool
from plumeline.serving.rollout import Rollout
from plumeline.serving.runtime import RESTARTING, Runtime
from plumeline.serving.shadow import Shadow
from plumeline.serving.sizing import Sizing
from plumeline.serving.store import Store
from plumeline.serving.tallies import Tallies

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
        self._store = Store(settings.store, registry, settings.max_stored)
        self._runtime = runtime
        self._pool = Pool(runtime, self._store, sizing, settings.max_loaded)
        self._registry = registry
        self._required = list(dict.fromkeys(settings.models or MODELS))
        """The node is ready only when these are. Imported models come and go beside them."""
        self._rollouts: dict[str, Rollout] = {}
        self._shadows: dict[str, Shadow] = {}
        for name in self._required:
            self._adopt(name)
        self._followers: dict[str, list[asyncio.Task[None]]] = {}
        self._discovery = None if settings.models else Discovery(registry)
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

    def _follow(self, rollout: Rollout) -> None:
        """Keep its champion and its shadow loaded from now on."""
        if rollout.model not in self._followers:
            shadow = self._shadows[rollout.model]
            self._followers[rollout.model] = [
                asyncio.create_task(_repeat(partial(self._reconcile, rollout), _POLL_SECONDS)),
                asyncio.create_task(_repeat(rollout.reporter.write_next, 0)),
                asyncio.create_task(_repeat(shadow.follow, _WATCH_SECONDS)),
                asyncio.create_task(_repeat(shadow.work, 0)),
                asyncio.create_task(_repeat(shadow.tallies.write, 0)),
            ]

    def _adopt(self, model: str) -> Rollout:
        if model not in self._rollouts:
            rollout = self._rollouts[model] = Rollout(model, self._registry, self._pool, self._store)
            self._shadows[model] = Shadow(rollout, self._pool, Tallies(self._registry))
        return self._rollouts[model]

    async def _discover(self, discovery: Discovery) -> None:
        try:
            states = {state.name: state for state in await discovery.imported()}
        except PlumelineError:
            if not discovery.has_answered:  # a restart while MLflow is down
                for model in self._store.ever_live():
                    self._follow(self._adopt(model))
            raise
        for model in self._rollouts.keys() - states.keys() - self._followers.keys():
            del self._rollouts[model], self._shadows[model]
        for model in states.keys() - self._followers.keys():
            self._adopt(model).learn(states[model])
            if not states[model].on_demand:
                self._follow(self._rollouts[model])

    async def _poll(self, discovery: Discovery) -> None:
        with suppress(PlumelineError):  # the rollouts meet the same trouble, and tell of it
            await self._discover(discovery)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        tasks = [
            asyncio.create_task(_repeat(self._watch, _WATCH_SECONDS)),
            asyncio.create_task(_repeat(self._fit_workers, _WATCH_SECONDS)),
            asyncio.create_task(_repeat(self._runtime.end_frozen, CHECK_SECONDS)),
        ]
        for rollout in self._rollouts.values():
            self._follow(rollout)
        if self._discovery:
            tasks.append(asyncio.create_task(_repeat(partial(self._poll, self._discovery), _POLL_SECONDS)))
        try:
            yield
        finally:
            tasks += [task for followers in self._followers.values() for task in followers]
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
            await asyncio.gather(*(shadow.tallies.close() for shadow in self._shadows.values()))
            await self._runtime.close()

    def _why_not_live(self, rollout: Rollout) -> str:
        if not self._runtime.up:
            return RESTARTING
        if rollout.failure:
            return f"{rollout.failure.reason} Promote another version."
        if rollout.state.champion:
            return f"{rollout.model} is still loading. Try again in a few seconds."
        return rollout.registry_problem or f"{rollout.model} has no champion yet. Train or promote a version."

    @property
    def models(self) -> list[str]:
        return [*self._required, *sorted(self._rollouts.keys() - self._required)]

    def serves(self, model: str) -> Rollout:
        if model not in self._rollouts:
            lack = "This node does not serve {}" if model in MODELS else "There is no model {!r} on this node"
            raise NotFound(f"{lack.format(model[:60])}. Use {' or '.join(self.models)}.")
        return self._rollouts[model]

    def shadow_of(self, model: str) -> Shadow:
        return self._shadows[self.serves(model).model]

    async def find(self, model: str) -> Rollout:
        """Also one that was imported a moment ago, which a poll may have seen before it had a champion."""
        known = self._rollouts.get(model)
        is_settled = model in self._followers or (known and known.state.champion)
        if self._discovery and not is_settled and may_name_an_import(model):
            await self._discover(self._discovery)
        return self.serves(model)

    def is_live(self, model: str, ref: str | None) -> bool:
        live = self.serves(model).live
        return live is not None and ref in (None, CHAMPION, str(live.key.version))

    async def lease(self, model: str, ref: str | None) -> Lease:
        """`champion` means the live version, which differs from the alias during a rollout."""
        rollout = self.serves(model)
        lacks_champion = ref in (None, CHAMPION) and not rollout.live
        if not self._runtime.up or (lacks_champion and model in self._required):
            raise Unavailable(self._why_not_live(rollout))
        if rollout.live and self.is_live(model, ref):
            return self._pool.lease_of(rollout.live)
        return await self._pool.lease(await rollout.resolve(ref or CHAMPION))

    def _problem_of(self, rollout: Rollout) -> str | None:
        if self._runtime.up and rollout.state.champion and rollout.model not in self._followers:
            return None  # it loads on first use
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
        rollouts = [self._rollouts[model] for model in self.models]
        problems = [self._problem_of(rollout) for rollout in rollouts]
        models = [
            ModelStatus(
                name=rollout.model,
                ready=problem is None,
                live=rollout.live.key.version if rollout.live else None,
                shadow=slot.key.version if (slot := self._shadows[rollout.model].slot) else None,
                aliases=rollout.state.aliases,
                loaded=[one.facts for key, one in self._pool.slots.items() if key.model == rollout.model],
                failure=rollout.failure,
            )
            for rollout, problem in zip(rollouts, problems, strict=True)
        ]
        required = slice(len(self._required))
        return NodeStatus(
            ready=not any(problems[required]),
            problem=next(filter(None, problems[required]), None),
            registry_problem=next(filter(None, (r.reported_problem for r in rollouts[required])), None),
            models=models,
        )
