"""A validation split for datasets that have none."""

import random
from collections import defaultdict
from collections.abc import Hashable, Sequence

from plumeline.datasets import similarity
from plumeline.datasets.sample import Dataset, Sample, Split

_SHARE = 0.2
_SEED = 0  # not the run's seed: versions must share their validation images to be compared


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
            wanted = taken < _SHARE * total and taken + len(group) <= total / 2
            (val if wanted else train).extend(group)
            taken += len(group) * wanted
    return train, val


def ensure_validation(dataset: Dataset) -> None:
    if dataset.splits["val"]:
        return
    samples = dataset.splits["train"]
    train, val = _hold_out(samples, similarity.groups([sample.look for sample in samples], similarity.NEAR))
    how = "keeping near-duplicates together"
    if not any(sample.has_smoke for sample in val):
        train, val = _hold_out(samples, [sample.digest for sample in samples])
        how = "but they look like the training images, so their scores will be too good"
    dataset.splits.update({"train": train, "val": val})
    dataset.notes.append(
        f"There is no validation split. {len(val)} images were held out with a fixed seed, {how}."
    )


def add_negatives(dataset: Dataset, negatives: dict[Split | None, list[Sample]]) -> None:
    """Keep the folder's own train and val parts; split it like a dataset if it has none."""
    train, val = [*negatives["train"], *negatives[None]], negatives["val"]
    if not val and dataset.splits["val"]:
        train, val = _hold_out(train, similarity.groups([sample.look for sample in train], similarity.NEAR))
    dataset.splits["train"] += train
    dataset.splits["val"] += val
    dataset.splits["test"] += negatives["test"]
