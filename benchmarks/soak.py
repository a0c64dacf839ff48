"""Twenty minutes of good and bad traffic with promotions, watching what could grow."""

import random
import time
from collections import Counter
from pathlib import Path

import psutil
from support.media import png_declaring, smoke_clip
from support.registering import copy_version, corrupt
from support.servers import Load

from benchmarks.bench import SIZES, Bench
from benchmarks.timing import pss_mb
from plumeline.models.catalog import MODELS

_MINUTES = 20


def _megabytes(*folders: Path) -> float:
    return (
        sum(file.stat().st_size for folder in folders for file in folder.rglob("*") if file.is_file()) / 2**20
    )


def run(bench: Bench) -> None:
    stack, rng, outcomes, crowds = bench.stack, random.Random(0), Counter(), Counter()
    broken = copy_version(stack.registry, "dcnfyolo", bench.folder / "broken", corrupt)
    photo, clip = bench.photos(SIZES["12 MP"])[0], smoke_clip(bench.folder / "clip.mkv").read_bytes()
    requests = [
        ("/predictions/bepanet", photo, 200), ("/predictions/bepanet/2?format=mask", photo, 200),
        ("/videos/bepanet", clip, 200), ("/videos/dcnfyolo", clip[: len(clip) // 2], 200),
        ("/predictions/dcnfyolo", photo[:5000], 400), ("/predictions/dcnfyolo", b"text", 415),
        ("/videos/dcnfyolo", b"text", 415), ("/predictions/bepanet", png_declaring(60_000, 60_000), 413),
        ("/predictions/dcnfyolo/77", photo, 404), ("/predictions/dcnfyolo?tile=x", b"", 400),
    ]  # fmt: skip
    started, store = time.monotonic(), stack.home / "model_store"
    with Load(stack, clients=2, pause=0.2) as load:
        for half_minute in range(2 * _MINUTES):
            stack.registry.set_alias("dcnfyolo", "champion", [2, 1, broken, 1][half_minute % 4])
            if half_minute % 6 == 1:  # crowds start more workers, which go again in the quiet after
                for model in MODELS:
                    with Load(stack, pause=0, model=model) as crowd:
                        time.sleep(6)
                    crowds += crowd.statuses
            while time.monotonic() - started < 30 * (half_minute + 1):
                path, body, expected = rng.choice(requests)
                outcomes[
                    "as expected"
                    if (status := stack.post(path, body).status_code) == expected
                    else (path, status)
                ] += 1
                stack.begin_upload(path, 10_000).close()
                time.sleep(0.5)
            if half_minute % 2:
                family = [p for p in stack.process.family() if p.status() != psutil.STATUS_ZOMBIE]
                logs, scratch = (
                    _megabytes(stack.home / "logs", store / ".torchserve"),
                    store / ".torchserve/scratch",
                )
                print(
                    f"Minute {(half_minute + 1) // 2}: {pss_mb(family):.0f} MB PSS, "
                    f"{len(stack.process.family('model_service_worker'))} workers, "
                    f"{sum(p.num_fds() for p in family)} handles, logs {logs:.2f} MB, "
                    f"store {_megabytes(store):.0f} MB, "
                    f"{len(list(scratch.glob('*/*')))} temporary entries",
                    flush=True,
                )
    print(f"Steady clients: {dict(load.statuses)}. Crowds: {dict(crowds)}. Mixed traffic: {dict(outcomes)}")
