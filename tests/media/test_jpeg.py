import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.media import flat, grainy, saved

from plumeline.core.errors import BrokenMedia, UnsupportedMedia
from plumeline.datasets.synthetic import example
from plumeline.media.images import decode

SCENE = grainy(example((320, 240)), 4)
FILES = {
    "baseline": saved(SCENE, quality=90),
    "optimised": saved(SCENE, quality=90, optimize=True),
    "progressive": saved(SCENE, quality=90, progressive=True),
    "restarts": saved(SCENE, quality=90, restart_marker_rows=1),
}
END = b"\xff\xd9"
every_kind = pytest.mark.parametrize("data", FILES.values(), ids=FILES)
any_kind = st.sampled_from(list(FILES)).map(FILES.get)


def before(marker, data, stray):
    place = data.rindex(marker)
    return data[:place] + stray + data[place:]


def without_scan_fields(data):
    place = data.index(b"\xff\xda") + 11
    return data if b"\xff\xc2" in data[:place] else data[:place] + bytes(3) + data[place + 3 :]


HARMLESS = {
    "no end marker": lambda data: data[:-2],
    "zeros for the end marker": lambda data: data[:-2] + bytes(3000),
    "a trailer": lambda data: data + b"camera notes \xff\xd8\xff" * 9,
    "stray bytes in the header": lambda data: before(b"\xff\xdb", data, b"\0\1\2\3\4"),
    "stray bytes after the start": lambda data: data[:2] + b"\0\xff\x12" + data[2:],
    "stray bytes before a scan": lambda data: before(b"\xff\xda", data, b"stray bytes here"),
    "stray bytes before the end": lambda data: before(END, data, b"stray bytes from a camera"),
    "padding before the end": lambda data: before(END, data, bytes(2000)),
    "fill bytes": lambda data: before(END, data, b"\xff" * 500),
    "an unknown JFIF version": lambda data: data.replace(b"JFIF\0\1", b"JFIF\0\2"),
    "a scan's unused fields left at zero": without_scan_fields,
}


@every_kind
@pytest.mark.parametrize("oddity", HARMLESS)
@pytest.mark.parametrize("long_side", [None, 64])
def test_a_whole_picture_is_read_whatever_lies_around_it(data, oddity, long_side):
    assert np.array_equal(decode(HARMLESS[oddity](data), long_side).pixels, decode(data, long_side).pixels)


def test_stray_bytes_before_a_restart_hide_no_later_cut():
    data = FILES["restarts"].replace(b"\xff\xd1", b"stray bytes, twenty.\xff\xd1")
    assert np.array_equal(decode(data).pixels, decode(FILES["restarts"]).pixels)
    for end in (len(data) // 2, data.rindex(b"\xff\xd3")):
        with pytest.raises(BrokenMedia):
            decode(data[:end] + END)


@given(any_kind, st.floats(0.05, 0.99), st.sampled_from([b"", END, bytes(9000), bytes(9000) + END]))
def test_a_cut_is_an_error_however_the_file_then_ends(data, share, ending):
    with pytest.raises(BrokenMedia):
        decode(data[: int(share * len(data))] + ending, 64)


@given(any_kind, st.floats(0.05, 0.95), st.sampled_from([300, 512, 4096]))
def test_a_zeroed_block_is_an_error(data, share, length):
    start = int(share * len(data))
    with pytest.raises(BrokenMedia):
        decode((data[:start] + bytes(length) + data[start + length :])[: len(data)], 64)


def test_a_progressive_file_cut_between_scans_is_an_error():
    data = FILES["progressive"]
    for scan in list(re.finditer(b"\xff\xda", data))[1:]:
        with pytest.raises(BrokenMedia, match="scans are missing"):
            decode(data[: scan.start()] + END)


@pytest.mark.parametrize("options", [{"optimize": True}, {"progressive": True}])
def test_a_flat_area_that_codes_as_zeros_is_no_damage(options):
    pixels = flat(128, 2000, 1500)
    pixels[-16:, -16:] = SCENE[-16:, -16:]
    data = saved(pixels, **options)
    assert bytes(300) in data and decode(data).size == (2000, 1500)


def test_twelve_bits_are_refused_by_name():
    with pytest.raises(UnsupportedMedia, match="12-bit JPEG"):
        decode(FILES["baseline"].replace(b"\xff\xc0\0\x11\x08", b"\xff\xc1\0\x11\x0c"))


def test_a_stream_of_jpegs_is_not_judged_by_its_first():
    for between in (b"", b"\r\n--frame\r\nContent-Type: image/jpeg\r\n\r\n"):
        with pytest.raises(UnsupportedMedia, match="/videos"):
            decode(between.join([FILES["baseline"]] * 2))


def test_an_appended_preview_is_no_second_frame():
    assert decode(FILES["baseline"] + saved(SCENE[::4, ::4])).size == (320, 240)
