"""Memory under the largest inputs that the limits allow, with the default budget as a hard cap."""

import io
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import cv2
import numpy as np
from PIL import Image
from support.media import saved, write_clip
from support.servers import capped

from benchmarks.bench import SIZES, Bench
from benchmarks.timing import pss_mb, with_peak_mb
from plumeline.core.settings import load_settings

SIDE = 10950


def _cases(bench: Bench) -> dict[str, tuple[str, bytes, int]]:
    """A route, a file and how many are sent at once."""
    photo = Image.open(io.BytesIO(bench.photos(SIZES["640×480"])[0])).convert("RGBA")
    blocks = np.asarray(photo.resize((SIDE, SIDE), Image.Resampling.NEAREST))
    deep = cv2.imencode(".png", blocks.astype(np.uint16) * 4)[1].tobytes()
    clip = write_clip(bench.folder / "8k.mp4", [np.asarray(photo.convert("RGB").resize((8192, 4320)))] * 24)
    return {
        "120 MP PNGs with alpha, as overlays": (
            "/predictions/bepanet?format=overlay",
            saved(blocks, "PNG", compress_level=1),
            4,
        ),
        "120 MP PNGs in 16 bits with alpha": ("/predictions/dcnfyolo", deep, 2),
        "60 MB files": ("/predictions/dcnfyolo", saved(photo.convert("RGB").resize((5100, 4100)), "BMP"), 16),
        "8K videos": ("/videos/dcnfyolo?fps=2", clip.read_bytes(), 2),
    }


def run(bench: Bench) -> None:
    stack, budget = bench.stack, load_settings().request_memory
    for title, (route, file, count) in _cases(bench).items():
        node = [*stack.process.family("plumeline up"), *stack.process.family("model_service_worker")]
        statuses = Counter()

        def send(route=route, file=file, count=count, statuses=statuses):
            with ThreadPoolExecutor(count) as pool:
                statuses.update(r.status_code for r in pool.map(stack.post, [route] * count, [file] * count))

        with ExitStack() as caps:
            for process in node:
                caps.enter_context(capped(process, budget))
            before = pss_mb(node)
            print(
                f"{count} {title}: {with_peak_mb(node, send) - before:.0f} MB more; {dict(statuses)}",
                flush=True,
            )
