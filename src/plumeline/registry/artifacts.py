"""Folders in MLflow's artifact store, where a file that is absent differs from one that cannot be had."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Self

from mlflow.store.artifact.artifact_repo import ArtifactRepository
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from plumeline.core.errors import NotFound, PlumelineError, RegistryUnavailable, in_one_line
from plumeline.registry.connection import Connection

_STORE_EXPERIMENT = "plumeline-store"


class ArtifactFolder:
    def __init__(self, connection: Connection, uri: str) -> None:
        self._connection = connection
        self.uri = uri

    @classmethod
    def lasting(cls, connection: Connection, path: str) -> Self:
        """A folder that belongs to no run, so `mlflow gc` never removes it."""
        with connection.talking() as client:
            experiment = client.get_experiment(connection.experiment(_STORE_EXPERIMENT))
        return cls(connection, f"{experiment.artifact_location}/{path}")

    @contextmanager
    def _store(self) -> Iterator[ArtifactRepository]:
        try:
            with self._connection.talking():
                yield get_artifact_repository(self.uri, self._connection.uri)
        except PlumelineError:
            raise
        except Exception as error:  # each kind of store raises its own
            raise RegistryUnavailable(f"MLflow's artifact store failed ({in_one_line(error)}).") from None

    @cached_property
    def sizes(self) -> dict[str, int]:
        """Of its files, by name. Only a listing that succeeds can show that a file is absent."""
        with self._store() as store:
            return {file.path: file.file_size or 0 for file in store.list_artifacts() if not file.is_dir}

    def fetch(self, name: str, folder: Path) -> Path:
        if name not in self.sizes:
            raise NotFound(f"MLflow has no file {name}.")
        if shutil.disk_usage(folder).free < self.sizes[name]:  # MLflow would hide the error's type
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(folder))
        try:
            with self._store() as store:
                return Path(store.download_artifacts(name, str(folder)))
        except NotFound:
            raise RegistryUnavailable(f"MLflow lists {name} but did not send it. Try again.") from None

    def upload(self, folder: Path) -> None:
        with self._store() as store:
            store.log_artifacts(str(folder))

    def delete(self) -> None:
        with self._store() as store:
            store.delete_artifacts()
