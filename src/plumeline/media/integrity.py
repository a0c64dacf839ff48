"""Finding the lost data that Pillow's decoders read through in silence. Each check raises ValueError."""

import io
import zlib
from collections.abc import Iterator

from PIL import Image, TiffImagePlugin

from plumeline.media import jpeg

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
        if kind == b"IDAT" and zlib.crc32(view[start + 4 : end]) != int.from_bytes(data[end : end + 4]):
            raise ValueError("its checksum is wrong")
        start = end + 4


def _webp_pictures(data: bytes) -> Iterator[bytes]:
    start = 12
    while start < min(len(data), 8 + int.from_bytes(data[4:8], "little")):
        length = int.from_bytes(data[start + 4 : start + 8], "little")
        if data[start : start + 4] in (b"VP8 ", b"VP8L"):
            yield data[start + 8 : start + 8 + length]
            return
        start += 8 + length + length % 2


def _boxes(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """The type and content of each ISO media box, up to one of open or very large size."""
    start = 0
    while (length := int.from_bytes(data[start : start + 4])) >= 8:
        yield data[start + 4 : start + 8], data[start + 8 : start + length]
        start += length


def _heif_pictures(data: bytes) -> Iterator[bytes]:
    """The coded pictures and tiles of a HEIC or AVIF, apart from its metadata, which is full of zeros."""
    meta = dict(_boxes(next((content[4:] for kind, content in _boxes(data) if kind == b"meta"), b"")))
    if b"iinf" not in meta or b"iloc" not in meta:
        return
    pictures = set()
    for _, entry in _boxes(meta[b"iinf"][8 if meta[b"iinf"][0] else 6 :]):
        id_end = 8 if entry[0] == 3 else 6
        if entry[id_end + 2 : id_end + 6] in (b"hvc1", b"av01"):
            pictures.add(int.from_bytes(entry[4:id_end]))
    locations = io.BytesIO(meta[b"iloc"])

    def number(size: int) -> int:
        if len(field := locations.read(size)) < size:
            raise ValueError("its index is cut short")
        return int.from_bytes(field)

    version = number(4) >> 24
    offset_size, length_size = divmod(number(1), 16)
    base_size, index_size = divmod(number(1), 16)
    id_size = 4 if version == 2 else 2
    budget = len(data)  # extents that overlap must not multiply the work
    for _ in range(number(id_size)):
        item = number(id_size)
        in_file = version == 0 or number(2) == 0
        number(2)  # the data reference
        base = number(base_size)
        for _ in range(number(2) if length_size else 0):
            number(index_size if version else 0)
            start = base + number(offset_size)
            length = number(length_size)
            if item in pictures and in_file and budget > 0:
                budget -= length
                yield data[start : start + length]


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


def check(image: Image.Image, data: bytes) -> None:
    """`image` is `data`, opened and not yet loaded."""
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        _check_tiff(image, data)
    elif image.format == "PNG":
        _check_png(data)
    elif image.format in ("WEBP", "HEIF", "AVIF"):
        for coded in _webp_pictures(data) if image.format == "WEBP" else _heif_pictures(data):
            _check_zeros(image, coded)
