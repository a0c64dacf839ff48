"""What recorders write, as opposed to what editors and phones do."""

import io
import math
import struct
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support.media import grainy, numbered, numbers_in, quadrants, saved, write_clip

from plumeline.core.errors import BrokenMedia, TooLarge, UnsupportedMedia
from plumeline.video.clock import Clock
from plumeline.video.reader import Video

EVERY_FRAME = 10**6
SIX_A_SECOND = [math.ceil(n * 10 / 6) for n in range(36)]


class Reading:
    def __init__(self, data, fps=EVERY_FRAME, interval=None):
        self.times, self.pixels, self.error = [], [], None
        with Video(io.BytesIO(data), interval) as video:
            try:
                for frame in video.frames(fps):
                    self.times.append(frame.time)
                    self.pixels.append(frame.pixels(4096))
            except BrokenMedia as error:
                self.error = str(error)
            self.notes = " ".join(video.notes)
        self.numbers = numbers_in(self.pixels)


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """Makes the bytes of a clip whose frames show their numbers."""
    folder = tmp_path_factory.mktemp("recordings")

    def make(name, numbers=range(20), size=(96, 64), **options):
        return write_clip(folder / name, numbered(numbers, size), **options).read_bytes()

    return make


def as_dav(h264):
    """Dahua's container, at 10 frames a second."""
    parts = []
    with av.open(io.BytesIO(h264)) as container:
        for number, packet in enumerate(p for p in container.demux() if p.size):
            length = 32 + packet.size + 8
            date = 24 << 26 | 1 << 22 | 1 << 17 | number // 10
            kind = 0xFD if packet.is_keyframe else 0xFC
            header = struct.pack(
                "<4s4BIIIHBB", b"DHAV", kind, 0, 0, 0, number, length, date, number * 100, 8, 0
            )
            video = bytes([0x80, 0, 96 // 8, 64 // 8, 0x81, 0, 8, 10])
            parts.append(header + video + bytes(packet) + struct.pack("<4sI", b"dhav", length))
    return b"".join(parts)


def animation(kind, numbers=range(20), **options):
    first, *rest = map(Image.fromarray, numbered(numbers))
    return saved(first, kind, save_all=True, append_images=rest, duration=100, **options)


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.h264", "libx264"),
        ("a.hevc", "libx265"),
        ("a.m2v", "mpeg2video"),
        ("a.asf", "wmv2"),
        ("a.m2ts", "libx264"),
    ],
)
def test_a_raw_stream_or_a_rare_container_is_read_at_its_own_rate(clip, name, codec):
    reading = Reading(clip(name, codec=codec))
    assert (reading.numbers, reading.error) == (list(range(20)), None)
    assert reading.times == pytest.approx(np.arange(20) / 10)


def test_a_dav_file_is_read_and_a_cut_one_says_so(clip):
    data = as_dav(clip("a.h264"))
    whole = Reading(data)
    assert (whole.numbers, whole.times[-1], whole.error) == (list(range(20)), 1.9, None)
    assert "cut off" in Reading(data[:-12]).error


@pytest.mark.parametrize(
    ("kind", "before"),
    [("JPEG", b""), ("JPEG", b"\r\n--frame\r\nContent-Type: image/jpeg\r\n\r\n"), ("PNG", b""), ("PPM", b"")],
)
def test_pictures_laid_end_to_end_are_a_clip_without_a_clock(kind, before):
    data = b"".join(before + saved(frame, kind) for frame in numbered(range(20))).lstrip()
    reading = Reading(data)
    assert (reading.numbers, reading.error) == (list(range(20)), None) and "no clock" in reading.notes
    timed = Reading(data, fps=None, interval=60)
    assert timed.times == [60 * n for n in range(20)] and not timed.notes


def test_a_damaged_frame_of_mjpeg_is_left_out_and_reported():
    frames = [saved(grainy(frame, 5)) for frame in numbered(range(9))]
    frames[4] = frames[4][:-300] + b"\xff\xd9"
    reading = Reading(b"".join(frames))
    assert reading.numbers == [0, 1, 2, 3, 5, 6, 7, 8] and "damage after 0.1 s" in reading.error


@pytest.mark.parametrize("kind", ["GIF", "PNG", "WEBP", "AVIF", "HEIF", "TIFF"])
def test_every_frame_of_an_image_file_is_read(kind):
    reading = Reading(animation(kind, range(6)), fps=None)
    assert (reading.numbers, reading.error) == (list(range(6)), None)
    assert reading.times[-1] == (5 if kind in ("HEIF", "TIFF") else 0.5)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF", "TIFF", "GIF"])
