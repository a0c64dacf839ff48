"""The MLflow client, with failures turned into errors that say what to do."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar
from urllib.parse import urlsplit

import mlflow
import requests
from mlflow.exceptions import MlflowException
from mlflow.store.entities import PagedList

from plumeline.core.errors import (
    Forbidden,
    InvalidRequest,
    NotFound,
    PlumelineError,
    RegistryUnavailable,
    in_one_line,
)

logging.getLogger("mlflow").setLevel(logging.ERROR)
logging.getLogger("urllib3").setLevel(logging.ERROR)

T = TypeVar("T")


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _status_of(error: Exception) -> int | None:
    if isinstance(error, MlflowException):
        return int(error.get_http_status_code())
    return getattr(getattr(error, "response", None), "status_code", None)


class Connection:
    def __init__(self, uri: str) -> None:
        mlflow.set_tracking_uri(uri)  # proxied artifact addresses resolve against this
        try:
            self.uri, self.client = uri, mlflow.MlflowClient(uri, uri)
        except MlflowException:
            raise InvalidRequest(
                "MLFLOW_TRACKING_URI is not an MLflow address, such as http://host:5000."
            ) from None
        parts = urlsplit(uri)
        self.address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
        """The URI without its password."""

    def _translated(self, error: Exception, missing: str) -> PlumelineError:
        """By status and type alone. A message may quote anything, such as the server's own failures."""
        status = _status_of(error)
        if getattr(error, "error_code", "") == "RESOURCE_DOES_NOT_EXIST":
            return NotFound(missing)
        if status in (401, 403):
            return Forbidden(
                f"MLflow at {self.address} refused access. "
                "Check MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD."
            )
        if any(isinstance(cause, requests.ConnectionError | requests.Timeout) for cause in _causes(error)):
            return RegistryUnavailable(
                f"MLflow is not answering at {self.address}. "
                "Start it with plumeline up, or set MLFLOW_TRACKING_URI."
            )
        detail = in_one_line(error).replace(self.uri, self.address)
        return RegistryUnavailable(
            f"MLflow at {self.address} failed. "
            f"Check its database, its artifact store and its disk space. ({detail})"
        )

    @contextmanager
    def talking(self, missing: str = "MLflow does not have it.") -> Iterator[mlflow.MlflowClient]:
        try:
            yield self.client
        except (MlflowException, requests.RequestException) as error:
            raise self._translated(error, missing) from None

    def experiment(self, name: str) -> str:
        """Its id. It is created if need be, or brought back if someone deleted it."""
        with self.talking() as client:
            if not (found := client.get_experiment_by_name(name)):
                with unless_it_exists():
                    return str(client.create_experiment(name))
                found = client.get_experiment_by_name(name)
            assert found is not None
            if found.lifecycle_stage == "deleted":
                client.restore_experiment(found.experiment_id)
            return str(found.experiment_id)


def all_pages(search: Callable[..., PagedList[T]], *arguments: Any, **options: Any) -> list[T]:
    """Every result of one of the client's searches."""
    page = search(*arguments, **options)
    found = list(page)
    while page.token:
        page = search(*arguments, **options, page_token=page.token)
        found += page
    return found


@contextmanager
def unless_it_exists() -> Iterator[None]:
    try:
        yield
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
