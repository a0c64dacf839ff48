"""The champion and a candidate on one dataset, and which of its images may count."""

from dataclasses import dataclass
from typing import Literal

from plumeline.evaluation.comparison import Pair, paired
from plumeline.evaluation.results import Evaluation
from plumeline.schema.spec import DatasetRecord

MIN_IMAGES = 20
"""Of a kind, with smoke or without, for the gate to rely on the figures for that kind."""

Role = Literal["given", "pinned", "recorded"]


@dataclass(frozen=True)
class Evidence:
    role: Role
    dataset: DatasetRecord
    champion: Evaluation
    candidate: Evaluation
    chose_candidate: int = 0
    """How many of its images were among those that chose the candidate's checkpoint and threshold."""
    odds: tuple[float, float] = (1, 1)
    """Each version's factor on its network's odds."""

    @property
    def title(self) -> str:
        return f"the pinned set {self.dataset.label}" if self.role == "pinned" else self.dataset.label

    def unseen(self) -> list[Pair]:
        """Images that neither was trained on. One that only the champion may have seen can only favour it."""
        return [
            (ours, theirs)
            for ours, theirs in paired(self.champion, self.candidate)
            if not theirs.seen and (not ours.seen or ours.same_view)
        ]


def is_generated(pair: Pair) -> bool | None:
    """None where both evaluations come from a release that did not record it."""
    return pair[0].generated if pair[1].generated is None else pair[1].generated


def kinds(pairs: list[Pair]) -> tuple[int, int]:
    """How many have smoke, and how many do not."""
    smoky = sum(image.truth > 0 for image, _ in pairs)
    return smoky, len(pairs) - smoky
