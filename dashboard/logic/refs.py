"""Versions of any model: their names on a page and in a link."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from plumeline.models.catalog import MODELS

from logic.wording import listed

MOST_VERSIONS = 4


def title_of(model: str) -> str:
    """An imported model has only its name."""
    return MODELS[model].title if model in MODELS else model


class Ref(NamedTuple):
    model: str
    number: int | None = None
    """None for whichever version is live."""

    def __str__(self) -> str:
        return f"{self.model}/{self.number}"

    @property
    def title(self) -> str:
        return f"{title_of(self.model)} version {self.number}" if self.number else title_of(self.model)


def names_of(refs: Sequence[Ref]) -> dict[Ref, str]:
    """Versions of one model need not repeat its name."""
    alike = len({ref.model for ref in refs}) == 1
    return {ref: f"Version {ref.number}" if alike and ref.number else ref.title for ref in refs}


def read_refs(
    text: str, model: str, known: Collection[Ref], of_other_tasks: Collection[str]
) -> tuple[list[Ref], str]:
    """A link's versions that can be compared, and why the rest cannot. A bare number is `model`'s."""
    by_name = {str(ref): ref for ref in known}
    asked = dict.fromkeys(part if "/" in part else f"{model}/{part}" for part in text.split(",") if part)
    refs = [by_name[name] for name in asked if name in by_name]
    rest = [name[:60].partition("/") for name in asked if name not in by_name]

    def titles(unlike: bool) -> list[str]:
        return [
            f"{title_of(name)} version {number}"
            for name, _, number in rest
            if (name in of_other_tasks) == unlike
        ]

    left_out = {
        "This link names what the registry does not have": titles(unlike=False),
        f"Left out for having a different task from {title_of(model)}": titles(unlike=True),
        f"Left out because only {MOST_VERSIONS} versions fit": [ref.title for ref in refs[MOST_VERSIONS:]],
    }
    sentences = (f"{why}: {listed(names)}." for why, names in left_out.items() if names)
    return refs[:MOST_VERSIONS], " ".join(sentences)
