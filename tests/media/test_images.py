import struct
from contextlib import suppress

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support.media import damages, grainy, png_declaring, quadrants, saved, with_orientation

from plumeline.core.errors import BrokenMedia, PlumelineError, TooLarge, UnsupportedMedia
from plumeline.datasets.synthetic import example
from plumeline.media.images import decode

UPRIGHT = quadrants()
PICTURE = Image.fromarray(UPRIGHT)


def assert_like(data, expected=UPRIGHT):
    picture = decode(data)
    assert picture.size == expected.shape[1::-1] and picture.pixels.shape == expected.shape
    assert np.abs(picture.pixels.astype(int) - expected).mean() < 5


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "HEIF", "AVIF"])
@pytest.mark.parametrize("orientation", range(2, 9))
def test_exif_orientation_gives_the_upright_picture(orientation, kind):
    assert_like(with_orientation(UPRIGHT, orientation, kind))


def test_an_odd_exif_tag_does_not_stop_a_photo_being_turned():
    entries = struct.pack("<HHIHH", 0x0112, 3, 1, 6, 0) + struct.pack("<HHI4s", 0x011A, 2, 3, b"72")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + entries + bytes(4)
    assert_like(saved(PICTURE.transpose(Image.Transpose.ROTATE_90), exif=exif))


def test_a_jpeg_decoded_small_keeps_its_upright_size():
    picture = decode(with_orientation(quadrants(1603, 801), 6), long_side=200)
    assert (picture.size, picture.pixels.shape) == ((1603, 801), (101, 201, 3))


@pytest.mark.parametrize(
    ("mode", "kind"),
    [
        ("CMYK", "JPEG"),
        ("CMYK", "TIFF"),
        ("L", "JPEG"),
        ("L", "PNG"),
        ("P", "PNG"),
        ("P", "GIF"),
        ("RGBA", "PNG"),
        ("LA", "PNG"),
        ("1", "PNG"),
        ("RGB", "BMP"),
    ],
)
def test_every_mode_is_its_rgb_rendering(mode, kind):
    converted = PICTURE.convert(mode)
    assert_like(saved(converted, kind), np.asarray(converted.convert("RGB")))


def test_a_phones_multi_picture_jpeg_gives_its_first_picture():
    assert_like(saved(PICTURE, "MPO", save_all=True, append_images=[PICTURE.rotate(180)]))


@pytest.mark.parametrize("hidden", [0, 99])
def test_alpha_is_flattened_on_white_whatever_it_hides(hidden):
    assert (decode(saved(Image.new("RGBA", (4, 4), (hidden, hidden, 0, 0)), "PNG")).pixels == 255).all()


@pytest.mark.parametrize(
    ("value", "dtype", "kind"),
    [(32768, np.uint16, "PNG"), (32768, np.uint16, "TIFF"), (0.5, np.float32, "TIFF")],
)
def test_deep_mid_grey_stays_mid_grey(value, dtype, kind):
    assert set(np.unique(decode(saved(np.full((8, 8), value, dtype), kind)).pixels)) <= {127, 128}


@pytest.mark.parametrize(
    ("data", "error"),
    [
        (b"", BrokenMedia),
        (saved(quadrants(640, 480))[:3000], BrokenMedia),
        (saved(quadrants(640, 480), "PNG")[:900], BrokenMedia),
        (b"just text", UnsupportedMedia),
        (saved(PICTURE, "PDF"), UnsupportedMedia),
        (saved(PICTURE, "EPS"), UnsupportedMedia),
        (png_declaring(60_000, 60_000), TooLarge),
    ],
    ids=["empty", "cut JPEG", "cut PNG", "text", "PDF", "EPS", "billions of pixels"],
)
@pytest.mark.parametrize("long_side", [None, 64])
def test_what_cannot_be_looked_at_is_an_error(data, error, long_side):
    with pytest.raises(error):
        decode(data, long_side)


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize(
    ("suffix", "channels"), [(".png", 1), (".png", 3), (".png", 4), (".tiff", 1), (".tiff", 3), (".ppm", 3)]
)
def test_fewer_bits_in_a_16_bit_file_fill_the_range(bits, suffix, channels):
    stored = np.dstack([UPRIGHT[..., ::-1], np.full((64, 96), 255)])[..., :channels]
    data = cv2.imencode(suffix, (stored * (2**bits - 1.0) / 255).astype(np.uint16))[1].tobytes()
    assert_like(data, UPRIGHT if channels > 1 else stored.repeat(3, 2))


