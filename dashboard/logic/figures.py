"""Several versions' evaluations on one dataset, each later version set against the first."""

from collections.abc import Mapping, Sequence

from plumeline.evaluation.comparison import Difference, compare, overlap_warnings
from plumeline.evaluation.results import Evaluation
from plumeline.evaluation.scores import Scores
from plumeline.schema.metric_names import TITLES, written

from logic.mistakes import mistakes_in

Point = tuple[float, float]


def _change(difference: Difference | None) -> str:
    if not difference or difference.difference is None:
        return ""
    interval = "\n({:+.3f} to {:+.3f})".format(*difference.interval) if difference.interval else ""
    return f"{written(difference.difference, signed=True)}{interval}"


def _curve(evaluation: Evaluation) -> list[Point]:
    envelope = Scores(evaluation.task, evaluation.images, evaluation.threshold).envelope()
    return [(step / 100, precision) for step, precision in enumerate(envelope) if precision]


class Figures:
    def __init__(self, evaluations: Mapping[str, Evaluation]) -> None:
        """By the versions' names."""
        self._evaluations = evaluations
        first, *later = evaluations.values()
        self._comparisons = [compare("", (0, place), first, one) for place, one in enumerate(later, 1)]
        self.smoke_images = sum(image.truth > 0 for image in first.images)
        self.smoke_free_images = len(first.images) - self.smoke_images
        self.curves = {name: _curve(evaluation) for name, evaluation in evaluations.items()}
        self.mistakes = mistakes_in([first, *later])

    def rows(self) -> dict[str, Sequence[tuple[str, str]]]:
        """For each metric's title, each version's value and its difference from the first's."""
        evaluations = self._evaluations.values()
        rows: dict[str, Sequence[tuple[str, str]]] = {}
        for metric in (name for name in TITLES if any(name in one.metrics for one in evaluations)):
            changes = ["", *(_change(one.differences.get(metric)) for one in self._comparisons)]
            values = [written(one.metrics.get(metric)) for one in evaluations]
            rows[TITLES[metric]] = list(zip(values, changes, strict=True))
        return rows | {"Threshold": [(written(one.threshold), "") for one in evaluations]}

    def legend(self) -> str:
        """How to read the rows."""
        first, *later = self._evaluations
        sentences = []
        if later:
            sentences.append(
                f"Under a figure is its difference from {first}'s, and for the main ones a 95% interval. "
                "An interval that includes zero means that the difference may be chance."
            )
        if any(value == written(None) for row in self.rows().values() for value, _ in row):
            sentences.append(
                "A figure is unmeasured if the evaluation had too few cases for it, or did not record it."
            )
        return " ".join(sentences)

    def at_threshold(self) -> dict[str, list[Point]]:
        """Recall and precision, where both were measured."""
        points = {
            name: (one.metrics.get("recall"), one.metrics.get("precision"))
            for name, one in self._evaluations.items()
        }
        return {name: [(x, y)] for name, (x, y) in points.items() if x is not None and y is not None}

    def warnings(self) -> list[str]:
        """Versions of different models may share a number, so each is called by its name."""
        overlaps = [
            line.replace("Version 0", name, 1)
            for name, one in self._evaluations.items()
            for line in overlap_warnings(0, one.seen, one.same_view, len(one.images))
        ]
        of_the_dataset = [one.model_copy(update={"trained_on": {}}) for one in self._comparisons[:1]]
        return overlaps + [line for one in of_the_dataset for line in one.warnings()]
