"""Storing and fetching pinned sets, and running versions on pinned pictures."""

import re
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from plumeline.core.errors import InvalidDataset, InvalidRequest, RegistryUnavailable
from plumeline.core.settings import Settings
from plumeline.datasets.packed import pack, unpack
from plumeline.evaluation.cache import Tracker
from plumeline.evaluation.evidence import MIN_IMAGES
from plumeline.evaluation.results import Evaluation
from plumeline.lifecycle.evaluate import Evaluator, TestSet
from plumeline.registry.pins import AnyPin, Pin, Pins
from plumeline.registry.versions import Registry
from plumeline.schema.footage import FootageRecord
from plumeline.schema.spec import DatasetRecord

T = TypeVar("T")
_ARCHIVE = "samples.zip"
_NAME = re.compile(r"\w[\w-]{0,59}")


def store_pin(
    pins: Pins, record: DatasetRecord | FootageRecord, name: str | None, write: Callable[[Path], None]
) -> AnyPin:
    """Pinning the same thing under the same name again changes nothing."""
    name = name or re.sub(r"[^\w-]+", "-", record.name).strip("-")[:60]
    if not _NAME.fullmatch(name):
        raise InvalidRequest("Give --name up to 60 letters, digits, dashes and underscores.")
    record = record.model_copy(update={"name": name})
    for other in pins.all():
        if other.record == record:
            return other
        if other.record.fingerprint == record.fingerprint:
            raise InvalidRequest(f"This is already pinned as {other.record.name}.")
        if other.record.name == name:
            raise InvalidRequest(f"Another set is pinned as {name}. Give another --name, or unpin that one.")
    with tempfile.TemporaryDirectory() as scratch:
        write(Path(scratch, _ARCHIVE))
        return pins.add(record, Path(scratch))


def pin_dataset(registry: Registry, model: str, tests: TestSet, name: str | None) -> AnyPin:
    smoky = sum(sample.has_smoke for sample in tests.samples)
    if max(smoky, len(tests.samples) - smoky) < MIN_IMAGES:
        raise InvalidDataset(
            f"No promotion could pass on {len(tests.samples)} images: the gate needs {MIN_IMAGES} with "
            f"smoke, or {MIN_IMAGES} without. Pin more; --split all takes every image."
        )
    return store_pin(Pins(registry, model), tests.record, name, lambda file: pack(tests.samples, file))


@contextmanager
def fetched(pins: Pins, pin: AnyPin, read: Callable[[Path, Path], T]) -> Iterator[T]:
    """`read` takes the archive, and a folder to unpack it into."""
    with tempfile.TemporaryDirectory() as scratch:
        archive = pins.fetch(pin, _ARCHIVE, Path(scratch))
        try:
            contents = read(archive, Path(scratch))
        except zipfile.BadZipFile:
            raise RegistryUnavailable(
                f"The pinned set {pin.record.name} is damaged in MLflow. Unpin it, and pin it again."
            ) from None
        archive.unlink()
        yield contents


def evaluate_on_pin(
    settings: Settings, registry: Registry, model: str, pin: Pin, versions: Sequence[int], track: Tracker
) -> list[Evaluation]:
    with fetched(Pins(registry, model), pin, unpack) as samples:
        evaluator = Evaluator(settings, registry, model, TestSet(pin.dataset, samples), track)
        return [evaluator.evaluate(version)[0] for version in versions]
