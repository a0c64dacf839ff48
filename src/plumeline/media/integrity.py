"""Finding the lost data that Pillow's decoders read through in silence. Each check raises ValueError."""

import zlib
from collections.abc import Iterator

from PIL import Image, TiffImagePlugin

from plumeline.media import heif, jpeg

_INFLATE_STEP = 2**22


def _check_zeros(image: Image.Image, coded: bytes) -> None:
    """These formats have no checksum. A flat area codes as zeros too, but as far fewer than this."""
    if bytes(96 + image.width * image.height // 2000) in coded:
        raise ValueError("a block of its data is zeroed")


def _check_png(data: bytes) -> None:
    view, start = memoryview(data), 8
    while (end := start + 8 + int.from_bytes(data[start : start + 4])) + 4 <= len(data):
        kind = data[start + 4 : start + 8]
        if kind == b"IEND" or not kind.isalpha():
            return
        if kind in (b"IDAT", b"fdAT") and zlib.crc32(view[start + 4 : end]) != int.from_bytes(
            data[end : end + 4]
        ):
            raise ValueError("its checksum is wrong")
        start = end + 4


def _webp_pictures(data: bytes) -> Iterator[bytes]:
    start = 12
    while start < min(len(data), 8 + int.from_bytes(data[4:8], "little")):
        length = int.from_bytes(data[start + 4 : start + 8], "little")
        kind = data[start : start + 4]
        if kind in (b"VP8 ", b"VP8L"):
            yield data[start + 8 : start + 8 + length]
        start += 8 + (16 if kind == b"ANMF" else length + length % 2)  # a frame holds chunks of its own


def _check_deflated(strip: bytes, most_bytes: int) -> None:
    """libtiff stops once it has enough bytes, short of the checksum."""
    inflater = zlib.decompressobj()
    while not inflater.eof:
        produced = len(inflater.decompress(strip, _INFLATE_STEP))
        strip = inflater.unconsumed_tail
        most_bytes -= produced
        if most_bytes < 0 or not (produced or inflater.eof):
            raise ValueError("a strip has the wrong length")


def _check_tiff(image: TiffImagePlugin.TiffImageFile, data: bytes) -> None:
    tags, compression = image.tag_v2, image.info["compression"]
    offsets = tags.get(TiffImagePlugin.STRIPOFFSETS) or tags.get(TiffImagePlugin.TILEOFFSETS, ())
    lengths = tags.get(TiffImagePlugin.STRIPBYTECOUNTS) or tags.get(TiffImagePlugin.TILEBYTECOUNTS, ())
    width = tags.get(TiffImagePlugin.TILEWIDTH) or tags[TiffImagePlugin.IMAGEWIDTH]
    rows = tags.get(TiffImagePlugin.TILELENGTH) or tags.get(TiffImagePlugin.ROWSPERSTRIP, max(image.size))
    for offset, length in dict.fromkeys(zip(offsets, lengths, strict=False)):
        if compression == "jpeg":
            tables = tags.get(TiffImagePlugin.JPEGTABLES, b"\xff\xd8\xff\xd9")
            strip = jpeg.parse(tables[:-2] + data[offset + 2 : offset + length])
            if strip.area > width * max(rows, 16) + 16 * (width + rows):
                raise ValueError("a strip has the wrong size")
            jpeg.decode(strip, long_side=1)
        elif compression in ("tiff_adobe_deflate", "tiff_deflate"):
            _check_deflated(data[offset : offset + length], 16 * width * min(rows, 2**16))


def check_page(image: Image.Image, data: bytes) -> None:
    """The page of a TIFF that `image` is at, before it is loaded."""
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        _check_tiff(image, data)


def check(image: Image.Image, data: bytes) -> None:
    """Every frame of a PNG, WebP, HEIC or AVIF. `image` is `data`, opened."""
    if image.format == "PNG":
        _check_png(data)
    elif image.format in ("WEBP", "HEIF", "AVIF"):
        for coded in _webp_pictures(data) if image.format == "WEBP" else heif.coded_pictures(data):
            _check_zeros(image, coded)
