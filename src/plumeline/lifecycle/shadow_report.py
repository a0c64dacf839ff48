"""How a shadow has done beside the champion: the nodes' tallies summed, and the cameras' alarms."""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from datetime import UTC, datetime, timedelta
from statistics import median
from typing import Self

from pydantic import BaseModel, Field

from plumeline.core.settings import Settings
from plumeline.core.words import counted
from plumeline.registry.tallies import read_tallies
from plumeline.registry.versions import Registry
from plumeline.schema.cameras import AlarmRecord, Review
from plumeline.schema.shadow import Latencies, NodeTally, Tally

_SILENT = timedelta(minutes=1)
"""A node writes every few seconds, so after this it has died."""
_REVIEWS: dict[Review, str] = {"smoke": "real", "false": "false", "unreviewed": "to review"}


def _share(share: float | None) -> str:
    """Never 0% or 100% unless it is."""
    if share is None:
        return ""
    return f"{min(max(share, 0.001), 0.999) if 0 < share < 1 else share:.1%}"


def _milliseconds(value: float | None) -> str:
    return "" if value is None else f"{value:.0f} ms"


class Side(BaseModel):
    """The champion's figures, or the shadow's."""

    version: int
    smoke_rate: float | None
    smoke_alone: int = Field(description="Pictures in which only this version found smoke")
    errors: int
    median_ms: float | None
    p95_ms: float | None
    alarms_alone: dict[Review, int] = {}

    @classmethod
    def of(cls, version: int, tally: Tally, alone: int, errors: int, latencies: Latencies) -> Self:
        return cls(
            version=version,
            smoke_rate=(tally.both + alone) / tally.compared if tally.compared else None,
            smoke_alone=alone,
            errors=errors,
            median_ms=latencies.milliseconds(0.5),
            p95_ms=latencies.milliseconds(0.95),
        )

    def alarms_in_words(self) -> str:
        kinds = [f"{n:,} {word}" for kind, word in _REVIEWS.items() if (n := self.alarms_alone.get(kind))]
        return f"{sum(self.alarms_alone.values()):,} ({', '.join(kinds)})" if kinds else "0"


