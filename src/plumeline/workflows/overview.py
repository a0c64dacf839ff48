"""A model at a glance: its versions, its history and what is live."""

from pydantic import BaseModel

from plumeline.client import Client
from plumeline.core.catalog import task_of
from plumeline.core.errors import PlumelineError
from plumeline.core.history import Move
from plumeline.core.metric_names import MAIN_METRIC, TITLES
from plumeline.core.status import NodeStatus
from plumeline.registry.history import History
from plumeline.registry.versions import Registry, Version


class Overview(BaseModel):
    name: str
    aliases: dict[str, int]
    live: int | None
    """On the node that was asked; None if it did not answer."""
    failure: str | None
    """Why the champion is not live."""
    versions: list[Version]
    history: list[Move]

    def version_rows(self) -> list[dict[str, str]]:
        """Scores stand beside their dataset, because those from different ones do not compare."""
        main, rows = MAIN_METRIC[task_of(self.name)], []
        for version in self.versions:
            spec = version.spec
            score, data = (spec.preferred.metrics.get(main), spec.validated_on) if spec else (None, None)
            rows.append(
                {
                    "Version": str(version.number),
                    "Aliases": ", ".join(version.aliases),
                    "Live": "live" if version.number == self.live else "",
                    TITLES[main]: "" if score is None else f"{score:.3f}",
                    "Dataset": f"{data.name} {data.fingerprint[:6]}" if data else "",
                    "Input": f"{spec.image_size} px" if spec else "",
                    "Created": f"{version.created:%Y-%m-%d %H:%M}",
                }
            )
        return rows

    def history_rows(self) -> list[dict[str, str]]:
        """Newest first."""
        return [
            {
                "When (UTC)": f"{move.at:%Y-%m-%d %H:%M:%S}",
                "Move": f"{move.kind}{', forced' * move.forced}",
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
    moves = History(registry, state).moves()
    status = next((status for status in node.models if status.name == model), None) if node else None
    if status:
        failure = status.failure.reason if status.failure else None
    else:
        failure = moves[-1].failure if moves and not moves[-1].served else None
    live = status.live if status else None
    return Overview(
        name=model,
        aliases=state.aliases,
        live=live,
        failure=failure,
        versions=registry.versions(model),
        history=moves,
    )
