"""Registered versions and their aliases."""

import tempfile
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import mlflow
from pydantic import BaseModel, ValidationError

from plumeline.core.catalog import ModelState, task_of
from plumeline.core.errors import BrokenVersion, NotFound
from plumeline.core.spec import SPEC, Spec
from plumeline.registry.connection import Connection, unless_it_exists

REVISION_TAG = "plumeline.revision"
_SPEC_TAG = "plumeline.spec"
_FILES = "data/version"
"""Where MLflow's model layout puts our folder."""


class Version(BaseModel):
    number: int
    aliases: list[str]
    created: datetime
    description: str
    run_id: str | None
    starter: str | None
    spec: Spec | None
    """A copy kept in a tag, for listing without downloads. Versions made elsewhere have none."""

    @property
    def summary(self) -> str:
        """The description without the weights' terms."""
        return self.description.removesuffix(self.spec.notice if self.spec else "").strip()


class Registry(Connection):
    def state(self, model: str) -> ModelState:
        task_of(model)
        with suppress(NotFound), self.talking() as client:
            found = client.get_registered_model(model)
            aliases = {alias: int(number) for alias, number in found.aliases.items()}
            return ModelState(model, found.creation_timestamp, aliases, found.tags.get(REVISION_TAG, ""))
        return ModelState(model, 0, {})

    def resolve(self, model: str, ref: str | int) -> int:
        """The number of a version that exists."""
        number = self.state(model).number_of(str(ref))
        with self.talking(f"{model} has no version {number}. List them with plumeline models.") as client:
            client.get_model_version(model, str(number))
        return number

    def versions(self, model: str) -> list[Version]:
        """Newest first."""
        aliases = self.state(model).aliases
        with self.talking() as client:
            found = client.search_model_versions(f"name = '{model}'")
        versions = [
            Version(
                number=int(version.version),
                aliases=sorted(alias for alias, number in aliases.items() if number == int(version.version)),
                created=datetime.fromtimestamp(version.creation_timestamp / 1000, UTC),
                description=version.description or "",
                run_id=version.run_id or None,
                starter=version.tags.get("plumeline.starter"),
                spec=_spec_in(version.tags),
            )
            for version in found
        ]
        return sorted(versions, key=lambda version: -version.number)

    def set_alias(self, model: str, alias: str, number: int) -> None:
        with self.talking() as client:
            client.set_registered_model_alias(model, alias, str(number))

    def register(
        self, model: str, folder: Path, run_id: str, description: str, starter: str | None = None
    ) -> int:
        """Upload a sealed folder as a pyfunc model. The version appears only once every file is there."""
        tags = {_SPEC_TAG: Spec.read(folder).model_dump_json()} | (
            {"plumeline.starter": starter} if starter else {}
        )
        with tempfile.TemporaryDirectory() as scratch, self.talking() as client:
            (data := Path(scratch, "version")).symlink_to(folder)
            packed = f"{scratch}/model"
            mlflow.pyfunc.save_model(packed, "plumeline.registry.pyfunc", str(data), pip_requirements=[])
            client.log_artifacts(run_id, packed, "model")
            with unless_it_exists():
                client.create_registered_model(model)
            source = f"{client.get_run(run_id).info.artifact_uri}/model"
            return int(
                client.create_model_version(model, source, run_id, tags, description=description).version
            )

    def download(self, model: str, number: int, folder: Path) -> Spec:
        """Fetch and verify a version. Only files of the format's own names are fetched, and never code."""
        with self.talking(f"{model} has no version {number}. List them with plumeline models.") as client:
            source = client.get_model_version_download_uri(model, str(number))

        def fetch(name: str) -> None:
            try:
                mlflow.artifacts.download_artifacts(f"{source}/{_FILES}/{name}", dst_path=str(folder))
            except Exception as error:  # each kind of artifact store raises its own
                if "No space left" in str(error):
                    raise OSError(28, "No space left on device", str(folder)) from None
                self.state(model)  # raises if the whole registry is down
                raise BrokenVersion(
                    f"Its {name} could not be fetched: it is missing, "
                    "or the version was not made by Plumeline."
                ) from None

        try:
            fetch(SPEC)
            if (spec := Spec.read(folder)).task != task_of(model):
                raise BrokenVersion(f"It predicts {spec.task}, and {model} must predict {task_of(model)}.")
            for name in spec.checksums:
                fetch(name)
            spec.verify(folder)
        except BrokenVersion as error:
            raise BrokenVersion(f"{model} version {number} cannot be used. {error}") from None
        return spec


def _spec_in(tags: Mapping[str, str]) -> Spec | None:
    try:
        return Spec.model_validate_json(tags.get(_SPEC_TAG, ""))
    except ValidationError:
        return None
