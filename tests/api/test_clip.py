"""One version's failure in mid-clip, without servers."""

import asyncio
import io
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from support.media import quadrants, write_clip

from plumeline.api.clip import ClipRun, Viewer
from plumeline.api.memory import FrameMemory, Memory
from plumeline.api.queries import VideoQuery
from plumeline.core.errors import Unavailable
from plumeline.schema.prediction import ImageSize, ModelId, Reply
from plumeline.schema.video_lines import model_of
from plumeline.video.reader import Video

QUERY = VideoQuery(fps=10)


def viewer(version, lasts):
    """It fails after that many frames."""
    model, turns = ModelId(name="dcnfyolo", version=version), iter(range(lasts))
    size = ImageSize(width=96, height=64)
    reply = Reply(model=model, image=size, smoke=False, score=0, threshold=0.5, time=0, predictions=[])

    async def beside(*_):
        if next(turns, None) is None:
            raise Unavailable("Its worker has gone.")
        return SimpleNamespace(body=reply.to_json())

    key = SimpleNamespace(model=model.name, version=version)
    slot = SimpleNamespace(key=key, facts=SimpleNamespace(threshold=0.5, image_size=96))
    return Viewer(SimpleNamespace(slot=slot), SimpleNamespace(beside=beside), QUERY)


def lines_of(tmp_path, *viewers):
    data = write_clip(tmp_path / "a.mp4", [quadrants(96, 64)] * 5).read_bytes()

    async def run():
        with Video(io.BytesIO(data)) as video, ThreadPoolExecutor(1) as decoder:
            clip = ClipRun(video, QUERY, viewers, decoder, FrameMemory(Memory(256), len(data)))
            return [(model_of(line).version, line.type) async for line in clip.lines()]

    return asyncio.run(run())


def test_a_version_that_fails_does_not_stop_the_other(tmp_path):
    lines = lines_of(tmp_path, viewer(1, lasts=2), viewer(2, lasts=5))
    assert [kind for version, kind in lines if version == 1] == ["frame"] * 2 + ["error"]
    assert [kind for version, kind in lines if version == 2] == ["frame"] * 5 + ["summary"]


def test_a_failure_at_the_first_frame_is_the_requests(tmp_path):
    with pytest.raises(Unavailable):
        lines_of(tmp_path, viewer(1, lasts=5), viewer(2, lasts=0))
