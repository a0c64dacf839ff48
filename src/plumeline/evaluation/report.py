"""The files that an evaluation leaves in its run."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from plumeline.core.geometry import Pixels
from plumeline.datasets.preview import labelled
from plumeline.datasets.sample import Sample
from plumeline.evaluation.gallery import LABELLED, PREDICTIONS, REPLIES
from plumeline.evaluation.results import Evaluation
from plumeline.evaluation.scores import Scores
from plumeline.media import images, overlay
from plumeline.schema.prediction import Reply
from plumeline.schema.spec import RESULTS

_PICTURE_SIDE = 480
_ON_A_SHEET = 24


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
    alarms.plot(found / max(1, int(ranked.sum())), found / np.arange(1, len(ranked) + 1), color="#0072B2")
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
    """In the pictures, labels are blue and predictions are orange."""
    (folder / LABELLED).mkdir(parents=True, exist_ok=True)
    (folder / RESULTS).write_text(evaluation.model_dump_json())
    scores = Scores(evaluation.task, evaluation.images, evaluation.threshold)
    _plot_curves(scores, folder / "pr_curves.png")
    _plot_confusion(scores, folder / "confusion_matrix.png")
    served = [reply.at(evaluation.threshold) for reply in replies]
    marked = {sample.key: reply for sample, reply in zip(samples, served, strict=True) if reply.predictions}
    (folder / PREDICTIONS).write_bytes(REPLIES.dump_json(marked, exclude_none=True))
    wrong = [n for n, image in enumerate(evaluation.images) if not image.is_right(evaluation.threshold)]
    wrong.sort(key=lambda n: -abs(scores.score[n] - evaluation.threshold))
    for name, smoky in (("worst_misses", True), ("worst_false_alarms", False)):
        worst: list[Pixels] = []
        for n in (n for n in wrong if scores.smoky[n] == smoky):
            picture = labelled(samples[n], _PICTURE_SIDE)
            (folder / LABELLED / f"{samples[n].key}.jpg").write_bytes(images.encode(picture, ".jpg"))
            if len(worst) < _ON_A_SHEET:
                worst.append(overlay.annotate(picture, served[n]))
        if worst:
            (folder / f"{name}.jpg").write_bytes(images.encode(overlay.contact_sheet(worst), ".jpg"))
