"""The two models, and the names that point at their versions."""

from dataclasses import dataclass
from typing import Literal

from plumeline.core.errors import NotFound

Task = Literal["boxes", "masks"]

TASKS: dict[str, Task] = {"dcnfyolo": "boxes", "bepanet": "masks"}
TITLES = {"dcnfyolo": "DCNFYOLO", "bepanet": "BEPA-Net"}
CHAMPION = "champion"
CHALLENGER = "challenger"


def task_of(model: str) -> Task:
    if model not in TASKS:
        raise NotFound(f"There is no model {model[:60]!r}. Use {' or '.join(TASKS)}.")
    return TASKS[model]


@dataclass(frozen=True)
class ModelState:
    """A registered model at one moment."""

    name: str
    generation: int
    """When it was created; 0 if it was not. Deleting a model starts its version numbers again."""
    aliases: dict[str, int]
    revision: str = ""
    """Changes with each move that Plumeline makes, even one away and back between two looks."""

    @property
    def champion(self) -> int | None:
        return self.aliases.get(CHAMPION)

    def number_of(self, ref: str) -> int:
        if ref.isascii() and ref.isdigit() and len(ref) < 10:
            return int(ref)
        if ref not in self.aliases:
            known = " or ".join(["a version number", *sorted(self.aliases)])
            raise NotFound(f"{self.name} has no version or alias {ref[:60]!r}. Use {known}.")
        return self.aliases[ref]