def test_a_hot_pixel_does_not_darken_a_12_bit_picture():
    values = np.full((200, 200), 2048, np.uint16)
    values[0, 0] = 65535
    assert decode(saved(values, "PNG")).pixels[9, 9, 0] == 128


@pytest.mark.parametrize("kind", ["GIF", "PNG", "WEBP", "AVIF", "HEIF", "TIFF"])
def test_several_frames_are_not_judged_by_the_first(kind):
    with pytest.raises(UnsupportedMedia, match="/videos"):
        decode(saved(PICTURE, kind, save_all=True, append_images=[PICTURE.rotate(180)]))


def test_an_animation_cut_after_its_first_frame_is_not_judged_by_it():
    data = saved(PICTURE, "GIF", save_all=True, append_images=[PICTURE.rotate(180)], duration=100)
    with pytest.raises(UnsupportedMedia, match="/videos"):
        decode(data[: data.rindex(b"!\xf9\x04")])


def test_a_tiffs_preview_is_no_second_frame():
    preview = PICTURE.reduce(4)
    preview.encoderinfo = {"tiffinfo": {254: 1}}
    assert_like(saved(PICTURE, "TIFF", save_all=True, append_images=[preview]))


SCENE = grainy(example((160, 120)), 12)
COMPRESSED = {
    "PNG": saved(SCENE, "PNG"),
    "GIF": saved(SCENE, "GIF"),
    "WebP": saved(SCENE, "WEBP", quality=90),
    "lossless WebP": saved(SCENE, "WEBP", lossless=True),
    "AVIF": saved(SCENE, "AVIF", quality=90, speed=10),
    "HEIC": saved(SCENE, "HEIF"),
    "JPEG in TIFF": saved(SCENE, "TIFF", compression="jpeg", quality=95),
    "deflated TIFF": saved(SCENE, "TIFF", compression="tiff_adobe_deflate"),
}


@pytest.mark.parametrize("kind", COMPRESSED)
@pytest.mark.parametrize("share", [0.3, 0.5, 0.7])
def test_a_zeroed_block_is_an_error_in_every_compressed_format(kind, share):
    data = COMPRESSED[kind]
    start = int(share * len(data))
    assert decode(data).size == (160, 120)
    with pytest.raises((BrokenMedia, UnsupportedMedia) if kind == "GIF" else BrokenMedia):
        decode(data[:start] + bytes(512) + data[start + 512 :])


@pytest.mark.parametrize("kind", ["WEBP", "AVIF", "HEIF"])
def test_zeros_in_metadata_are_no_damage(kind):
    exif = Image.Exif()
    exif[0x927C] = bytes(4000)
    assert_like(saved(PICTURE, kind, exif=exif.tobytes()))


@pytest.mark.filterwarnings("ignore")
@given(st.sampled_from(list(COMPRESSED)), st.floats(0, 1))
def test_a_cut_file_gives_all_its_pixels_or_an_error(kind, share):
    data = COMPRESSED[kind]
    with suppress(BrokenMedia, UnsupportedMedia):
        assert np.array_equal(decode(data[: int(share * len(data))]).pixels, decode(data).pixels)


@pytest.mark.filterwarnings("ignore")
@given(st.sampled_from(["JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF"]), damages(400))
def test_changed_bytes_give_a_picture_or_a_client_error(kind, damage):
    """Only PNG has a checksum, so only there must the picture be the same."""
    try:
        picture = decode(damage(saved(PICTURE, kind)))
    except PlumelineError as error:
        assert 400 <= error.status < 500
    else:
        assert picture.pixels.dtype == np.uint8 and picture.pixels.shape == (*picture.size[::-1], 3)
        assert kind != "PNG" or np.array_equal(picture.pixels, UPRIGHT)
