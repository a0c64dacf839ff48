"""Predictions already made, kept by version and image content."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from plumeline import __version__
from plumeline.datasets.sample import Sample
from plumeline.evaluation.scoring import predict_all
from plumeline.inference.predictor import Predictor
from plumeline.schema.prediction import Reply

_KEPT_FILES = 16
_KEPT_IMAGES = 20_000
_REPLIES = TypeAdapter(dict[str, Reply])
_STEPS = 1000

Tracker = Callable[[Sequence[Any]], Iterable[Any]]
"""Passes on the samples or steps that it is given, perhaps showing progress."""


def reporting_to(progress: Callable[[float], object]) -> Tracker:
    """`progress` is told the share that is done, before each sample."""

    def track(samples: Sequence[Sample]) -> Iterator[Sample]:
        for done, sample in enumerate(samples):
            progress(done / len(samples))
            yield sample

    return track


@contextmanager
def advancing(track: Tracker) -> Iterator[Callable[[float], None]]:
    """The reverse of `reporting_to`: gives a function that takes the share that is done."""
    steps, taken = iter(track(range(_STEPS))), 0

    def advance(share: float) -> None:
        nonlocal taken
        while taken <= share * _STEPS:
            next(steps, None)
            taken += 1

    yield advance
    advance(1)


def identity_of(predictor: Predictor) -> str:
    """The same for all predictors that give the same findings."""
    served_as = predictor.spec.image_size, predictor.engine.precision, predictor.point.odds
    return f"{predictor.spec.checksums}{served_as}{__version__}"


def cached_predictions(
    folder: Path, predictor: Predictor, samples: Sequence[Sample], track: Tracker
) -> list[Reply]:
    identity = identity_of(predictor)
    file, known = folder / f"{hashlib.sha256(identity.encode()).hexdigest()[:16]}.json", {}
    with suppress(OSError, ValidationError):
        known = _REPLIES.validate_json(file.read_bytes())
        file.touch()
    if new := [sample for sample in samples if sample.digest not in known]:
        known |= zip((sample.digest for sample in new), predict_all(predictor, track(new)), strict=True)
        folder.mkdir(parents=True, exist_ok=True)
        latest = dict(list(known.items())[-max(_KEPT_IMAGES, len(samples)) :])
        (partial := file.with_suffix(f".{os.getpid()}")).write_bytes(
            _REPLIES.dump_json(latest, exclude_none=True)
        )
        partial.replace(file)
        for old in sorted(folder.iterdir(), key=lambda f: -f.stat().st_mtime)[_KEPT_FILES:]:
            old.unlink(missing_ok=True)
    return [known[sample.digest] for sample in samples]
