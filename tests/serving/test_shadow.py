"""A shadow beside the champion, in one process."""

import asyncio

import pytest
from support.stand_ins import MODEL, until

from plumeline.core.errors import NotFound, Overloaded, PlumelineError, Unavailable
from plumeline.schema.prediction import Reply
from plumeline.schema.shadow import Judgement, Latencies, Tally
from plumeline.serving.runtime import Answer
from plumeline.serving.wire import Options, Outcome

CLEAR = Judgement(smoke=False, seconds=0.01)


class Scene:
    """Version 2 in the shadow of version 1. A picture names the versions that find smoke in it."""

    def __init__(self, node, registry, runtime):
        self.node, self.registry, self.runtime = node, registry, runtime
        self.shadow, self.seen = node.shadow_of(MODEL), []
        self.may_answer, self.failing = asyncio.Event(), set()
        self.may_answer.set()
        self._predict, runtime.predict = runtime.predict, self.predict

    async def predict(self, key, image, options):
        answer = await self._predict(key, image, options)
        if key.version in self.failing:
            raise PlumelineError("Its output is not a number.")
        if not image.startswith(b"smoke for"):
            return answer
        self.seen.append((key.version, image))
        if key.version == 2:
            await self.may_answer.wait()
        score = 0.9 if str(key.version).encode() in image else 0.1
        reply = Reply.model_validate_json(answer.body).model_copy(update={"score": score, "time": 0.01})
        return Answer(reply.to_json().encode(), Outcome())

    async def start(self):
        self.registry.others = {"shadow": 2}
        await until(lambda: self.shadow.slot)
        return self

    async def call(self, image=b"smoke for none", ref=None, **options):
        with await self.node.lease(MODEL, ref) as lease:
            answer = await self.shadow.beside(lease, image, Options(), **options)
        return Reply.model_validate_json(answer.body).model.version

    @property
    def tally(self):
        return sum((one.tally for one in self.shadow.tallies.all.values()), Tally())


@pytest.fixture
def in_a_scene(on_a_node):
    return lambda check, **settings: on_a_node(lambda *parts: check(Scene(*parts)), **settings)


def test_only_the_champions_pictures_are_compared_and_only_once_every_caller_has_left(in_a_scene):
    async def check(scene):
        await scene.start()
        with await scene.node.lease(MODEL, None):
            for versions in (b"1 2", b"1", b"2", b"2", b"none"):
                assert await scene.call(b"smoke for " + versions) == 1
            await scene.call(mirrored=False)
            await scene.call(ref="3")
            await asyncio.sleep(0.05)
            assert 2 not in dict(scene.seen)
        await until(lambda: scene.tally.compared == 5)
        tally = scene.tally
        assert (tally.both, tally.champion_only, tally.shadow_only, tally.neither) == (1, 1, 2, 1)
        assert tally.shadow_latencies.milliseconds(0.5) == pytest.approx(10, rel=0.05)
        assert set(scene.runtime.counts) == {1, 2, 3}

    in_a_scene(check, max_loaded=1)


def test_a_slow_shadow_stands_still_for_callers_and_all_that_it_misses_is_counted(in_a_scene):
    async def check(scene):
        (await scene.start()).may_answer.clear()
        await scene.call()
        await until(lambda: 2 in dict(scene.seen))
        with await scene.node.lease(MODEL, None):
            assert scene.runtime.standing == {2} and (await scene.node.status()).ready
            for _ in range(49):
                await scene.call()
            await scene.call(memory=2**30)
        assert not scene.runtime.standing and scene.tally.dropped == 18
        scene.may_answer.set()
        await until(lambda: scene.tally.compared == 33)
        assert scene.tally.shadow_latencies.buckets.total() == 32

    in_a_scene(check)


def test_a_paused_shadow_gets_a_little_further_and_goes_on_at_once_for_its_own_caller(
    in_a_scene, monkeypatch
):
    monkeypatch.setattr("plumeline.serving.precedence._PAUSE_SECONDS", 0.05)

    async def check(scene):
        (await scene.start()).may_answer.clear()
        await scene.call()
        await until(lambda: 2 in dict(scene.seen))
        with await scene.node.lease(MODEL, None):
            await until(lambda: not scene.runtime.standing)
            await until(lambda: scene.runtime.standing)
            with await scene.node.lease(MODEL, "shadow"):
                assert not scene.runtime.standing

    in_a_scene(check)


def test_a_picture_that_waits_too_long_is_counted_with_those_that_its_sender_dropped(in_a_scene, monkeypatch):
    monkeypatch.setattr("plumeline.serving.backlog._LONGEST_WAIT_SECONDS", 0.02)

    async def check(scene):
        with pytest.raises(NotFound):
            await scene.shadow.ask(b"smoke for 2", Options(), CLEAR, 0)
        await scene.start()
        with await scene.node.lease(MODEL, None), pytest.raises(Overloaded):
            await scene.shadow.ask(b"smoke for 2", Options(), CLEAR, 0, dropped=2)
        assert scene.tally == Tally(dropped=3)

    in_a_scene(check)


def test_a_shadow_that_does_not_load_or_fails_harms_nobody(in_a_scene):
    async def check(scene):
        scene.registry.corrupt, scene.registry.others = {3}, {"shadow": 3}
        await until(lambda: any(one.failure for one in scene.shadow.tallies.all.values()))
        assert await scene.call() == 1
        with pytest.raises(Unavailable, match="corrupt"):
            await scene.shadow.ask(b"smoke for 2", Options(), CLEAR, 0)
        (await scene.start()).failing = {2}
        assert await scene.call() == 1
        await until(lambda: scene.tally.shadow_errors == 3)
        status = await scene.node.status()
        assert status.ready and not status.models[0].failure and status.models[0].shadow == 2
        scene.failing = {1}
        with pytest.raises(PlumelineError):
            await scene.call()
        assert scene.tally == Tally(champion_errors=1, shadow_errors=3)

    in_a_scene(check)


def test_a_promoted_shadow_keeps_its_worker_and_a_stopped_one_is_unloaded(in_a_scene):
    async def check(scene):
        warm = (await scene.start()).shadow.slot
        scene.registry.champion, scene.registry.others = 2, {}
        await until(lambda: set(scene.runtime.counts) == {2})
        assert scene.node.serves(MODEL).live is warm and not scene.shadow.slot
        scene.registry.others = {"shadow": 1}
        await until(lambda: scene.shadow.slot)
        scene.registry.others = {"shadow": 2}
        await until(lambda: set(scene.runtime.counts) == {2})
        assert await scene.call() == 2 and scene.tally == Tally()

    in_a_scene(check)


def test_a_shadow_is_loaded_again_after_the_runtime_has_died(in_a_scene):
    async def check(scene):
        before = (await scene.start()).shadow.slot
        scene.runtime.up = False
        await until(lambda: scene.shadow.slot not in (None, before))
        await scene.call()
        await until(lambda: scene.tally.compared)

    in_a_scene(check)


def test_latencies_add_up_and_survive_being_stored():
    quick, slow = Latencies(), Latencies()
    for _ in range(9):
        quick.add(0.01)
    slow.add(2)
    both = Latencies.model_validate_json((quick + slow).model_dump_json())
    assert [both.milliseconds(0.5), both.milliseconds(0.95)] == pytest.approx([10, 2000], rel=0.05)
    assert Latencies().milliseconds(0.5) is None
