"""The one image decoder, for training and serving."""

import io
import itertools
import math
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import cv2
import numpy as np
import pillow_heif
from PIL import ExifTags, Image, JpegImagePlugin, TiffImagePlugin, UnidentifiedImageError

from plumeline.core.errors import BrokenMedia, PlumelineError, TooLarge, UnsupportedMedia, in_one_line
from plumeline.core.geometry import Pixels, Size, fitted, strips
from plumeline.core.limits import MAX_IMAGE_PIXELS
from plumeline.media import depth, heif, integrity, jpeg

pillow_heif.register_heif_opener()
# Pillow refuses twice this by itself, which stops a GIF's later frame before its memory is taken.
Image.MAX_IMAGE_PIXELS = MAX_IMAGE_PIXELS
warnings.simplefilter("ignore", Image.DecompressionBombWarning)

# Pillow knows more, some of them through outside programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF", "PPM")
EMPTY = "The image is empty. Send the file's bytes, for example with curl -T photo.jpg."
_SEVERAL_FRAMES = "This file has several frames, and is not judged by its first. Send it to /videos."
_PIXEL_LIMIT = f"the limit is {MAX_IMAGE_PIXELS // 10**6} megapixels. Send a smaller one."
_JPEG_FORMATS = ("JPEG", "MPO")
_PREVIEW_OR_MASK = 0b101
_PNG_AFTER_PNG = b"IEND\xaeB`\x82\x89PNG"
_PPM_HEADER = re.compile(rb"P[56]\s\d+\s\d+\s\d+\s")
_BEHIND_ALPHA = (255, 255, 255)
# Pillow's exif_transpose also writes the other tags back, and fails on the odd ones that cameras leave.
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


@dataclass(frozen=True)
class Picture:
    pixels: Pixels
    """Upright RGB, perhaps smaller than the original."""
    size: Size
    """The upright original's."""


def size_of(pixels: np.ndarray) -> Size:
    return pixels.shape[1], pixels.shape[0]


@contextmanager
def damage_reported() -> Iterator[None]:
    try:
        yield
    except PlumelineError:
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise TooLarge(f"The image has too many pixels, and {_PIXEL_LIMIT}") from None
    except Exception as error:  # Pillow's parsers raise whatever the damage leads them into
        message = f"The image is damaged or cut short ({in_one_line(error)}). Save or send it again."
        raise BrokenMedia(message) from None


def _identified(data: bytes) -> Image.Image:
    try:
        return Image.open(io.BytesIO(data), formats=_FORMATS)
    except UnidentifiedImageError:
        if data.startswith(jpeg.START):
            return JpegImagePlugin.JpegImageFile(io.BytesIO(jpeg.tidy_header(data)))
        message = "This is not an image. Use JPEG, PNG, WebP, HEIC, AVIF, TIFF, BMP or GIF."
        raise UnsupportedMedia(message) from None


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_IMAGE_PIXELS:
        raise TooLarge(f"The image has {width}×{height} pixels and {_PIXEL_LIMIT}")


def open_image(data: bytes) -> Image.Image:
    """Read the header alone, by content."""
    if not data:
        raise BrokenMedia(EMPTY)
    with damage_reported():
        image = _identified(data)
    _check_size(*image.size)
    return image


def _upright(image: Image.Image, size: Size, orientation: int | None) -> tuple[Image.Image, Size]:
    if orientation not in _UPRIGHT:
        return image, size
    return image.transpose(_UPRIGHT[orientation]), (size[1], size[0]) if orientation > 4 else size


def _orientation(image: Image.Image) -> int | None:
    return image.getexif().get(ExifTags.Base.Orientation)


def load_upright(image: Image.Image) -> tuple[Image.Image, Size]:
    """Decode in the file's own mode, as a mask needs, and return the upright size too."""
    with damage_reported():
        image.load()  # TIFF turns itself upright as it loads
        _check_size(*image.size)
        return _upright(image, image.size, _orientation(image))


def pages(image: Image.Image) -> Iterator[int]:
    """Seeks to each frame in turn. A TIFF's previews and transparency masks are not frames."""
    for number in itertools.count():
        try:
            image.seek(number)
        except EOFError:
            return
        is_tiff = isinstance(image, TiffImagePlugin.TiffImageFile)
        if not is_tiff or not image.getexif().get(ExifTags.Base.NewSubfileType, 0) & _PREVIEW_OR_MASK:
            yield number


def stored_size(data: bytes) -> Size:
    """Of the picture that `decode` would read, from the header alone."""
    image = open_image(data)
    if image.format == "TIFF":
        with damage_reported():
            image.seek(next(pages(image), 0))
    return image.size


def format_of(head: bytes) -> str | None:
    """Pillow's name for the format that a file's first bytes announce."""
    if head.startswith(jpeg.START):
        return "JPEG"
    Image.init()
    return next(
        (name for name in _FORMATS if (accepts := Image.OPEN[name][1]) and accepts(head) is True), None
    )


