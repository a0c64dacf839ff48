"""A model's history events, as text.

Each is written as one small MLflow run. Runs can be deleted and are slow to list, so readers copy them into
the tags of a registered model that has no versions, and then list only the runs that are newer.
"""

import hashlib
import json
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress

from mlflow.entities import ViewType

from plumeline.core.errors import NotFound, PlumelineError
from plumeline.registry.connection import Connection, unless_it_exists
from plumeline.schema.aliases import ModelState

_EXPERIMENT = "plumeline-history"
_MODEL_TAG = "plumeline.model"
_EVENT_TAG = "plumeline.event"
_ARCHIVE_NOTE = "Plumeline's copy of a promotion history. Rollback needs it once the history's runs are gone."
_TAG_LENGTH = 5000
"""PostgreSQL's limit on a registered model's tag."""
_FIRST_PAGE = 20
_LATER_PAGES = 1000


def _batches(events: Mapping[str, str]) -> Iterator[dict[str, str]]:
    """Groups that each fit in a tag. An event that is too long for one is noted without its text."""
    batch: dict[str, str] = {}
    for run_id, text in events.items():
        entry = {run_id: text}
        if len(_as_tag(entry)) > _TAG_LENGTH:
            entry = {run_id: ""}
        if len(_as_tag(batch | entry)) > _TAG_LENGTH:
            yield batch
            batch = {}
        batch |= entry
    yield batch


def _as_tag(batch: Mapping[str, str]) -> str:
    return json.dumps(batch, ensure_ascii=False)


class EventLog:
    def __init__(self, connection: Connection, state: ModelState) -> None:
        self._connection = connection
        self._key = f"{state.name}/{state.generation}"
        self._archive = f"{_EXPERIMENT}-{state.name}"
        self._events: dict[str, str] | None = None
        """By run id."""
        self._latest_start = 0

    def _archived(self) -> dict[str, str]:
        events: dict[str, str] = {}
        with suppress(NotFound), self._connection.talking() as client:
            for name, batch in client.get_registered_model(self._archive).tags.items():
                if name.startswith(f"{self._key}/"):
                    with suppress(ValueError, TypeError):  # edited by hand
                        events |= json.loads(batch)
        return events

    def _runs_beyond(self, known: Mapping[str, str]) -> dict[str, str]:
        """Newest first, until a page ends among the known ones. Deleted runs count."""
        events: dict[str, str] = {}
        token, count = None, _FIRST_PAGE
        with self._connection.talking() as client:
            experiment = client.get_experiment_by_name(_EXPERIMENT)
            while experiment:
                wanted = f"tags.`{_MODEL_TAG}` = '{self._key}'"
                page = client.search_runs(
                    [experiment.experiment_id], wanted, ViewType.ALL, count, None, token
                )
                for run in page:
                    self._latest_start = max(self._latest_start, run.info.start_time)
                    if run.info.run_id not in known:
                        events[run.info.run_id] = run.data.tags.get(_EVENT_TAG, "")
                if not page.token or page[-1].info.run_id in known:
                    break
                token, count = page.token, _LATER_PAGES
        return events

    def _copy_to_archive(self, events: Mapping[str, str]) -> None:
        """Oldest first, so that a copy that is cut short leaves no gap. The next reader carries on."""
        with suppress(PlumelineError), self._connection.talking() as client:
            with unless_it_exists():
                client.create_registered_model(self._archive, description=_ARCHIVE_NOTE)
            for tag in map(_as_tag, _batches(dict(reversed(list(events.items()))))):
                name = f"{self._key}/{hashlib.sha256(tag.encode()).hexdigest()[:16]}"
                client.set_registered_model_tag(self._archive, name, tag)

    def read(self) -> list[str]:
        if self._events is None:
            self._events = self._archived()
        if new := self._runs_beyond(self._events):
            self._copy_to_archive(new)
            self._events |= new
        return list(self._events.values())

    def append(self, text: str, title: str) -> None:
        """It starts after every run that was read, so that a slow clock cannot hide it among old ones."""
        start = max(int(time.time() * 1000), self._latest_start + 1)
        tags = {_MODEL_TAG: self._key, _EVENT_TAG: text}
        experiment = self._connection.experiment(_EXPERIMENT)
        with self._connection.talking() as client:
            client.set_terminated(client.create_run(experiment, start, tags, title).info.run_id)
        self.read()
