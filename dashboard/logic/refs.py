"""Versions of any model: their names on a page and in a link."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from plumeline.models.catalog import MODELS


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


def read_refs(text: str, model: str, known: Collection[Ref]) -> tuple[list[Ref], list[str]]:
    """Those of a link's versions that exist, and the names of the rest. A bare number is `model`'s."""
    by_name = {str(ref): ref for ref in known}
    asked = dict.fromkeys(part if "/" in part else f"{model}/{part}" for part in text.split(",") if part)
    gone = [name[:60].partition("/") for name in asked if name not in by_name]
    return (
        [by_name[name] for name in asked if name in by_name],
        [f"{title_of(name)} version {number}" for name, _, number in gone],
    )
