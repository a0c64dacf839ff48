"""MLflow runs that hold a version's replay of some footage."""

from dataclasses import dataclass

from plumeline.registry.connection import Connection
from plumeline.registry.runs import Run, runs_tagged, version_key
from plumeline.schema.aliases import ModelState
from plumeline.schema.footage import FootageRecord

FOLDER = "replay"
RESULTS = "replay.json"
_REPLAYED = "plumeline.replayed"
_FOOTAGE = "plumeline.footage"


@dataclass(frozen=True)
class ReplayRun:
    run: Run
    footage: FootageRecord


def mark_replay(run: Run, state: ModelState, version: int, footage: FootageRecord) -> None:
    """Make the run's results findable by version."""
    with run.connection.talking() as client:
        client.set_tag(run.id, _FOOTAGE, footage.model_dump_json())
        client.set_tag(run.id, _REPLAYED, version_key(state, version))


def replay_runs(connection: Connection, state: ModelState, version: int) -> dict[str, ReplayRun]:
    """A version's latest replay of each footage, by fingerprint, the newest first."""
    found: dict[str, ReplayRun] = {}
    for run in runs_tagged(connection, _REPLAYED, version_key(state, version)):
        footage = FootageRecord.model_validate_json(run.data.tags[_FOOTAGE])
        found.setdefault(footage.fingerprint, ReplayRun(Run(connection, run.info.run_id), footage))
    return found
