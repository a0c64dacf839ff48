"""Pictures as programs hold them, turned without loss into files for the one decoder."""

import base64
import binascii
import io
from typing import Any, Protocol

from plumeline.core.errors import BrokenMedia, InvalidRequest, UnsupportedMedia
from plumeline.core.limits import MAX_IMAGE_BYTES

IMAGE_COLUMN = "image"
"""Where a table holds them."""
_COLOUR_CHANNELS = ((), (1,), (3,), (4,))


class Picture(Protocol):
    """A PIL image, or a NumPy array of bytes: (H, W, 3) RGB, (H, W, 4) RGBA or (H, W) grey."""

    @property
    def __array_interface__(self) -> dict[str, Any]: ...


def as_file(picture: Picture) -> bytes:
    """A TIFF, which holds most modes and takes no time to write. A photo's own orientation is applied."""
    from PIL import Image, ImageOps  # a client that sends only files starts without them

    if isinstance(picture, Image.Image):
        try:
            image = ImageOps.exif_transpose(picture)  # where an opened file is first read
        except (OSError, SyntaxError) as error:  # Pillow's for a broken PNG
            raise BrokenMedia(f"The image is damaged or cut short ({error}). Save it again.") from None
    else:
        image = Image.fromarray(_checked_array(picture))
    if image.has_transparency_data:
        image = image.convert("RGBA")
    elif image.mode == "HSV":
        image = image.convert("RGB")
    may_exceed_limit = 4 * image.width * image.height > MAX_IMAGE_BYTES
    image.save(file := io.BytesIO(), "TIFF", compression="tiff_adobe_deflate" if may_exceed_limit else "raw")
    return file.getvalue()


def _checked_array(array: Any) -> Any:
    """Floats are refused, because their range and their normalisation cannot be told."""
    if not hasattr(array, "__array_interface__"):
        raise UnsupportedMedia(f"A {type(array).__name__} is no image. Give bytes, an array or a PIL image.")
    if array.dtype != "uint8" or array.ndim < 2 or array.shape[2:] not in _COLOUR_CHANNELS or not array.size:
        raise UnsupportedMedia(
            f"The array holds {array.dtype} of shape {array.shape}. "
            "Give uint8 of shape (height, width, 3), in RGB."
        )
    return array[..., 0] if array.shape[2:] == (1,) else array


def from_base64(text: str) -> bytes:
    """With or without line breaks, and the prefix of a data URL."""
    try:
        return base64.b64decode("".join(text.rpartition(",")[2].split()), validate=True)
    except (binascii.Error, ValueError):
        raise InvalidRequest("The image is not valid base64. Encode the file's bytes.") from None
