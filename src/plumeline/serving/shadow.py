"""Running the version that has the alias `shadow` on the pictures that the champion has answered."""

import asyncio
import logging
import time

from plumeline.core.errors import BrokenVersion, NotFound, PlumelineError, Unavailable
from plumeline.schema.prediction import Reply
from plumeline.schema.shadow import Judgement, NodeTally
from plumeline.serving.backlog import Backlog, ShadowJob
from plumeline.serving.pool import Lease, Pool, Slot
from plumeline.serving.rollout import Rollout
from plumeline.serving.runtime import Answer
from plumeline.serving.store import VersionKey
from plumeline.serving.tallies import Tallies
from plumeline.serving.wire import Options

log = logging.getLogger(__name__)
_RETRY_SECONDS = 5
_RETRY_BROKEN_SECONDS = 300
"""Each try may start a worker, which takes the processor from callers."""
_FIRST_REST_SECONDS = 0.25
_LONGEST_REST_SECONDS = 60
_MOST_MEMORY = 512 * 2**20
"""To decode one picture. A shadow claims none of the callers' memory, or they could wait for it."""


def _judgement_of(answer: Answer | Judgement) -> Judgement:
    return answer if isinstance(answer, Judgement) else Judgement.of(Reply.model_validate_json(answer.body))


class Shadow:
    """One model's. `follow`, `work` and `tallies.write` are each repeated by a task of their own."""

    def __init__(self, rollout: Rollout, pool: Pool, tallies: Tallies) -> None:
        self._rollout = rollout
        self._pool = pool
        self.tallies = tallies
        self._backlog = Backlog()
        self._key: VersionKey | None = None
        self._failure: str | None = None
        self._retry_at = 0.0
        self._rest_seconds = _FIRST_REST_SECONDS

    @property
    def slot(self) -> Slot | None:
        """None unless it is loaded."""
        slot = self._pool.slots.get(self._key) if self._key else None
        return slot if slot and slot.shadow else None

    def _wanted(self) -> VersionKey | None:
        """A shadow that has just been promoted stays loaded until it is live."""
        state, live = self._rollout.state, self._rollout.live
        is_promoted = self.slot and self.slot.key.version == state.champion
        key = self._key if is_promoted else self._rollout.key_of(state.shadow) if state.shadow else None
        return key if live and key != live.key else None

    def _record(self) -> NodeTally | None:
        """The tally of this shadow beside the live version."""
        live = self._rollout.live
        if not (self._key and live) or live.key == self._key:
            return None
        return self.tallies.of(live.key, self._key)

    def _switch(self, key: VersionKey | None) -> None:
        self._backlog.drop_all()
        self._pool.retire_shadow(self._rollout.model)
        self._key = key
        self._failure = None
        self._retry_at = 0
        self._rest_seconds = _FIRST_REST_SECONDS

    async def _load(self, key: VersionKey) -> None:
        try:
            await self._pool.make_shadow(key)
        except PlumelineError as error:
            if str(error) != self._failure:
                log.warning("The shadow does not run: %s", error)
            self._failure = str(error)
            pause = _RETRY_BROKEN_SECONDS if isinstance(error, BrokenVersion) else _RETRY_SECONDS
            self._retry_at = time.monotonic() + pause
        else:
            self._failure = None
            log.info("%s version %d runs as the shadow.", key.model, key.version)

    async def follow(self) -> None:
        """Keep up with the alias, which the rollout reads."""
        if (wanted := self._wanted()) != self._key:
            self._switch(wanted)
        self.tallies.note(self._record(), running=self.slot is not None, failure=self._failure)
        if self._record() and self._key and not self.slot and time.monotonic() >= self._retry_at:
            await self._load(self._key)

    def _offer(
        self, record: NodeTally, image: bytes, options: Options, champion: Answer | Judgement, memory: int
    ) -> ShadowJob:
        job = ShadowJob(image, options, champion, record.tally)
        if self._failure:
            job.fail(Unavailable(self._failure))
        elif not self.slot or memory > _MOST_MEMORY:
            job.drop()
        else:
            self._backlog.add(job)
        return job

    async def beside(
        self, lease: Lease, image: bytes, options: Options, memory: int = 0, mirrored: bool = True
    ) -> Answer:
        """The caller's answer. If the live version gave it, the picture then waits for the shadow.

        `memory` is what it may need to be decoded.
        """
        try:
            answer = await lease.predict(image, options)
        except PlumelineError as error:
            if lease.slot.champion and error.status >= 500 and (record := self._record()):
                record.tally.champion_errors += 1
            raise
        if mirrored and lease.slot.champion and not answer.outcome.cannot_see and (record := self._record()):
            self._offer(record, image, options, answer, memory)
        return answer

    async def ask(
        self, image: bytes, options: Options, champion: Judgement, memory: int, dropped: int = 0
    ) -> Answer:
        """The shadow's answer to a picture that the live version has judged.

        `dropped` counts earlier ones that the sender had no room for.
        """
        if not (record := self._record()):
            state, live = self._rollout.state, self._rollout.live
            if live and state.generation and state.shadow in (None, live.key.version):
                raise NotFound(f"{state.name} has no shadow. Start one with plumeline shadow.")
            raise Unavailable(f"{state.name} is still loading. Try again in a few seconds.")
        record.tally.dropped += dropped
        result = await asyncio.shield(self._offer(record, image, options, champion, memory).result)
        if isinstance(result, PlumelineError):
            raise result
        return result

    async def _run(self, slot: Slot, job: ShadowJob) -> None:
        try:
            with self._pool.precedence.turn(slot.key) as turn:
                answer = await self._pool.predict_behind_callers(slot, job.image, job.options)
        except PlumelineError as error:
            log.warning("The shadow failed on a picture: %s", error)
            job.fail(error)
            if error.status >= 500:  # it may end its worker on every picture, and a new one is slow to start
                await asyncio.sleep(self._rest_seconds)
                self._rest_seconds = min(2 * self._rest_seconds, _LONGEST_REST_SECONDS)
            return
        self._rest_seconds = _FIRST_REST_SECONDS
        job.tally.count(_judgement_of(job.champion), _judgement_of(answer), is_timed=not turn.was_paused)
        job.result.set_result(answer)

    async def work(self) -> None:
        await self._backlog.until_filled()
        await self._pool.precedence.until_quiet()
        if not (slot := self.slot):
            self._backlog.drop_all()
        elif self._backlog:
            await self._run(slot, self._backlog.take())
