"""Running a registered version in this process."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from plumeline.inference.engine import cuda_device
from plumeline.inference.predictor import Predictor
from plumeline.registry.versions import Registry


@contextmanager
def loaded(registry: Registry, model: str, version: int) -> Iterator[tuple[Predictor, Path]]:
    """Its predictor, as a node on this machine would run it, and the folder of its verified files."""
    with tempfile.TemporaryDirectory() as scratch:
        files = Path(scratch)
        registry.download(model, version, files)
        yield Predictor.load(files, version, cuda_device()), files
