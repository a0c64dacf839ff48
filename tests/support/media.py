import io
import struct
import zlib
from fractions import Fraction
from functools import partial

import av
import cv2
import numpy as np
from hypothesis import strategies as st
from PIL import Image

from plumeline.datasets.synthetic import example

TURNED_BY = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}
"""What a camera did to the upright picture when it wrote each EXIF orientation."""


def saved(image, kind="JPEG", **options):
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    image.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def with_orientation(pixels, orientation, kind="JPEG", **options):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return saved(
        Image.fromarray(pixels).transpose(TURNED_BY[orientation]), kind, exif=exif.tobytes(), **options
    )


def quadrants(width=96, height=64):
    """A different colour in each corner, so that every turn and flip shows."""
    colours = np.array([[[200, 30, 30], [30, 200, 30]], [[30, 30, 200], [220, 220, 220]]], np.uint8)
    return colours[np.arange(height) * 2 // height][:, np.arange(width) * 2 // width]


def smoke_photo(size=(640, 480), with_smoke=True):
    return saved(example(size, with_smoke=with_smoke), quality=92)


def png_declaring(width, height):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", header)
        + chunk(b"IDAT", zlib.compress(b"\0" * 64))
        + chunk(b"IEND", b"")
    )


def write_clip(
    path,
    frames,
    fps=10,
    codec="libx264",
    pix_fmt="yuv420p",
    times=None,
    rotation=0,
    options=None,
    mirrored=False,
    timecode=None,
    tags=None,
):
    with av.open(str(path), "w", options=options or {}) as container:
        clock = Fraction(1, 1000) if times else Fraction(1, fps)
        settings = {"libx264": {"preset": "ultrafast"}, "libx265": {"x265-params": "log-level=none"}}.get(
            codec, {}
        )
        stream = container.add_stream(codec, fps, settings, time_base=clock)
        stream.height, stream.width, stream.pix_fmt = *frames[0].shape[:2], pix_fmt
        if rotation or mirrored:
            stream.set_display_rotation(rotation, hflip=mirrored)
        for name, value in (tags or {}).items():
            setattr(stream.codec_context, name, value)
        if timecode:
            stream.metadata["timecode"] = timecode
        for number, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
            frame.pts, frame.time_base = round(times[number] * 1000) if times else number, clock
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def smoke_clip(path, clear_seconds=2, smoky_seconds=4, **options):
    clear, smoky = example((320, 240), with_smoke=False), example((320, 240))
    return write_clip(path, [clear] * (10 * clear_seconds) + [smoky] * (10 * smoky_seconds), **options)


def interrupted_clip(path, with_smoke=True):
    """Two seconds of a scene, four of a dead camera, and one more of the scene."""
    scene = example((320, 240), with_smoke=with_smoke)
    return write_clip(path, [scene] * 20 + [flat(0, 320, 240)] * 40 + [scene] * 10)


def noise_frames(count):
    return list(np.random.default_rng(0).integers(0, 255, (count, 48, 64, 3), np.uint8))


def audio_only(path):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("aac", 8000)
        frame = av.AudioFrame.from_ndarray(np.zeros((2, 1024), np.float32), "fltp", "stereo")
        frame.sample_rate = 8000
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def damages(reach):
    """Functions that overwrite a few of a file's first `reach` bytes."""

    def overwrite(changes, data):
        data = bytearray(data)
        for place, value in changes:
            data[place % len(data)] = value
        return bytes(data)

    changes = st.lists(st.tuples(st.integers(0, reach), st.integers(0, 255)), max_size=8)
    return changes.map(lambda chosen: partial(overwrite, chosen))


def captioned(pixels):
    """With a camera's clock at the top and its name at the bottom."""
    drawn, (height, width) = pixels.copy(), pixels.shape[:2]
    for text, row in (("2027-01-04 03:12:45", 0.07), ("RIDGE CAM 2", 0.96)):
        place, scale = (width // 50, int(row * height)), width / 700
        cv2.putText(drawn, text, place, cv2.FONT_HERSHEY_SIMPLEX, scale, (255, 255, 255), 2)
    return drawn


def grainy(pixels, deviation):
    noise = np.random.default_rng(0).normal(0, deviation, pixels.shape)
    return (pixels + noise).round().clip(0, 255).astype(np.uint8)


def flat(colour, width=640, height=480):
    return np.full((height, width, 3), colour, np.uint8)


def numbered(numbers, size=(96, 64)):
    """Grey frames that tell their number, up to 63, as six black or white stripes."""
    stripes = np.arange(size[0]) * 6 // size[0]
    return [
        flat(0, *size) + (40 + 170 * (number >> stripes & 1)).astype(np.uint8)[:, None] for number in numbers
    ]


def numbers_in(frames):
    rows = (cv2.resize(frame, (6, 1), interpolation=cv2.INTER_AREA)[0, :, 1] for frame in frames)
    return [int((row > 125) @ 2 ** np.arange(6)) for row in rows]
