"""This process's device, and its place among the processes that torchrun started."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import TypeVar

import torch
from torch import distributed

from plumeline.core.devices import devices
from plumeline.core.errors import InvalidRequest

T = TypeVar("T")


@dataclass(frozen=True)
class Cluster:
    device: str = "cpu"
    rank: int = 0
    size: int = 1
    local_size: int = 1
    """The processes on this machine."""

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def from_leader(self, value: T) -> T:
        box = [value]
        if self.size > 1:
            distributed.broadcast_object_list(box, device=torch.device("cpu"))
        return box[0]

    def meet(self) -> None:
        """The others wait here until the leader has come."""
        self.from_leader(None)


@contextmanager
def joined() -> Iterator[Cluster]:
    rank, size = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
    local_size, gpus = int(os.environ.get("LOCAL_WORLD_SIZE", 1)), devices().gpus
    if gpus and local_size > len(gpus):
        raise InvalidRequest(f"{len(gpus)} GPUs work here, so start no more processes than that.")
    device = f"cuda:{gpus[int(os.environ.get('LOCAL_RANK', 0))]}" if gpus else "cpu"
    if device != "cpu":
        torch.cuda.set_device(device)
    if size > 1:  # the others wait while the leader validates
        backend = "gloo" if device == "cpu" else "cpu:gloo,cuda:nccl"
        distributed.init_process_group(backend, timeout=timedelta(hours=2))
    try:
        yield Cluster(device, rank, size, local_size)
    finally:
        if size > 1:
            distributed.destroy_process_group()
