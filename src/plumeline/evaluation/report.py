"""The files that an evaluation leaves in its run."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from plumeline.datasets.preview import labelled
from plumeline.datasets.sample import Sample
from plumeline.evaluation.results import Evaluation
from plumeline.evaluation.scores import Scores
from plumeline.media import images, overlay
from plumeline.schema.prediction import Reply
from plumeline.schema.spec import RESULTS

_KEPT_MISTAKES = 60
"""Of each kind. Comparisons draw their galleries from these."""


def _plot_curves(scores: Scores, file: Path) -> None:
    figure = Figure((9, 4), layout="constrained")
    objects, alarms = figure.subplots(1, 2)
    precision, recall = scores.curve()
    objects.plot(recall, precision, color="#0072B2")
    objects.set(
        xlabel="Recall", ylabel="Precision", title="Boxes at IoU 0.5" if scores.task == "boxes" else "Pixels"
    )
    ranked = scores.smoky[np.argsort(-scores.score)]
    found = np.cumsum(ranked)
    alarms.plot(found / max(1, ranked.sum()), found / np.arange(1, len(ranked) + 1), color="#0072B2")
    alarms.set(xlabel="Recall", ylabel="Precision", title="Whole images")
    for axes in (objects, alarms):
        axes.set(xlim=(0, 1), ylim=(0, 1.02))
        axes.grid(alpha=0.3)
    figure.savefig(file)


def _plot_confusion(scores: Scores, file: Path) -> None:
    flagged = scores.score >= scores.threshold
    counts = np.array([[(a & b).sum() for b in (flagged, ~flagged)] for a in (scores.smoky, ~scores.smoky)])
    figure = Figure((4.6, 4), layout="constrained")
    axes = figure.subplots()
    axes.imshow(counts, cmap="Blues", vmin=0, vmax=2 * counts.max())
    for (row, column), count in np.ndenumerate(counts):
        axes.text(column, row, str(count), ha="center", va="center", size=16)
    axes.set_xticks([0, 1], ["Flagged", "Not flagged"])
    axes.set_yticks([0, 1], ["Smoke", "No smoke"])
    axes.set_title(f"Images at threshold {scores.threshold:.3g}")
    figure.savefig(file)


def write_report(
    folder: Path, evaluation: Evaluation, samples: Sequence[Sample], replies: Sequence[Reply]
) -> None:
    """In the galleries, labels are blue and predictions are orange."""
    (folder / "mistakes").mkdir(parents=True, exist_ok=True)
    (folder / RESULTS).write_text(evaluation.model_dump_json())
    scores = Scores(evaluation.task, evaluation.images, evaluation.threshold)
    _plot_curves(scores, folder / "pr_curves.png")
    _plot_confusion(scores, folder / "confusion_matrix.png")
    wrong = [n for n, image in enumerate(evaluation.images) if not image.is_right(evaluation.threshold)]
    wrong.sort(key=lambda n: -abs(scores.score[n] - evaluation.threshold))
    for name, smoky in (("worst_misses", True), ("worst_false_alarms", False)):
        pictures = []
        for n in [n for n in wrong if scores.smoky[n] == smoky][:_KEPT_MISTAKES]:
            pictures.append(overlay.annotate(labelled(samples[n]), replies[n].at(evaluation.threshold)))
            (folder / "mistakes" / f"{samples[n].key}.jpg").write_bytes(images.encode(pictures[-1], ".jpg"))
        if pictures:
            (folder / f"{name}.jpg").write_bytes(images.encode(overlay.contact_sheet(pictures[:24]), ".jpg"))
