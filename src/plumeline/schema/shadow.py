"""What nodes count while a version runs in the champion's shadow. Counts add up, over nodes and restarts."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Self

from pydantic import AwareDatetime, BaseModel, Field

from plumeline.schema.prediction import Reply

_BUCKETS_PER_DOUBLING = 8
_SHORTEST_SECONDS = 1e-4


@dataclass(frozen=True)
class Judgement:
    """All that is compared of one version's reply."""

    smoke: bool
    """At the version's own threshold, whatever the caller asked for, since scores do not compare."""
    seconds: float

    @classmethod
    def of(cls, reply: Reply) -> Self:
        return cls(reply.score >= reply.own_threshold, reply.time)


class Latencies(BaseModel):
    """A histogram whose buckets are 9% apart."""

    buckets: Counter[int] = Counter()

    def add(self, seconds: float) -> None:
        self.buckets[round(_BUCKETS_PER_DOUBLING * math.log2(max(seconds, _SHORTEST_SECONDS)))] += 1

    def __add__(self, other: "Latencies") -> "Latencies":
        return Latencies(buckets=self.buckets + other.buckets)

    def milliseconds(self, quantile: float) -> float | None:
        wanted, seen = quantile * self.buckets.total(), 0
        for bucket, count in sorted(self.buckets.items()):
            seen += count
            if seen >= wanted:
                return 1000 * 2 ** (bucket / _BUCKETS_PER_DOUBLING)
        return None


class Tally(BaseModel):
    both: int = Field(default=0, description="Pictures in which both versions found smoke")
    neither: int = 0
    champion_only: int = 0
    shadow_only: int = 0
    dropped: int = Field(default=0, description="Pictures that the shadow had no time or room for")
    champion_errors: int = 0
    shadow_errors: int = 0
    champion_latencies: Latencies = Latencies()
    shadow_latencies: Latencies = Latencies()
    """Both are of the same pictures: those on which the shadow was not paused."""

    @property
    def compared(self) -> int:
        return self.both + self.neither + self.champion_only + self.shadow_only

    def count(self, champion: Judgement, shadow: Judgement, is_timed: bool) -> None:
        self.both += champion.smoke and shadow.smoke
        self.neither += not champion.smoke and not shadow.smoke
        self.champion_only += champion.smoke and not shadow.smoke
        self.shadow_only += shadow.smoke and not champion.smoke
        if is_timed:
            self.champion_latencies.add(champion.seconds)
            self.shadow_latencies.add(shadow.seconds)

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(**{name: value + getattr(other, name) for name, value in self})


class NodeTally(BaseModel):
    """One node's, from one stretch of running one shadow beside one champion."""

    id: str
    node: str
    champion: int
    shadow: int
    since: AwareDatetime
    until: AwareDatetime
    running: bool = False
    failure: str | None = Field(default=None, description="Why it does not load")
    tally: Tally = Tally()
