import io

import numpy as np
import pytest
from PIL import ExifTags, Image

from plumeline.client import _media
from plumeline.core.errors import BrokenMedia, UnsupportedMedia
from plumeline.datasets.synthetic import example
from plumeline.media import images
from plumeline.schema.pictures import as_file

PIXELS = example((64, 48))


def decoded(data):
    return images.decode(data).pixels


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "LA", "P", "1", "I;16"])
@pytest.mark.parametrize("orientation", [1, 6])
def test_an_opened_file_gives_the_files_own_pixels(mode, orientation):
    picture, exif = (
        Image.fromarray(PIXELS).convert("L" if mode == "I;16" else mode).convert(mode),
        Image.Exif(),
    )
    exif[ExifTags.Base.Orientation] = orientation
    picture.save(file := io.BytesIO(), "PNG", exif=exif, **({"transparency": 40} if mode == "P" else {}))
    assert np.array_equal(decoded(as_file(Image.open(file))), decoded(file.getvalue()))


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_an_opened_file_that_is_cut_short_is_broken_media(kind):
    Image.fromarray(PIXELS).save(file := io.BytesIO(), kind)
    with pytest.raises(BrokenMedia, match="cut short"):
        as_file(Image.open(io.BytesIO(file.getvalue()[:-100])))


def test_hsv_is_sent_as_rgb():
    picture = Image.fromarray(PIXELS).convert("HSV")
    assert np.array_equal(decoded(as_file(picture)), picture.convert("RGB"))


@pytest.mark.parametrize("kind", [bytearray, memoryview])
def test_the_client_takes_bytes_in_a_buffer(kind):
    assert _media(kind(b"image")) == b"image"


def test_an_array_is_sent_without_loss():
    assert np.array_equal(decoded(as_file(PIXELS[..., ::-1])), PIXELS[..., ::-1])
    for grey in (PIXELS[..., 0], PIXELS[..., :1]):
        assert np.array_equal(decoded(as_file(grey))[..., 2], PIXELS[..., 0])


@pytest.mark.parametrize("array", [PIXELS / 255, PIXELS.transpose(2, 0, 1), PIXELS[None], PIXELS[:0], None])
def test_an_ambiguous_array_is_refused(array):
    with pytest.raises(UnsupportedMedia, match="Give"):
        as_file(array)
