"""The MLflow client, with failures turned into errors that say what to do."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

import mlflow
from mlflow.exceptions import MlflowException
from requests import RequestException

from plumeline.core.errors import Forbidden, InvalidRequest, NotFound, RegistryUnavailable, in_one_line

logging.getLogger("mlflow").setLevel(logging.ERROR)
logging.getLogger("urllib3").setLevel(logging.ERROR)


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

    @contextmanager
    def talking(self, missing: str = "MLflow does not have it.") -> Iterator[mlflow.MlflowClient]:
        try:
            yield self.client
        except (MlflowException, RequestException) as error:
            code, detail = (
                getattr(error, "error_code", ""),
                in_one_line(error).replace(self.uri, self.address),
            )
            if code == "RESOURCE_DOES_NOT_EXIST":
                raise NotFound(missing) from None
            if code in ("UNAUTHENTICATED", "CUSTOMER_UNAUTHORIZED", "PERMISSION_DENIED"):
                raise Forbidden(
                    f"MLflow at {self.address} refused access. "
                    "Check MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD."
                ) from None
            if "onnection" in detail or "time" in detail:
                raise RegistryUnavailable(
                    f"MLflow is not answering at {self.address}. "
                    "Start it with plumeline up, or set MLFLOW_TRACKING_URI."
                ) from None
            raise RegistryUnavailable(
                f"MLflow at {self.address} failed. Check its database and its disk space. ({detail})"
            ) from None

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

    def find_runs(self, experiments: list[str], tag: str, value: str) -> list[mlflow.entities.Run]:
        """Newest first. `value` is made by us from a model's name and numbers, never by users."""
        runs, token = list[mlflow.entities.Run](), None
        with self.talking() as client:
            while True:
                page = client.search_runs(experiments, f"tags.`{tag}` = '{value}'", page_token=token)
                runs += page
                if not (token := page.token):
                    return runs


@contextmanager
def unless_it_exists() -> Iterator[None]:
    try:
        yield
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