def is_stream(data: bytes) -> bool:
    """Whether it is whole picture files laid end to end, as in MJPEG."""
    with damage_reported():
        if data.startswith(jpeg.START):
            return jpeg.is_stream(data, jpeg.parse(data))
    if data.startswith(b"\x89PNG"):
        return _PNG_AFTER_PNG in data
    header = _PPM_HEADER.match(data)
    return bool(header and data.find(header[0], 1) > 0)


def lacks_trailer(gif: bytes) -> bool:
    """A GIF declares no length, so only its closing bytes tell that it is whole."""
    return b"\0;" not in gif[-64:]


def _has_frames(image: Image.Image, data: bytes) -> bool:
    if is_stream(data):
        return True
    if image.format == "TIFF":
        return len(list(itertools.islice(pages(_identified(data)), 2))) > 1
    if image.format == "GIF" and "duration" in image.info and lacks_trailer(data):
        return True  # an animation that is cut after its first frame
    return image.format != "MPO" and getattr(image, "is_animated", False)


def has_frames(data: bytes) -> bool:
    """Whether an image file is really a clip. A phone photo's preview or depth map is no second frame."""
    with damage_reported():
        return heif.has_track(data) or _has_frames(open_image(data), data)


def has_lost_data(data: bytes) -> bool:
    """Whether a check of the whole file finds some, in any of its frames."""
    try:
        with damage_reported():
            integrity.check(open_image(data), data)
    except BrokenMedia:
        return True
    return False


def _to_rgb(image: Image.Image) -> Pixels:
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion clips these to white
        image = Image.fromarray(depth.to_bytes(np.asarray(image)))
    pixels = np.empty((image.height, image.width, 3), np.uint8)
    for rows in strips(image.size):
        strip = image.crop((0, rows.start, image.width, rows.stop))
        if strip.has_transparency_data:
            strip = Image.alpha_composite(Image.new("RGBA", strip.size, _BEHIND_ALPHA), strip.convert("RGBA"))
        pixels[rows] = np.asarray(strip.convert("RGB"))
    return pixels


def _decode_jpeg(image: Image.Image, data: bytes, long_side: int | None) -> Picture:
    stored = jpeg.parse(data)
    if jpeg.is_stream(data, stored):
        raise UnsupportedMedia(_SEVERAL_FRAMES)
    _check_size(*stored.size)
    pixels = jpeg.decode(stored, long_side)
    if (orientation := _orientation(image)) not in _UPRIGHT:
        return Picture(pixels, stored.size)
    turned, size = _upright(Image.fromarray(pixels), stored.size, orientation)
    return Picture(_to_rgb(turned), size)


def decode_page(image: Image.Image, data: bytes) -> Picture:
    """The frame of `data` that `image` is at, for any format but JPEG."""
    with damage_reported():
        _check_size(*image.size)
        integrity.check_page(image, data)
        deep_colour = depth.is_deep_colour(image)
        upright, size = load_upright(image)
        if deep_colour and depth.lost_its_range(upright):
            upright, size = _upright(depth.reread(data, image.tell()), image.size, _orientation(image))
        return Picture(_to_rgb(upright), size)


def decode(data: bytes, long_side: int | None = None) -> Picture:
    """A whole, single picture, or else an error. A JPEG may shrink, to no less than `long_side`."""
    if heif.has_track(data):
        raise UnsupportedMedia(_SEVERAL_FRAMES)
    image = open_image(data)
    with damage_reported():
        if image.format in _JPEG_FORMATS:
            return _decode_jpeg(image, data, long_side)
        if _has_frames(image, data):
            raise UnsupportedMedia(_SEVERAL_FRAMES)
        if image.format == "TIFF":
            image.seek(next(pages(image), 0))
        integrity.check(image, data)
        return decode_page(image, data)


def resize(pixels: np.ndarray, size: Size) -> np.ndarray:
    """Resize without aliasing. OpenCV averages quickly only by whole factors, so halve first."""
    for _ in range(int(math.log2(max(1, min(pixels.shape[1] / size[0], pixels.shape[0] / size[1]))))):
        half = pixels.shape[1] // 2, pixels.shape[0] // 2
        pixels = cv2.resize(pixels, half, interpolation=cv2.INTER_LINEAR)
    return pixels if size_of(pixels) == size else cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR)


def shrink(pixels: Pixels, long_side: int) -> Pixels:
    return resize(pixels, fitted(size_of(pixels), min(long_side, max(size_of(pixels)))))


def encode(pixels: Pixels, suffix: str) -> bytes:
    """RGB or grey pixels as a `.jpg`, `.png` or `.bmp` file."""
    bgr = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else pixels
    return cv2.imencode(suffix, bgr, [cv2.IMWRITE_JPEG_QUALITY, 90] if suffix == ".jpg" else [])[1].tobytes()
