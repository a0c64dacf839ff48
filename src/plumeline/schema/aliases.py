"""The names that point at a model's versions."""

from dataclasses import dataclass

from plumeline.core.errors import NotFound

CHAMPION = "champion"
CHALLENGER = "challenger"
SHADOW = "shadow"


@dataclass(frozen=True)
class ModelState:
    """A registered model at one moment."""

    name: str
    generation: int
    """When it was created; 0 if it was not. Deleting a model starts its version numbers again."""
    aliases: dict[str, int]
    revision: str = ""
    """Changes with each move that Plumeline makes, even one away and back between two looks."""
    on_demand: bool = False
    """An imported model that nobody has promoted: nodes load its champion only when it is asked for."""

    @property
    def champion(self) -> int | None:
        return self.aliases.get(CHAMPION)

    @property
    def shadow(self) -> int | None:
        return self.aliases.get(SHADOW)

    def number_of(self, ref: str) -> int:
        if ref.isascii() and ref.isdigit() and len(ref) < 10:
            return int(ref)
        if ref not in self.aliases:
            known = " or ".join(["a version number", *sorted(self.aliases)])
            raise NotFound(f"{self.name} has no version or alias {ref[:60]!r}. Use {known}.")
        return self.aliases[ref]
