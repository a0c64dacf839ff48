"""The parts of a HEIC or AVIF file that Pillow does not show."""

import io
from collections.abc import Iterator


def _boxes(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """The type and content of each ISO media box, up to one of open or very large size."""
    start = 0
    while (length := int.from_bytes(data[start : start + 4])) >= 8:
        yield data[start + 4 : start + 8], data[start + 8 : start + length]
        start += length


def coded_pictures(data: bytes) -> Iterator[bytes]:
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


def has_track(data: bytes) -> bool:
    """Whether it is an image sequence, which holds a video track beside its cover."""
    brands = data[8 : int.from_bytes(data[:4])] if data[4:8] == b"ftyp" else b""
    return (b"msf1" in brands or b"avis" in brands) and any(kind == b"moov" for kind, _ in _boxes(data))