class ShadowReport(BaseModel):
    model: str
    champion: Side
    shadow: Side
    since: datetime
    nodes: int = Field(description="How many run it now")
    failures: list[str] = Field(description="Why others do not")
    compared: int
    dropped: int
    agreement: float | None
    alarms_together: int = Field(default=0, description="The champion's alarms that the shadow raised too")
    lead_seconds: float | None = Field(default=None, description="How much sooner it did, in the median")
    alarms_problem: str | None = Field(default=None, description="Why the alarms are not known")

    @classmethod
    def of(cls, model: str, tallies: Sequence[NodeTally]) -> Self:
        """Beside the champion of the last of them. Figures beside another one would not add up."""
        last = tallies[-1]
        own = [one for one in tallies if one.champion == last.champion]
        alive = [one for one in own if datetime.now(UTC) - one.until < _SILENT]
        tally = sum((one.tally for one in own), Tally())
        champion = tally.champion_only, tally.champion_errors, tally.champion_latencies
        shadow = tally.shadow_only, tally.shadow_errors, tally.shadow_latencies
        return cls(
            model=model,
            champion=Side.of(last.champion, tally, *champion),
            shadow=Side.of(last.shadow, tally, *shadow),
            since=min(one.since for one in own),
            nodes=sum(one.running for one in alive),
            failures=sorted({one.failure for one in alive if one.failure}),
            compared=tally.compared,
            dropped=tally.dropped,
            agreement=(tally.both + tally.neither) / tally.compared if tally.compared else None,
        )

    def add_alarms(self, alarms: Sequence[AlarmRecord]) -> None:
        """Of the champion's, they are only those that the shadow watched from their onset."""
        for side, is_shadow in ((self.champion, False), (self.shadow, True)):
            alone = [alarm for alarm in alarms if alarm.shadow == is_shadow and not alarm.twin]
            side.alarms_alone = dict(Counter[Review](alarm.verdict or "unreviewed" for alarm in alone))
        confirmed = {alarm.id: alarm.confirmed for alarm in alarms}
        paired = [alarm for alarm in alarms if alarm.twin]
        self.alarms_together = len({alarm.twin if alarm.shadow else alarm.id for alarm in paired})
        timed = [alarm for alarm in paired if not alarm.shadow]
        leads = [one.confirmed - confirmed[one.twin] for one in timed if one.twin in confirmed]
        self.lead_seconds = median(lead.total_seconds() for lead in leads) if leads else None

    @property
    def has_alarms(self) -> bool:
        return bool(self.alarms_together or self.champion.alarms_alone or self.shadow.alarms_alone)

    def rows(self) -> list[dict[str, str]]:
        return [
            {
                "Version": f"{side.version}, the {role}",
                "Finds smoke in": _share(side.smoke_rate),
                "Finds it alone in": counted(side.smoke_alone, "picture"),
                "Errors": f"{side.errors:,}",
                "Median time": _milliseconds(side.median_ms),
                "95% within": _milliseconds(side.p95_ms),
            }
            | ({"Alarms raised alone": side.alarms_in_words()} if self.has_alarms else {})
            for role, side in (("champion", self.champion), ("shadow", self.shadow))
        ]

    def _agreement(self) -> str:
        since = f"since {self.since:%Y-%m-%d %H:%M} UTC"
        dropped = f"The shadow had no time or room for {counted(self.dropped, 'picture')}."
        if not self.compared:
            return f"No picture has been compared {since}. {dropped if self.dropped else ''}".strip()
        agreed = f"They agree on {_share(self.agreement)} of {counted(self.compared, 'picture')} {since}."
        return f"{agreed} {dropped if self.dropped else 'None was dropped.'}"

    def _alarms(self) -> str:
        if self.alarms_problem:
            return f"The cameras' alarms are not known. {self.alarms_problem}"
        together = f"On the cameras, both raised {counted(self.alarms_together, 'alarm')}"
        if not (lead := round(self.lead_seconds or 0)):
            return f"{together}."
        return f"{together}, the shadow a median of {abs(lead):,} s {'sooner' if lead > 0 else 'later'}."

    def remarks(self) -> list[str]:
        """What goes beside the rows."""
        return [self._agreement(), *([self._alarms()] if self.has_alarms or self.alarms_problem else [])]

    def notes(self) -> list[str]:
        """All of it in sentences, for the gate's report."""
        ours, theirs = self.shadow, self.champion
        figures = [f"It ran as the shadow of version {theirs.version}.", self._agreement()]
        if self.compared:
            figures.append(
                f"It found smoke in {_share(ours.smoke_rate)}, against {_share(theirs.smoke_rate)}."
            )
        if ours.median_ms:
            figures.append(
                f"It took {_milliseconds(ours.median_ms)}, against {_milliseconds(theirs.median_ms)}."
            )
        figures.append(f"It had {counted(ours.errors, 'error')}, against {theirs.errors:,}.")
        alarms = self.remarks()[1:]
        if self.has_alarms:
            alarms.append(
                f"The shadow alone raised {ours.alarms_in_words()}, "
                f"and the champion alone {theirs.alarms_in_words()}."
            )
        return [" ".join(sentences) for sentences in (figures, alarms) if sentences]


def shadow_report(settings: Settings, registry: Registry, model: str, version: int) -> ShadowReport | None:
    """None if no node has had that version as its shadow."""
    if not (tallies := read_tallies(registry, model, version)):
        return None
    # SQLAlchemy takes half a second to import, and most promotions have no shadow.
    from plumeline.cameras.store.alarms import Alarms
    from plumeline.cameras.store.database import Database, StoreUnavailable

    report = ShadowReport.of(model, tallies)
    try:
        with closing(Database(settings)) as database:
            report.add_alarms(Alarms(database).side_by_side(model, report.champion.version, version))
    except StoreUnavailable as error:
        report.alarms_problem = str(error)
    return report
