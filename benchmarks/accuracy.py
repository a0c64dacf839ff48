"""The model card's figures, through the HTTP API at its defaults. It needs `plumeline up`.

    python -m benchmarks.accuracy MODEL REF --data PATH --negatives DIR

The part of a file's name before its first underscore names its source.
"""

import argparse
import random
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from benchmarks.visibility import faded
from plumeline import Client
from plumeline.core.errors import CannotSee
from plumeline.core.geometry import Pixels
from plumeline.datasets.checks import relative_sizes
from plumeline.datasets.loading import Source
from plumeline.datasets.sample import Sample
from plumeline.evaluation import scoring
from plumeline.evaluation.scores import Scores
from plumeline.lifecycle.evaluate import TestSet
from plumeline.media import images
from plumeline.models.catalog import task_of
from plumeline.schema.metric_names import MAIN_METRIC
from plumeline.schema.prediction import Reply

FULL_HD, FOUR_K = (1920, 1080), (3840, 2160)
CONDITIONS = {
    "in grey": lambda pixels: cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY),
    "at 0.3 of the light": faded(0.3, 0),
    "through haze, at half the contrast": faded(0.5, 180),
}


def pixels_of(sample: Sample) -> Pixels:
    return images.decode(sample.path.read_bytes()).pixels


def enlarged(sample: Sample, size: tuple[int, int]) -> Pixels:
    return cv2.resize(pixels_of(sample), size, interpolation=cv2.INTER_CUBIC)


def some(samples: Sequence[Sample], count: int) -> list[Sample]:
    return random.Random(0).sample(list(samples), min(count, len(samples)))


class Card:
    def __init__(self, model: str, ref: str, samples: Sequence[Sample]) -> None:
        self.client, self.model, self.ref, self.samples = Client(), model, ref, samples
        self.smoky = [sample for sample in samples if sample.has_smoke]
        self.clear = [sample for sample in samples if not sample.has_smoke]

    def finds(self, pixels: Pixels, **options: object) -> bool:
        try:
            return self.client.predict(self.model, images.encode(pixels, ".jpg"), self.ref, **options).smoke
        except CannotSee:
            return False

    def reply(self, sample: Sample) -> Reply:
        """A confidence of 0 gets every prediction, which AP needs."""
        return self.client.predict(self.model, sample.path, self.ref, confidence=0)

    def by_source(self) -> None:
        task, replies = task_of(self.model), list(map(self.reply, self.samples))
        threshold = replies[0].own_threshold
        sources = defaultdict(list)
        for image in scoring.score(task, self.samples, replies, threshold)[0]:
            sources["all"].append(image)
            sources[Path(image.name).name.partition("_")[0]].append(image)
        for source, results in sorted(sources.items()):
            scores = Scores(task, results, threshold)
            flagged, main = scores.score >= threshold, scores.metrics()[MAIN_METRIC[task]]
            print(
                f"{source}: {MAIN_METRIC[task]} {main or 0:.3f}, "
                f"found {flagged[scores.smoky].sum()} of {scores.smoky.sum()}, "
                f"flagged {flagged[~scores.smoky].sum()} of {(~scores.smoky).sum()}"
            )

    def conditions(self) -> None:
        pictures = list(map(pixels_of, some(self.smoky, 150)))
        print(f"Of {len(pictures)} smoke images, found as they are: {sum(map(self.finds, pictures))}")
        for name, change in CONDITIONS.items():
            print(f"  {name}: {sum(self.finds(change(pixels)) for pixels in pictures)}")

    def large_frames(self) -> None:
        """Pictures of small plumes are pasted, at their own size, into backgrounds that are not flagged."""
        backgrounds = some(self.clear, 50)
        flagged = sum(self.finds(pixels_of(sample)) for sample in backgrounds)
        print(f"Of {len(backgrounds)} smoke-free images, flagged: {flagged}")
        print(f"  enlarged to 1080p: {sum(self.finds(enlarged(s, FULL_HD)) for s in backgrounds)}")
        quiet = [sample for sample in backgrounds if not self.finds(enlarged(sample, FOUR_K))]
        print(f"  enlarged to 4K: {len(backgrounds) - len(quiet)}")
        plumes = some([sample for sample in self.smoky if relative_sizes(sample).max() < 0.15], 50)
        rng, counts = np.random.default_rng(0), np.zeros(3, int)
        for number, sample in enumerate(plumes):
            frame, pixels = enlarged(quiet[number % len(quiet)], FOUR_K), pixels_of(sample)
            left, top = rng.integers(np.subtract(FOUR_K, sample.size))
            frame[top : top + sample.size[1], left : left + sample.size[0]] = pixels
            counts += self.finds(pixels), self.finds(frame), self.finds(frame, tile=False)
        print(
            "Of {} small plumes, found alone: {}; in a 4K frame: {}; in one pass: {}".format(
                len(plumes), *counts
            )
        )


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.accuracy")
    parser.add_argument("model")
    parser.add_argument("ref")
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--negatives", type=Path)
    arguments = parser.parse_args()
    tests = TestSet.read(arguments.model, Source(arguments.data, arguments.negatives), "val")
    card = Card(arguments.model, arguments.ref, tests.samples)
    card.by_source()
    card.conditions()
    card.large_frames()


if __name__ == "__main__":
    main()
