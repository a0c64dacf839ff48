import asyncio

from plumeline.core.tasks import in_time, to_the_end


def test_a_cancellation_that_comes_as_the_work_ends_is_not_lost():
    async def main():
        work = asyncio.get_running_loop().create_future()
        waiter = asyncio.create_task(in_time(work, 60))
        await asyncio.sleep(0)
        work.set_result(None)
        waiter.cancel()
        await asyncio.wait([waiter])
        assert waiter.cancelled()

    asyncio.run(main())


def test_a_cancelled_caller_stays_until_its_work_has_ended():
    async def main():
        work = asyncio.get_running_loop().create_future()
        waiter = asyncio.create_task(to_the_end(work))
        await asyncio.sleep(0)
        waiter.cancel()
        assert not (await asyncio.wait([waiter], timeout=0.01))[0]
        work.set_result(None)
        await asyncio.wait([waiter])
        assert waiter.cancelled()

    asyncio.run(main())
