import asyncio
from contextlib import AsyncExitStack

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.media import flat, saved

from plumeline.api import memory
from plumeline.api.admission import Budget
from plumeline.core.errors import Overloaded, TooLarge
from plumeline.core.limits import MAX_ANIMATION_BYTES, MAX_IMAGE_BYTES, MAX_IMAGE_PIXELS
from plumeline.core.settings import load_settings


async def settle():
    for _ in range(5):
        await asyncio.sleep(0)


class Claims:
    """Each holds its share until it is cancelled."""

    def __init__(self, capacity):
        self.budget, self.holding, self.tasks = Budget(capacity, "Full."), {}, []

    async def add(self, size):
        async def hold(number):
            async with self.budget.claim(size):
                self.holding[number] = size
                try:
                    await asyncio.Event().wait()
                finally:
                    del self.holding[number]

        self.tasks.append(asyncio.create_task(hold(len(self.tasks))))
        await settle()

    async def end(self, number):
        self.tasks[number].cancel()
        await settle()


@given(st.lists(st.integers(1, 10), min_size=1, max_size=12), st.data())
def test_a_budget_is_never_overdrawn_and_the_oldest_claim_is_never_held_up(sizes, data):
    async def main():
        claims, open_claims = Claims(10), []
        for number, size in enumerate(sizes):
            await claims.add(size)
            open_claims.append(number)
            if data.draw(st.booleans()):
                await claims.end(open_claims.pop(data.draw(st.integers(0, len(open_claims) - 1))))
            assert sum(claims.holding.values()) <= 10
            assert not open_claims or open_claims[0] in claims.holding

    asyncio.run(main())


def test_a_small_claim_passes_a_large_one_only_while_it_leaves_room():
    async def main():
        claims = Claims(10)
        for size in (5, 8, 2, 1):
            await claims.add(size)
        assert set(claims.holding) == {0, 2}
        await claims.end(0)
        assert set(claims.holding) == {1, 2}

    asyncio.run(main())


def test_waiting_ends_in_a_refusal(monkeypatch):
    monkeypatch.setattr("plumeline.api.admission._PATIENCE_SECONDS", 0.01)

    async def main():
        budget = Budget(1, "Full.")
        async with AsyncExitStack() as held:
            await held.enter_async_context(budget.claim())
            with pytest.raises(Overloaded):
                await held.enter_async_context(budget.claim())
        budget.refuse_if_full()

    asyncio.run(main())


def test_the_default_budget_holds_the_largest_input_and_a_smaller_one_says_so(monkeypatch):
    monkeypatch.setattr("plumeline.media.images.stored_size", lambda _: (12000, MAX_IMAGE_PIXELS // 12000))
    image = memory.for_image(bytes(MAX_IMAGE_BYTES), 640, tile=1024)

    async def claim(megabytes, needed):
        async with memory.Memory(megabytes).for_decoding(needed):
            pass

    for needed in (image, memory.for_video((8192, 4320), MAX_ANIMATION_BYTES)):
        asyncio.run(claim(load_settings().request_memory, needed))
        with pytest.raises(TooLarge, match="PLUMELINE_REQUEST_MEMORY"):
            asyncio.run(claim(1024, needed))


def test_a_videos_claim_grows_with_its_frames():
    async def main():
        frames = memory.FrameMemory(memory.Memory(256), 0)
        for size in ((1600, 1200), (1920, 1440), (320, 240)):  # the first two do not fit together
            await frames.cover(size)
        with pytest.raises(TooLarge):
            await frames.cover((7680, 4320))

    asyncio.run(main())


def test_many_tiles_count_even_in_a_small_picture():
    picture = saved(flat(90, 1200, 1200))
    assert memory.for_image(picture, 512, tile=100) > 200 * 512 * 512 * 3 > memory.for_image(picture, 512, 0)
