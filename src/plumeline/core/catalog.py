"""The two models, and the names that point at their versions."""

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
