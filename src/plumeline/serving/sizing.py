"""How many workers and threads suit this machine."""

import ctypes
from dataclasses import dataclass
from typing import Self

from plumeline.core.hardware import usable_cores


def _gpu_count() -> int:
    """Asks the driver, because the front door does not import PyTorch."""
    try:
        driver, count = ctypes.CDLL("libcuda.so.1"), ctypes.c_int()
    except OSError:
        return 0
    return count.value if driver.cuInit(0) == 0 and driver.cuDeviceGetCount(ctypes.byref(count)) == 0 else 0


@dataclass(frozen=True)
class Sizing:
    workers: int
    """For each champion. Other versions get one."""
    threads: int
    gpus: int

    @property
    def batch_size(self) -> int:
        """A CPU gains nothing from batches, and a lone request would wait for one."""
        return 8 if self.gpus else 1

    @classmethod
    def for_this_machine(cls, workers: int | None = None) -> Self:
        cores, gpus = usable_cores(), _gpu_count()
        workers = workers or (2 * gpus if gpus else min(8, max(1, cores // 2)))
        return cls(workers, max(1, cores // workers), gpus)
