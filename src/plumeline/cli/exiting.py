"""Ending a command promptly."""

import atexit
import gc


def skip_last_collection() -> None:
    """At exit Python would search all that MLflow and PyTorch have made for cycles, for up to a second."""
    atexit.register(gc.freeze)
