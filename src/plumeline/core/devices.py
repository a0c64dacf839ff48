"""Whether this machine's work runs on GPUs, decided once by trying them."""

import ctypes
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from functools import cache

from plumeline.core.errors import Unavailable

_PROBE_SECONDS = 180


@dataclass(frozen=True)
class Devices:
    gpus: tuple[int, ...]
    """PyTorch's numbers for the cards that work. None of them means the CPU."""
    reason: str

    def __str__(self) -> str:
        return f"{'CUDA' if self.gpus else 'the CPU'}. {self.reason}"

    @property
    def visible_names(self) -> list[str]:
        """How CUDA_VISIBLE_DEVICES names each of them: by number, or by the UUID that a scheduler gave."""
        listed = os.environ.get("CUDA_VISIBLE_DEVICES")
        return [listed.split(",")[index].strip() if listed else str(index) for index in self.gpus]


def _has_driver() -> bool:
    """Far quicker than importing PyTorch."""
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


def _probe() -> Devices:
    if not _has_driver():
        return Devices((), "There is no NVIDIA driver.")
    command = [sys.executable, "-m", "plumeline.core.cuda_probe"]
    try:
        output = subprocess.check_output(command, stderr=subprocess.DEVNULL, timeout=_PROBE_SECONDS)
    except subprocess.SubprocessError:
        return Devices((), f"A test of CUDA crashed or hung. To see why, run {' '.join(command)}")
    cards = json.loads(output.splitlines()[-1])
    remarks = [
        f"{c['name']} does not work: {c['problem']}" if c["problem"] else f"{c['name']} works." for c in cards
    ]
    return Devices(
        tuple(n for n, card in enumerate(cards) if not card["problem"]), " ".join(dict.fromkeys(remarks))
    )


@cache
def devices() -> Devices:
    from plumeline.core.settings import load_settings  # a worker is told its device, and starts without it

    wanted = load_settings().device
    found = Devices((), "PLUMELINE_DEVICE asks for it.") if wanted == "cpu" else _probe()
    if wanted == "cuda" and not found.gpus:
        raise Unavailable(f"PLUMELINE_DEVICE is cuda, but no GPU can be used. {found.reason}")
    return found