def test_one_picture_is_sent_to_predictions(kind):
    with pytest.raises(UnsupportedMedia, match="/predictions"):
        Reading(saved(quadrants(), kind))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_frames_after_the_clock_stalls_are_sampled(clip, name):
    times = [n / 10 if n < 15 else 1.4 + (n - 14) / 1000 for n in range(60)]
    reading = Reading(clip(name, range(60), times=times), fps=None)
    assert reading.numbers == SIX_A_SECOND and "stalls at 1.4 s" in reading.notes


@given(st.lists(st.one_of(st.none(), st.floats(-100, 100), st.sampled_from([0.0, 1.0])), min_size=1))
def test_time_moves_forward_whatever_the_timestamps_do(stamps):
    clock = Clock()
    times = [clock.tick(stamp, 0.04) for stamp in stamps]
    assert times[0] == 0 and all(earlier < later for earlier, later in pairwise(times))


def test_frames_that_arrive_in_bursts_do_not_make_the_clock_drift():
    clock = Clock()
    times = [clock.tick(n // 5 / 2, 0.04) for n in range(500)]
    assert times[-1] == pytest.approx(49.9) and clock.stalled_at is None


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_still_track_does_not_hide_the_real_one(tmp_path, name):
    with av.open(str(tmp_path / name), "w") as container:
        still = container.add_stream("mjpeg", 10, width=192, height=128, pix_fmt="yuvj420p")
        moving = container.add_stream("libx264", 10, width=96, height=64)
        for stream, frames in ((still, numbered([40], (192, 128))), (moving, numbered(range(20)))):
            for pixels in frames:
                container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
            container.mux(stream.encode(None))
    reading = Reading((tmp_path / name).read_bytes())
    assert (reading.numbers, reading.error) == (list(range(20)), None) and "2 video tracks" in reading.notes


@pytest.mark.parametrize(
    "change",
    [
        {"codec": "libx265"},
        {"codec": "mpeg2video"},
        {"options": {"mpegts_start_pid": "512"}},
        {"size": (192, 128)},
    ],
    ids=str,
)
def test_a_transport_stream_that_changes_part_way_is_read_to_its_end(clip, change):
    reading = Reading(clip("a.ts") + clip("b.ts", range(20, 40), **change) + clip("c.ts", range(40, 60)))
    assert reading.numbers == list(range(60)) and reading.times[-1] == pytest.approx(5.9)
    assert ("size changes at 2.0 s" in reading.notes) == ("size" in change)
    assert reading.error is None


@pytest.mark.parametrize("order", [1, -1])
def test_a_raw_stream_that_changes_its_codec_does_not_pass_for_whole(clip, order):
    parts = [clip("a.h264"), clip("b.hevc", range(20, 40), codec="libx265")][::order]
    with suppress(UnsupportedMedia, BrokenMedia):
        assert Reading(b"".join(parts)).error


@pytest.mark.parametrize("name", ["a.ts", "a.m2ts"])
def test_a_transport_stream_cut_in_mid_packet_says_so(clip, name):
    data = clip(name)
    assert "cut off" in Reading(data[: len(data) // 2 + 50]).error


def test_frames_before_the_first_key_frame_are_reported(clip):
    data = clip("a.ts")
    reading = Reading(data[len(data) // 188 // 2 * 188 :] + clip("b.ts", range(20, 40)))
    assert reading.numbers == list(range(20, 40)) and "damage after 0.0 s" in reading.error


@pytest.mark.parametrize("codec", ["libx264", "libx265", "mpeg4"])
@pytest.mark.parametrize("share", [0.3, 0.6])
def test_a_zeroed_block_inside_a_frame_is_reported(tmp_path, codec, share):
    frames = [grainy(frame, 30) for frame in numbered(range(5), (320, 240))]
    data = write_clip(tmp_path / "a.mp4", frames, codec=codec).read_bytes()
    with av.open(tmp_path / "a.mp4") as container:
        first = next(container.demux())
        start = first.pos + int(share * first.size)
    assert Reading(data[:start] + bytes(512) + data[start + 512 :]).error


@pytest.mark.parametrize(
    ("aspect", "rotation", "size"), [(2, 0, (192, 64)), (0.5, 0, (48, 64)), (2, 90, (64, 192))]
)
def test_pixels_that_are_not_square_are_shown_as_a_player_shows_them(clip, aspect, rotation, size):
    data = clip("a.mp4", [0], rotation=rotation, tags={"sample_aspect_ratio": Fraction(aspect)})
    assert Reading(data).pixels[0].shape[1::-1] == size


@pytest.mark.parametrize("tag", ["colorspace", "color_trc", "color_primaries"])
def test_every_colour_tag_is_read(clip, tag):
    for value in range(1, 19):
        with suppress(av.FFmpegError):  # a value that the encoder does not know
            data = clip("a.mkv", [30], tags={tag: value})
        assert Reading(data).numbers == [30], value


@pytest.mark.parametrize(
    ("count", "fps", "sampled"),
    [(28, 30, 28), (120, 30, 33), (3, 30, 3), (50, 10, 30), (100, 10, 41), (150, 10, 31)],
)
@pytest.mark.parametrize("name", ["a.mp4", "a.h264"])
def test_a_short_clip_is_sampled_densely(clip, name, count, fps, sampled):
    times = Reading(clip(name, [0] * count, fps=fps), fps=None).times
    assert len(times) == sampled and times[-1] == pytest.approx((count - 1) / fps, abs=1e-3)


def test_a_gif_whose_later_frame_is_huge_is_refused_before_it_is_made():
    data = animation("GIF", range(3), disposal=2)
    size_at = data.rindex(b"!\xf9\x04") + 13
    with pytest.raises(TooLarge, match="megapixels"):
        Reading(data[:size_at] + struct.pack("<HH", 20000, 20000) + data[size_at + 4 :])


def test_a_gif_without_delays_is_read_whole():
    first, *rest = map(Image.fromarray, numbered(range(6)))
    reading = Reading(saved(first, "GIF", save_all=True, append_images=rest), fps=None)
    assert (reading.numbers, reading.error) == (list(range(6)), None) and "no clock" in reading.notes


@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        ("mp4", {}),
        ("mp4", {"options": {"movflags": "frag_keyframe+empty_moov"}}),
        ("flv", {}),
        ("mkv", {}),
        ("asf", {"codec": "wmv2"}),
        ("mpg", {"codec": "mpeg2video", "fps": 25}),
    ],
    ids=str,
)
def test_appended_recordings_are_all_read(clip, suffix, options):
    reading = Reading(b"".join(clip(f"a.{suffix}", range(n, n + 20), **options) for n in (0, 20, 40)))
    assert reading.numbers == list(range(60))


def test_what_follows_an_mp4_and_cannot_be_read_is_said(clip):
    data = clip("a.mp4")
    assert "damage after 1.9 s" in Reading(data + data[:1000]).error
    assert "not looked at" in Reading(data + clip("a.ts") * 3).notes
    assert not Reading(data + bytes(9000)).notes


def test_a_gap_is_noted_and_a_slow_pace_is_none(clip):
    times = [n / 10 + 57 * (n >= 10) for n in range(20)]
    assert "no frames from 0.9 s to 58.0 s" in Reading(clip("a.mp4", times=times)).notes
    clock = Clock()
    assert [clock.tick(60.0 * n, 60) for n in range(9)][-1] == 480 and not clock.gaps


@pytest.mark.parametrize("white", [4095, 65535])
def test_sixteen_bit_frames_keep_their_light_and_their_dark(tmp_path, white):
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        stream = container.add_stream("ffv1", 5, width=96, height=64, pix_fmt="gray16le")
        for share in (0.8, 0.04):
            values = np.full((64, 96), share * white, np.uint16)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(values, "gray16le")))
        container.mux(stream.encode(None))
    levels = [pixels.mean() for pixels in Reading((tmp_path / "a.mkv").read_bytes()).pixels]
    assert levels == pytest.approx([204, 10], abs=2)


def test_a_known_format_that_cannot_be_opened_is_told_what_it_lacks(clip):
    raw = clip("a.hevc", codec="libx265")
    for data, words in ((b"", "video is empty"), (clip("a.mp4")[:900], "no index"), (raw[300:], "header")):
        with pytest.raises(BrokenMedia, match=words):
            Reading(data)


def test_an_interval_gives_real_times(clip):
    reading = Reading(clip("a.mp4", fps=30), fps=1 / 120, interval=60)
    assert reading.numbers == list(range(0, 20, 2)) and reading.times[-1] == 18 * 60


@pytest.fixture(scope="module")
def whole_files(clip):
    return [
        clip("whole.mp4", options={"movflags": "+faststart"}),
        clip("whole.mkv"),
        clip("whole.avi", codec="mpeg4"),
        animation("GIF"),
        animation("PNG"),
        animation("WEBP"),
        animation("TIFF"),
    ]


@pytest.mark.filterwarnings("ignore")
@given(st.integers(0, 6), st.floats(0, 1))
def test_each_frame_of_a_cut_file_is_given_or_said_to_be_missing(whole_files, which, share):
    data = whole_files[which]
    with suppress(UnsupportedMedia, BrokenMedia):
        reading = Reading(data[: int(share * len(data))])
        assert reading.error or reading.numbers == list(range(20))


@given(st.integers(3, 30), st.sampled_from([1, 50, 187, 188, 376, 1316]))
def test_each_frame_of_a_transport_stream_that_lost_bytes_is_given_or_said_to_be_missing(clip, packet, lost):
    data = clip("a.ts")
    start = packet * 188 + (100 if lost % 188 else 0)
    with suppress(UnsupportedMedia):
        reading = Reading(data[:start] + data[start + lost :])
        assert reading.error or reading.numbers == list(range(20))
