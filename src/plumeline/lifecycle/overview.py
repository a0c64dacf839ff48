"""A model at a glance: its versions, its history and what is live."""

from typing import Self

from pydantic import BaseModel

from plumeline.client import Client
from plumeline.core.errors import PlumelineError
from plumeline.models.catalog import task_of
from plumeline.registry.history import History
from plumeline.registry.pins import FootagePin, Pin, Pins
from plumeline.registry.versions import Registry, Version
from plumeline.schema.aliases import CHAMPION
from plumeline.schema.footage import FootageRecord
from plumeline.schema.history import Move
from plumeline.schema.metric_names import MAIN_METRIC, TITLES
from plumeline.schema.spec import DatasetRecord
from plumeline.schema.status import ModelStatus, NodeStatus


class Overview(BaseModel):
    name: str
    aliases: dict[str, int]
    live: int | None
    """On the node that was asked; None if it did not answer."""
    failure: str | None
    """Why the champion is not live."""
    versions: list[Version]
    history: list[Move]
    pinned: list[DatasetRecord]
    pinned_footage: list[FootageRecord] = []
    unreadable_events: int

    def on_node(self, status: ModelStatus | None) -> Self:
        """With a node's word on what is live. Its failure may still be that of an earlier champion."""
        if not status:
            return self
        failure = status.failure
        reason = failure.reason if failure and failure.version == self.aliases.get(CHAMPION) else None
        return self.model_copy(update={"live": status.live, "failure": reason})

    def _yardsticks(self) -> list[DatasetRecord]:
        """The champion's validation data and the pinned sets."""
        specs = [version.spec for version in self.versions if CHAMPION in version.aliases]
        own = [spec.validated_on for spec in specs if spec and spec.validated_on]
        return list({dataset.fingerprint: dataset for dataset in [*own, *self.pinned]}.values())

    def version_rows(self) -> list[dict[str, str]]:
        """Each column of scores comes from one dataset, because those from different ones do not compare."""
        main, yardsticks, rows = MAIN_METRIC[task_of(self.name)], self._yardsticks(), []
        for version in self.versions:
            spec, scores = version.spec, dict[str, float | None](version.scores)
            if spec and spec.validated_on:
                scores.setdefault(spec.validated_on.fingerprint, spec.preferred.metrics.get(main))
            row = {
                "Version": str(version.number),
                "Aliases": ", ".join(version.aliases),
                "Live": "live" if version.number == self.live else "",
            }
            for dataset in yardsticks:
                score = scores.get(dataset.fingerprint)
                row[f"{TITLES[main]} on {dataset.label}"] = "" if score is None else f"{score:.3f}"
            row["Validated on"] = spec.validated_on.label if spec and spec.validated_on else ""
            row["Input"] = f"{spec.image_size} px" if spec else ""
            row["Created"] = f"{version.created:%Y-%m-%d %H:%M} UTC"
            rows.append(row)
        return rows

    def remarks(self) -> list[str]:
        pictures = [f"{dataset.name} ({dataset.images} images)" for dataset in self.pinned]
        pinned = ", ".join([*pictures, *(f"{one.name} ({one.contents})" for one in self.pinned_footage)])
        lines = [
            "Scores compare only within a column. A blank means that the version was not evaluated there.",
            f"Pinned for the gate: {pinned}."
            if pinned
            else "Nothing is pinned for the gate. See plumeline data pin.",
        ]
        if self.unreadable_events:
            lines.append(f"{self.unreadable_events} history events cannot be read by this release.")
        return lines

    def history_rows(self) -> list[dict[str, str]]:
        """Newest first."""
        return [
            {
                "When (UTC)": f"{move.at:%Y-%m-%d %H:%M:%S}",
                "Move": f"{move.kind}, forced" if move.forced else move.kind,
                "From": str(move.previous or ""),
                "To": str(move.to),
                "By": move.by or "outside Plumeline",
                "Outcome": "served" if move.served else "failed" if move.failure else "",
                "Reason": move.reason,
            }
            for move in reversed(self.history)
        ]


def node_status(client: Client) -> tuple[NodeStatus, None] | tuple[None, str]:
    """The status, or else why it is unknown."""
    try:
        return client.status(), None
    except PlumelineError as error:
        return None, f"What is live is unknown. {error}"


def overview_of(registry: Registry, model: str, node: NodeStatus | None) -> Overview:
    state = registry.state(model)
    history = History(registry, state)
    moves = history.current()
    unserved = moves and not moves[-1].served and moves[-1].to == state.champion
    pins = Pins(registry, model).all()
    overview = Overview(
        name=model,
        aliases=state.aliases,
        live=None,
        failure=moves[-1].failure if unserved else None,
        versions=registry.versions(model),
        history=moves,
        pinned=[pin.dataset for pin in pins if isinstance(pin, Pin)],
        pinned_footage=[pin.footage for pin in pins if isinstance(pin, FootagePin)],
        unreadable_events=history.unreadable,
    )
    return overview.on_node(next((one for one in node.models if one.name == model), None) if node else None)
