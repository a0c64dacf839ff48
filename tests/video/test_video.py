import io

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.media import audio_only, damages, noise_frames, quadrants, write_clip

from plumeline.core.errors import BrokenMedia, PlumelineError, UnsupportedMedia
from plumeline.video.reader import Video
from plumeline.video.writer import write_video

FASTSTART = {"movflags": "+faststart"}


def read(data, fps=2):
    with Video(io.BytesIO(data)) as video:
        return [(frame.time, frame.size, frame.pixels(4096)) for frame in video.frames(fps)]


@pytest.mark.parametrize(
    ("name", "codec", "pix_fmt"),
    [
        ("index-last.mp4", "libx264", "yuv420p"),
        ("a.mov", "libx265", "yuv420p10le"),
        ("a.mkv", "libx264", "yuv420p"),
        ("a.webm", "libvpx-vp9", "yuv420p"),
        ("a.avi", "mpeg4", "yuv420p"),
        ("a.ts", "libx264", "yuv420p"),
        ("a.gif", "gif", "rgb8"),
    ],
)
def test_each_container_gives_the_same_frames(tmp_path, name, codec, pix_fmt):
    frames = read(write_clip(tmp_path / name, [quadrants()] * 20, codec=codec, pix_fmt=pix_fmt).read_bytes())
    assert [time for time, _, _ in frames] == pytest.approx([0, 0.5, 1, 1.5])
    assert np.abs(frames[0][2].astype(int) - quadrants()).mean() < (25 if codec == "gif" else 8)


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_rotation_tag_gives_upright_frames(tmp_path, turns):
    stored = np.rot90(quadrants(), -turns)
    _, size, pixels = read(write_clip(tmp_path / "a.mp4", [stored] * 3, rotation=90 * turns).read_bytes())[0]
    assert size == (96, 64) and np.abs(pixels.astype(int) - quadrants()).mean() < 8


def test_a_mirror_tag_gives_frames_as_they_are_shown(tmp_path):
    [(_, _, pixels)] = read(
        write_clip(tmp_path / "a.mp4", [quadrants()[:, ::-1]], mirrored=True).read_bytes()
    )
    assert np.abs(pixels.astype(int) - quadrants()).mean() < 8


def test_a_lost_packet_is_reported_after_the_whole_clip_was_read(tmp_path):
    data, times = write_clip(tmp_path / "a.ts", noise_frames(60)).read_bytes(), []
    lost = len(data) // 188 // 3 * 188
    with (
        Video(io.BytesIO(data[:lost] + data[lost + 188 :])) as video,
        pytest.raises(BrokenMedia, match="read to its end"),
    ):
        times.extend(frame.time for frame in video.frames(2))
    assert times[-1] == pytest.approx(5.5)


def test_a_timecode_track_does_not_hide_a_cut_between_frames(tmp_path):
    clip = write_clip(tmp_path / "a.mov", noise_frames(60), options=FASTSTART, timecode="00:00:00:00")
    with av.open(clip) as container:
        assert container.streams.data
        cut = [packet.pos for packet in container.demux(video=0)][40]
    assert len(read(clip.read_bytes())) == 12
    with pytest.raises(BrokenMedia, match="cut off"):
        read(clip.read_bytes()[:cut])


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
@pytest.mark.parametrize(("fps", "expected"), [(30, [0, 0.1, 2]), (2, [0, 2])])
def test_times_come_from_the_timestamps(tmp_path, name, fps, expected):
    clip = write_clip(tmp_path / name, [quadrants()] * 3, times=[0, 0.1, 2])
    assert [time for time, _, _ in read(clip.read_bytes(), fps)] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("a.mp4", {"options": FASTSTART}),
        ("a.mkv", {}),
        ("a.avi", {"codec": "mpeg4"}),
        ("a.gif", {"codec": "gif", "pix_fmt": "rgb8"}),
    ],
)
def test_a_file_cut_half_way_says_where_it_stopped(tmp_path, name, settings):
    data = write_clip(tmp_path / name, noise_frames(60), **settings).read_bytes()
    with pytest.raises(BrokenMedia, match=r"after [1-3]\.\d s"):
        read(data[: len(data) // 2])


def test_audio_alone_is_refused(tmp_path):
    with pytest.raises(UnsupportedMedia, match="no video stream"):
        read(audio_only(tmp_path / "a.m4a").read_bytes())


@pytest.mark.parametrize(
    "text",
    [
        "ffconcat version 1.0\nfile '{}'\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{}\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_that_names_a_real_video_is_refused(tmp_path, monkeypatch, text):
    monkeypatch.chdir(tmp_path)
    write_clip(tmp_path / "other.ts", [quadrants()] * 20)
    with pytest.raises(UnsupportedMedia):
        read(text.format("other.ts").encode())


def test_odd_frames_are_written_as_browsers_need_them(tmp_path):
    write_video(file := tmp_path / "a.mp4", [(time, quadrants(65, 33)) for time in (0, 0.1, 2)], 15)
    with av.open(file) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt, codec.width, codec.height) == ("h264", "yuv420p", 66, 34)
        assert [frame.time for frame in container.decode(video=0)] == pytest.approx([0, 0.1, 2])
    assert file.read_bytes().index(b"moov") < file.read_bytes().index(b"mdat")


@given(st.integers(0, 2), damages(7000))
def test_damage_gives_frames_in_order_or_a_client_error(clips, which, damage):
    try:
        frames = read(damage(clips[which]))
    except PlumelineError as error:
        assert 400 <= error.status < 500
    else:
        times = [time for time, _, _ in frames]
        assert times[0] == 0 and times == sorted(set(times))
        assert all(pixels.shape == (*size[::-1], 3) for _, size, pixels in frames)
