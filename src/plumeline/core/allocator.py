"""Giving freed memory back to the system."""

import ctypes
import gc


def return_freed_memory() -> None:
    """Decoders leave frames in cycles, and glibc keeps what each thread has freed for that thread."""
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
