import asyncio
import os

from support.looks import Recording

from plumeline.cameras import health, runner
from plumeline.cameras.delivery.courier import Courier
from plumeline.cameras.store.cameras import Cameras
from plumeline.cameras.store.outbox import Outbox


def test_a_camera_whose_read_never_returns_stalls(database, tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "_HUNG_SECONDS", 0.5)
    monkeypatch.setattr(health, "_FASTEST_PACE", 0.5)
    (folder := tmp_path / "share").mkdir()
    os.mkfifo(hanging := folder / "1.jpg")
    recording, store = Recording(database, source=str(folder), every=0.1), Cameras(database)
    recording.look()
    recording.recorder.checkpoint.health.pause()
    assert store.page().cameras[0].state == "ok"

    async def watch():
        async with asyncio.TaskGroup() as tasks:
            courier = Courier(Outbox(database), tasks)
            running = runner.Runner(recording.recorder, None, store, courier, recording.lease.id)
            running.start(tasks)
            try:
                async with asyncio.timeout(12):
                    while store.page().cameras[0].state != "stalled":
                        await asyncio.sleep(0.1)
            finally:
                await running.stop()
                os.close(os.open(hanging, os.O_RDWR))  # which ends the read

    asyncio.run(watch())
