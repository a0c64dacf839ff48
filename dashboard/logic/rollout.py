"""Whether a model's champion is live, in words."""

from plumeline.lifecycle.overview import Overview
from plumeline.schema.aliases import CHAMPION
from plumeline.schema.status import ModelStatus

from logic.findings import Finding
from logic.wording import without_commands


def _without_champion(overview: Overview, serving: str) -> Finding | None:
    last = overview.history[-1].to if overview.history else overview.live
    if last is None:
        return None
    exists = any(version.number == last for version in overview.versions)
    what = f"The alias was taken from version {last}." if exists else f"Version {last} was deleted."
    return Finding("problem", "There is no champion", f"{what} {serving}".strip())


def rollout_of(overview: Overview, status: ModelStatus | None) -> Finding | None:
    """None where there is nothing to tell. A problem is one that rolling back may mend."""
    champion = overview.aliases.get(CHAMPION)
    serving = f"Version {overview.live} goes on serving." if overview.live else ""
    if champion is None:
        return _without_champion(overview, serving)
    if overview.live == champion:
        return None
    if overview.failure:
        detail = f"{without_commands(overview.failure)} {serving}"
        return Finding("problem", "The champion is not live", detail.strip())
    if status and status.ready and not status.live:
        return Finding("note", f"Version {champion} is on call", "It is loaded when it is first asked for.")
    if status:
        noticed = status.aliases.get(CHAMPION) == champion
        stage = (
            "Step 2 of 2: the service is loading and checking it."
            if noticed
            else ("Step 1 of 2: it is the champion, and the service has yet to notice.")
        )
        return Finding("note", f"Version {champion} is going live", f"{stage} {serving}".strip())
    if any(move.to == champion and move.served for move in overview.history[-1:]):
        return None
    return Finding(
        "unsure", f"Version {champion} is the champion", "No service has reported that it is live."
    )
