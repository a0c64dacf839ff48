"""The one image decoder, for training and serving."""

import io
import math
from dataclasses import dataclass

import cv2
import numpy as np
import pillow_heif
from PIL import ExifTags, Image, UnidentifiedImageError

from plumeline.core.errors import BrokenMedia, TooLarge, UnsupportedMedia, in_one_line
from plumeline.core.geometry import Pixels, Size, fitted
from plumeline.core.limits import MAX_IMAGE_PIXELS

pillow_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = None  # open_image applies our own limit

# Pillow knows more, some of them through outside programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF", "PPM")
EMPTY = "The image is empty. Send the file's bytes, for example with curl -T photo.jpg."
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


def _broken(error: Exception) -> BrokenMedia:
    return BrokenMedia(f"The image is damaged or cut short ({in_one_line(error)}). Save or send it again.")


def open_image(data: bytes) -> Image.Image:
    """Read the header alone, by content."""
    if not data:
        raise BrokenMedia(EMPTY)
    try:
        image = Image.open(io.BytesIO(data), formats=_FORMATS)
    except UnidentifiedImageError:
        message = "This is not an image. Use JPEG, PNG, WebP, HEIC, AVIF, TIFF, BMP or GIF."
        raise UnsupportedMedia(message) from None
    except Exception as error:  # Pillow's parsers raise whatever the damage leads them into
        raise _broken(error) from None
    if image.width * image.height > MAX_IMAGE_PIXELS:
        raise TooLarge(
            f"The image has {image.width}×{image.height} pixels and the limit is "
            f"{MAX_IMAGE_PIXELS // 10**6} megapixels. Send a smaller one."
        )
    return image


def load_upright(image: Image.Image, long_side: int | None = None) -> tuple[Image.Image, Size]:
    """Decode, and return the original's upright size too. A JPEG may shrink, to no less than `long_side`."""
    try:
        size = image.size
        if long_side:
            image.draft("RGB", fitted(size, long_side))
        drafted = image.size
        image.load()
        if image.size != drafted:  # TIFF turns itself upright as it loads
            size = image.size
        orientation = image.getexif().get(ExifTags.Base.Orientation)
    except Exception as error:
        raise _broken(error) from None
    if orientation not in _UPRIGHT:
        return image, size
    return image.transpose(_UPRIGHT[orientation]), (size[1], size[0]) if orientation > 4 else size


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion clips these to white
        values = np.nan_to_num(np.asarray(image))
        peak = float(values.max())
        white = (1 if peak <= 1 else 255 if peak <= 255 else 65535) if image.mode == "F" else 65535
        image = Image.fromarray(cv2.convertScaleAbs(values.clip(min=0).astype(np.float32), alpha=255 / white))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, _BEHIND_ALPHA), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def decode(data: bytes, long_side: int | None = None) -> Picture:
    image, size = load_upright(open_image(data), long_side)
    return Picture(np.asarray(_to_rgb(image)), size)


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
