"""Pinning a dataset, and evaluating versions on the pinned ones."""

import re
import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path

from plumeline.core.errors import InvalidDataset, InvalidRequest, RegistryUnavailable
from plumeline.core.settings import Settings
from plumeline.datasets.packed import pack, unpack
from plumeline.evaluation.cache import Tracker
from plumeline.evaluation.evidence import MIN_IMAGES
from plumeline.evaluation.results import Evaluation
from plumeline.lifecycle.evaluate import Evaluator, TestSet
from plumeline.registry.pins import Pin, Pins
from plumeline.registry.versions import Registry

_ARCHIVE = "samples.zip"
_NAME = re.compile(r"\w[\w-]{0,59}")


def pin_dataset(registry: Registry, model: str, tests: TestSet, name: str | None) -> Pin:
    """Pinning the same pictures under the same name again changes nothing."""
    name = name or re.sub(r"[^\w-]+", "-", tests.record.name).strip("-")[:60]
    if not _NAME.fullmatch(name):
        raise InvalidRequest("Give --name up to 60 letters, digits, dashes and underscores.")
    smoky = sum(sample.has_smoke for sample in tests.samples)
    if max(smoky, len(tests.samples) - smoky) < MIN_IMAGES:
        raise InvalidDataset(
            f"No promotion could pass on {len(tests.samples)} images: the gate needs {MIN_IMAGES} with "
            f"smoke, or {MIN_IMAGES} without. Pin more; --split all takes every image."
        )
    pins, dataset = Pins(registry, model), tests.record.model_copy(update={"name": name})
    for other in pins.all():
        if other.dataset == dataset:
            return other
        if other.dataset.fingerprint == dataset.fingerprint:
            raise InvalidRequest(f"These pictures are already pinned as {other.dataset.name}.")
        if other.dataset.name == name:
            raise InvalidRequest(f"Other pictures are pinned as {name}. Give another --name, or unpin those.")
    with tempfile.TemporaryDirectory() as scratch:
        pack(tests.samples, Path(scratch, _ARCHIVE))
        return pins.add(dataset, Path(scratch))


def evaluate_on_pin(
    settings: Settings, registry: Registry, model: str, pin: Pin, versions: Sequence[int], track: Tracker
) -> list[Evaluation]:
    with tempfile.TemporaryDirectory() as scratch:
        archive = Pins(registry, model).fetch(pin, _ARCHIVE, Path(scratch))
        try:
            samples = unpack(archive, Path(scratch))
        except zipfile.BadZipFile:
            raise RegistryUnavailable(
                f"The pinned set {pin.dataset.name} is damaged in MLflow. Unpin it, and pin it again."
            ) from None
        evaluator = Evaluator(settings, registry, model, TestSet(pin.dataset, samples), track)
        return [evaluator.evaluate(version)[0] for version in versions]
