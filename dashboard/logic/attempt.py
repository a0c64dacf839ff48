"""What became of a visitor's promotion or rollback, in words."""

from dataclasses import dataclass

from plumeline.lifecycle.overview import Overview
from plumeline.schema.aliases import CHAMPION

from logic.findings import Finding
from logic.refs import Ref


@dataclass(frozen=True)
class Attempt:
    ref: Ref
    sequence: int
    """The number that the move was to have in the history."""
    by: str
    reason: str
    failure: str = ""

    def took_effect(self, overview: Overview) -> bool:
        """It may have even if MLflow's reply was lost. Someone else's move to the same version is not it."""
        own = self.sequence, self.ref.number, self.by, self.reason
        return not self.failure or any(
            (move.sequence, move.to, move.by, move.reason) == own for move in overview.history
        )


def outcome_of(attempt: Attempt, overview: Overview | None) -> Finding | None:
    """For as long as it is true. There is no overview while MLflow is down."""
    number, answer = attempt.ref.number, f"The answer when you tried: {attempt.failure}"
    if not overview:
        headline = f"Your move to version {number} was not confirmed"
        return Finding("problem", headline, answer) if attempt.failure else None
    is_champion = overview.aliases.get(CHAMPION) == number
    if attempt.took_effect(overview):
        is_live = is_champion and overview.live == number
        return Finding("clear", "", f"Version {number} is live.") if is_live else None
    if is_champion:
        return Finding("unsure", f"Version {number} is the champion, but not by your move", answer)
    return Finding("problem", f"Version {number} is not the champion", answer)
