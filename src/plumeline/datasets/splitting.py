"""A validation split for datasets that have none."""

import random
from collections import defaultdict
from collections.abc import Hashable, Sequence

from plumeline.datasets import similarity
from plumeline.datasets.sample import Dataset, Sample

_SHARE = 0.2
_SEED = 0  # not the run's seed: versions must share their validation images to be compared
_TOO_FEW = "Too few different images can be used to hold any out"


def _hold_out(samples: Sequence[Sample], labels: Sequence[Hashable]) -> tuple[list[Sample], list[Sample]]:
    """Whole groups, about a fifth of those with smoke and a fifth of those without."""
    grouped = defaultdict(list)
    for sample, label in zip(samples, labels, strict=True):
        grouped[label].append(sample)
    train: list[Sample] = []
    val: list[Sample] = []
    for smoky in (True, False):
        kind = [group for group in grouped.values() if any(s.has_smoke for s in group) == smoky]
        kind.sort(key=lambda group: min(sample.digest for sample in group))
        random.Random(_SEED).shuffle(kind)
        total, taken = sum(map(len, kind)), 0
        for group in kind:
            if taken < _SHARE * total and taken + len(group) <= total / 2:
                val += group
                taken += len(group)
            else:
                train += group
    return train, val


def _by_scene(samples: Sequence[Sample]) -> tuple[list[Sample], list[Sample]]:
    return _hold_out(samples, similarity.groups([sample.phash for sample in samples], similarity.NEAR))


def _ensure_validation(dataset: Dataset) -> None:
    if dataset.splits["val"]:
        return
    samples = dataset.splits["train"]
    (train, val), how = _by_scene(samples), "keeping near-duplicates together"
    if not any(sample.has_smoke for sample in val):
        train, val = _hold_out(samples, [sample.digest for sample in samples])
        how = "but they look like the training images, so their scores will be too good"
    dataset.splits.update({"train": train, "val": val})
    outcome = f"{len(val)} images were held out with a fixed seed, {how}"
    dataset.notes.append(f"There is no validation split. {outcome if val else _TOO_FEW}.")


def split_for_training(dataset: Dataset) -> None:
    """Make a validation split if there is none, and share out the extra negatives in the same way."""
    _ensure_validation(dataset)
    extra, dataset.negatives = dataset.negatives, {}
    if extra and not extra["val"]:
        extra["train"], extra["val"] = _by_scene(extra["train"])
    for split, samples in extra.items():
        dataset.splits[split] += samples


def samples_for_test(dataset: Dataset) -> list[Sample]:
    """With the extra negatives' most held-out part, which is all of them if their folder has no splits."""
    extra = dataset.negatives
    return dataset.splits["test"] + (extra.get("test") or extra.get("val") or extra.get("train", []))
