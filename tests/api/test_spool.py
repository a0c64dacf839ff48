import asyncio

import pytest
from starlette.requests import Request

from plumeline.api.bodies import IMAGE
from plumeline.api.spool import Spool
from plumeline.core.errors import InvalidRequest, Overloaded


def sending(chunks, pause=0):
    left = list(chunks)

    async def receive():
        await asyncio.sleep(pause)
        return {"type": "http.request", "body": left.pop(0), "more_body": bool(left)}

    return Request({"type": "http", "headers": []}, receive)


async def received(spool, request):
    async with spool.receive(request, IMAGE) as upload:
        return await upload.file.read()


@pytest.mark.parametrize("in_memory", [0, 5, 100])
def test_a_body_is_the_same_in_memory_and_on_disk(in_memory):
    assert asyncio.run(received(Spool(100, in_memory), sending([b"abcd", b"efgh", b"i"]))) == b"abcdefghi"


def test_a_trickle_runs_out_of_time_and_a_slow_line_does_not(monkeypatch):
    monkeypatch.setattr("plumeline.api.spool._STALL_SECONDS", 1)
    spool = Spool(2**20, 2**20)
    assert len(asyncio.run(received(spool, sending([bytes(4096)] * 24, 0.05)))) == 24 * 4096
    with pytest.raises(InvalidRequest, match="behind a rate"):  # a quick start buys no more than a stall
        asyncio.run(received(spool, sending([bytes(2**19), *[b"x"] * 100], 0.05)))


def test_room_counts_what_has_arrived_and_is_given_back():
    async def main():
        spool = Spool(10, 0)
        async with spool.receive(sending([bytes(6)]), IMAGE):
            with pytest.raises(Overloaded):
                await received(spool, sending([bytes(3), bytes(3)]))
        assert len(await received(spool, sending([bytes(10)]))) == 10

    asyncio.run(main())
