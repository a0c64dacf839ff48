import asyncio

import pytest
from support.stand_ins import running_node


@pytest.fixture
def on_a_node(tmp_path, monkeypatch):
    for pause in ("node._POLL_SECONDS", "node._WATCH_SECONDS", "pool._ROOM_SECONDS"):
        monkeypatch.setattr(f"plumeline.serving.{pause}", 0.01)

    def run(check, **settings):
        async def main():
            async with running_node(tmp_path, **settings) as parts:
                await check(*parts)

        asyncio.run(main())

    return run
