"""How many workers and threads suit this machine."""

from dataclasses import dataclass
from typing import Self

from plumeline.core.devices import devices
from plumeline.core.hardware import usable_cores


@dataclass(frozen=True)
class Sizing:
    workers: int
    """For a busy champion. Other versions get one."""
    threads: int
    gpus: int

    @property
    def batch_size(self) -> int:
        """A CPU gains nothing from batches, and a lone request would wait for one."""
        return 8 if self.gpus else 1

    @classmethod
    def for_this_machine(cls, workers: int | None = None) -> Self:
        cores, gpus = usable_cores(), len(devices().gpus)
        # Even on two cores, two workers of two threads each answer one client as quickly as one such
        # worker does, and four clients a third more often: one decodes while the other predicts.
        at_least = min(2, cores)
        workers = workers or (2 * gpus if gpus else min(4, max(at_least, cores // 2)))
        return cls(workers, max(at_least, cores // workers), gpus)
