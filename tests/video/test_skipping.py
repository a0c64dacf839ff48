"""Skipping must change nothing but the time that it takes."""

import io
from contextlib import suppress

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.media import flat, grainy

from plumeline.core.errors import BrokenMedia, UnsupportedMedia
from plumeline.video import skipping
from plumeline.video.annotation import frames_at
from plumeline.video.reader import Video
from plumeline.video.recording import Recording
from plumeline.video.sources import Decoded

X264 = "keyint=20:scenecut=0:b-adapt=0"
X265 = "log-level=none:keyint=20:scenecut=0"
CLIPS = {
    "b-frames.mp4": ("libx264", X264),
    "b-frames.ts": ("libx264", X264),
    "camera.mkv": ("libx264", f"{X264}:bframes=0"),
    "camera.flv": ("libx264", f"{X264}:bframes=0:slices=2"),
    "hevc.mp4": ("libx265", f"{X265}:open-gop=0"),
    "hevc.ts": ("libx265", f"{X265}:open-gop=0:temporal-layers=2"),
}
AWKWARD = {
    "open-groups.mp4": ("libx264", f"{X264}:open-gop=1"),
    "intra-refresh.ts": ("libx264", f"{X264}:intra-refresh=1"),
    "interlaced.mp4": ("libx264", f"{X264}:interlaced=1"),
    "open-hevc.mkv": ("libx265", X265),
    "no-timestamps.h264": ("libx264", X264),
}


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    """Seven seconds of a pan, with a key frame every two."""
    folder, scene = tmp_path_factory.mktemp("skipping"), grainy(flat(128, 96, 64), 40)
    for name, (codec, settings) in (CLIPS | AWKWARD).items():
        with av.open(str(folder / name), "w") as container:
            stream = container.add_stream(codec, 10, {f"{codec[3:]}-params": settings}, width=96, height=64)
            for number in range(70):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(np.roll(scene, number, 1), "rgb24")))
            container.mux(stream.encode(None))
    return lambda name: (folder / name).read_bytes()


def reading(data, least_pixels, fps=2, interval=None):
    frames, verdict = [], "whole"
    with pytest.MonkeyPatch.context() as patch, Video(io.BytesIO(data), interval) as video:
        patch.setattr(skipping, "_LEAST_PIXELS", least_pixels)
        try:
            frames.extend(
                (frame.index, frame.time, frame.pixels(96).tobytes()) for frame in video.frames(fps)
            )
        except BrokenMedia as error:
            verdict = "cut" if "cut off" in str(error) else "damaged"
        return verdict, frames, video.notes


@pytest.mark.parametrize("name", CLIPS | AWKWARD)
@pytest.mark.parametrize(("fps", "interval"), [(None, None), (2, None), (0.7, None), (0.1, None), (0.3, 1)])
def test_the_same_frames_come_at_the_same_times(clips, name, fps, interval):
    skipped = reading(clips(name), 0, fps, interval)
    assert skipped == reading(clips(name), 10**9, fps, interval) and skipped[0] == "whole"


@pytest.mark.parametrize("name", CLIPS)
def test_only_key_frames_are_decoded_where_only_they_are_wanted(clips, name, monkeypatch):
    monkeypatch.setattr(skipping, "_LEAST_PIXELS", 0)
    places = iter(range(70))
    found = list(Recording(io.BytesIO(clips(name))).frames(lambda _: next(places) % 20 == 0))
    decoded = [place for place, frame in enumerate(found) if isinstance(frame, Decoded)]
    assert len(found) == 70 and decoded[-1] == 69
    assert decoded[:4] == [0, 20, 40, 60]
    assert (decoded[3:] == list(range(60, 70))) != name.startswith("b-frames")


def test_recordings_that_start_their_clock_anew_are_read_alike(clips):
    data = clips("b-frames.ts") * 2 + clips("hevc.ts")
    assert reading(data, 0) == reading(data, 10**9)


@given(st.sampled_from(list(CLIPS)), st.floats(0.1, 1), st.sampled_from([1, 188, 500, 10**6]))
def test_a_file_that_is_cut_or_lost_bytes_gets_the_same_verdict(clips, name, share, lost):
    start = int(share * len(clips(name)))
    data = clips(name)[:start] + clips(name)[start + lost :]
    with suppress(UnsupportedMedia, BrokenMedia):
        assert reading(data, 0)[0] == reading(data, 10**9)[0]


def test_a_packet_that_is_skipped_is_still_checked(clips):
    data = clips("camera.mkv")
    with av.open(io.BytesIO(data)) as container:
        start = data.index(bytes(list(container.demux())[18]))
    assert reading(data[:start] + b"\x7f" + data[start + 1 :], 0)[0] == "damaged"


@given(st.sampled_from(list(CLIPS)), st.sets(st.integers(0, 69), max_size=4))
def test_frames_that_are_asked_for_by_their_place_are_the_right_ones(clips, name, places):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(skipping, "_LEAST_PIXELS", 0)
        chosen = [pixels.tobytes() for pixels in frames_at(io.BytesIO(clips(name)), places, 96)]
    assert chosen == [pixels for place, _, pixels in reading(clips(name), 10**9, 100)[1] if place in places]
