"""The images of a dataset that any of several versions gets wrong."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from plumeline.datasets.checks import SIZES
from plumeline.evaluation.results import Evaluation, ImageResult

from logic.reports import spreadsheet

MISSED, FALSE_ALARM, NO_VERDICT = "Missed smoke", "False alarm", "No verdict"
_NO_PLUME = "none"
SIZE_TITLES = {size: size.title() for size in SIZES} | {_NO_PLUME: "No plume"}


@dataclass(frozen=True)
class Outcome:
    """One version on one image."""

    image: ImageResult
    threshold: float

    @property
    def is_right(self) -> bool:
        return self.image.is_right(self.threshold)

    @property
    def words(self) -> str:
        if self.is_right:
            return "Found the smoke" if self.image.truth else "Rightly clear"
        if self.image.blind and self.image.score < self.threshold:
            return NO_VERDICT
        return MISSED if self.image.truth else FALSE_ALARM


@dataclass(frozen=True)
class Mistake:
    outcomes: list[Outcome]
    """In the order of the versions."""

    @property
    def image(self) -> ImageResult:
        """For what is the same in every outcome: its name, key and labels."""
        return self.outcomes[0].image

    @property
    def folder(self) -> str:
        return str(PurePosixPath(self.image.name).parent)

    @property
    def size(self) -> str:
        """That of its largest plume."""
        if not self.image.truth:
            return _NO_PLUME
        return next(name for name, (_, high) in SIZES.items() if self.image.size < high)

    @property
    def kinds(self) -> set[str]:
        """Among those of `kind_titles`."""
        first, *later = self.outcomes
        changes = {
            f"{'fixes' if outcome.is_right else 'breaks'} {place}"
            for place, outcome in enumerate(later, 1)
            if outcome.is_right != first.is_right
        }
        return changes | {outcome.words for outcome in self.outcomes if not outcome.is_right}

    @property
    def gravity(self) -> float:
        """How far on the wrong side of its threshold the worst version is."""
        return max(abs(one.image.score - one.threshold) for one in self.outcomes if not one.is_right)


def mistakes_in(evaluations: Sequence[Evaluation]) -> list[Mistake]:
    """The gravest first. The evaluations are of one dataset."""
    columns = [
        [Outcome(image, one.threshold) for image in sorted(one.images, key=lambda i: (i.key, i.name))]
        for one in evaluations
    ]
    rows = (list(row) for row in zip(*columns, strict=True))
    mistakes = [Mistake(row) for row in rows if not all(outcome.is_right for outcome in row)]
    return sorted(mistakes, key=lambda mistake: (-mistake.gravity, mistake.image.name))


def kind_titles(names: Sequence[str]) -> dict[str, str]:
    """By their words in a link. Each later version fixes or breaks what the first does."""
    titles = {words: words for words in (MISSED, FALSE_ALARM, NO_VERDICT)}
    for place, name in enumerate(names[1:], 1):
        titles |= {f"fixes {place}": f"{name} fixes", f"breaks {place}": f"{name} breaks"}
    return titles


def as_csv(mistakes: Sequence[Mistake], names: Sequence[str]) -> str:
    columns = [f"{name} {fact}" for name in names for fact in ("result", "score", "threshold")]
    rows = [
        [mistake.image.name, mistake.image.truth > 0, mistake.size]
        + [fact for one in mistake.outcomes for fact in (one.words, one.image.score, one.threshold)]
        for mistake in mistakes
    ]
    return spreadsheet([["image", "smoke", "plume size", *columns], *rows])
