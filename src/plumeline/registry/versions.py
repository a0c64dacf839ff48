"""Registered versions and their aliases."""

import tempfile
import uuid
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from mlflow.entities.model_registry import ModelVersion, RegisteredModel
from pydantic import BaseModel, ValidationError

from plumeline.core.errors import BrokenVersion, Forbidden, InvalidRequest, NotFound
from plumeline.models.catalog import MODELS, no_such_model, task_of
from plumeline.models.imported import may_name_an_import
from plumeline.registry.artifacts import ArtifactFolder
from plumeline.registry.connection import Connection, all_pages, unless_it_exists
from plumeline.registry.runs import Run
from plumeline.schema.aliases import ModelState
from plumeline.schema.spec import SPEC, Spec

REVISION_TAG = "plumeline.revision"
_IMPORTED_TAG = "plumeline.imported"
_PROMOTED_TAG = "plumeline.promoted"
_SPEC_TAG = "plumeline.spec"
_STARTER_TAG = "plumeline.starter"
_COPY_TAG = "plumeline.copy"
_SCORE_TAG = "plumeline.score."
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
    scores: dict[str, float] = {}
    """Its main metric on each dataset that it was evaluated on, by fingerprint."""

    @property
    def summary(self) -> str:
        """The description without the weights' terms."""
        return self.description.removesuffix(self.spec.notice if self.spec else "").strip()


class Registry(Connection):
    def state(self, model: str) -> ModelState:
        task_of(model)
        with suppress(NotFound), self.talking() as client:
            found = client.get_registered_model(model)
            if model in MODELS or _IMPORTED_TAG in found.tags:
                return _state_of(found)
        if model not in MODELS:
            raise no_such_model(model, self.models())
        return ModelState(model, 0, {})

    def imported(self) -> list[ModelState]:
        """By name."""
        with self.talking() as client:
            found = all_pages(client.search_registered_models, f"tags.`{_IMPORTED_TAG}` = 'true'")
        return [_state_of(model) for model in found if may_name_an_import(model.name)]

    def models(self) -> list[str]:
        """Those that can be trained, and then the imported ones."""
        return [*MODELS, *(state.name for state in self.imported())]

    def require_importable(self, model: str) -> None:
        if model in MODELS or not may_name_an_import(model):
            raise InvalidRequest(
                f"An imported model cannot be called {model[:60]!r}. Use a name of its own, such as "
                "yolo-baseline: a small letter, and then up to 39 small letters, digits, - and _."
            )
        with suppress(NotFound), self.talking() as client:
            if _IMPORTED_TAG not in client.get_registered_model(model).tags:
                raise InvalidRequest(f"MLflow has a model {model} that is not Plumeline's. Use another name.")

    def keep_loaded(self, state: ModelState) -> None:
        """From now on, nodes keep its champion loaded."""
        if state.on_demand:
            self.set_tag(state.name, _PROMOTED_TAG, "true")

    def tag(self, model: str, name: str) -> str | None:
        with suppress(NotFound), self.talking() as client:
            return client.get_registered_model(model).tags.get(name)
        return None

    def set_tag(self, model: str, name: str, value: str) -> None:
        with self.talking() as client:
            client.set_registered_model_tag(model, name, value)

    def _entry(self, model: str, number: int) -> ModelVersion:
        with self.talking(f"{model} has no version {number}. List them with plumeline models.") as client:
            return client.get_model_version(model, str(number))

    def resolve(self, model: str, ref: str | int) -> int:
        """The number of a version that exists."""
        return int(self._entry(model, self.state(model).number_of(str(ref))).version)

    def locate(self, model: str, ref: str) -> tuple[str, int]:
        """The model and number of REF, which is one of `model`'s, or of MODEL/REF."""
        named, _, ref = ref.rpartition("/")
        return named or model, self.resolve(named or model, ref)

    def version(self, state: ModelState, number: int) -> Version:
        return _version_of(self._entry(state.name, number), state)

    def versions(self, model: str) -> list[Version]:
        """Newest first."""
        state = self.state(model)
        with self.talking() as client:
            entries = all_pages(client.search_model_versions, f"name = '{model}'")
        return sorted((_version_of(entry, state) for entry in entries), key=lambda version: -version.number)

    def set_alias(self, model: str, alias: str, number: int) -> None:
        with self.talking(f"{model} has no version {number}. List them with plumeline models.") as client:
            client.set_registered_model_alias(model, alias, str(number))

    def delete_alias(self, model: str, alias: str) -> None:
        with self.talking() as client:
            client.delete_registered_model_alias(model, alias)

    def note_score(self, model: str, number: int, fingerprint: str, score: float) -> None:
        with suppress(Forbidden), self.talking() as client:  # evaluating needs no right to edit the model
            client.set_model_version_tag(model, str(number), _SCORE_TAG + fingerprint, str(score))

    def register(
        self, model: str, folder: Path, run_id: str, description: str, starter: str | None = None
    ) -> int:
        """Upload a sealed folder as a pyfunc model. The version appears only once every file is there.

        The files go in a logged model, which `mlflow gc` keeps for as long as a version uses it.
        """
        from plumeline.registry.packing import save_pyfunc  # imports OpenCV, which readers do without

        spec = Spec.read(folder)
        tags = {_SPEC_TAG: spec.model_dump_json()}
        if starter:
            tags[_STARTER_TAG] = starter
        for context, dataset in (("training", spec.trained_on), ("validation", spec.validated_on)):
            if dataset:
                Run(self, run_id).log_dataset(dataset, context)
        with tempfile.TemporaryDirectory() as scratch, self.talking() as client:
            packed = save_pyfunc(folder, spec, Path(scratch))
            logged = client.create_logged_model(client.get_run(run_id).info.experiment_id, model, run_id)
            client.log_model_artifacts(logged.model_id, str(packed))
            client.finalize_logged_model(logged.model_id, "READY")
            with unless_it_exists():
                client.create_registered_model(model, {_IMPORTED_TAG: "true"} if spec.imported else None)
            entry = client.create_model_version(
                model, logged.model_uri, run_id, tags, description=description, model_id=logged.model_id
            )
        return int(entry.version)

    def _files_of(self, entry: ModelVersion) -> ArtifactFolder:
        if _COPY_TAG in entry.tags:
            return ArtifactFolder(self, entry.tags[_COPY_TAG])
        with self.talking() as client:
            source = client.get_model_version_download_uri(entry.name, entry.version)
        return ArtifactFolder(self, f"{source}/{_FILES}")

    def download(self, model: str, number: int, folder: Path) -> Spec:
        """Fetch and verify a version. Only files of the format's own names are fetched, and never code.

        A version is broken only if MLflow says that a file is absent, or a checksum is wrong.
        """
        files = self._files_of(self._entry(model, number))
        folder.mkdir(parents=True, exist_ok=True)

        def fetch(name: str) -> None:
            try:
                files.fetch(name, folder)
            except NotFound:
                raise BrokenVersion(
                    f"Its {name} is missing: it was deleted, or the version was not made by Plumeline."
                ) from None

        try:
            fetch(SPEC)
            if (spec := Spec.read(folder)).task != task_of(model):
                raise BrokenVersion(f"It predicts {spec.task}, and {model} must predict {task_of(model)}.")
            if spec.model != model:
                raise BrokenVersion(f"It holds the weights of {spec.model}.")
            for name in spec.checksums:
                fetch(name)
            spec.verify(folder)
        except BrokenVersion as error:
            raise BrokenVersion(f"{model} version {number} cannot be used. {error}") from None
        return spec

    def preserve(self, model: str, number: int) -> None:
        """Copy the files of a version that has them in its run, as 0.1.0 stored them, out of gc's reach."""
        entry = self._entry(model, number)
        if str(entry.source).startswith("models:") or _COPY_TAG in entry.tags:
            return
        copy = ArtifactFolder.lasting(self, f"versions/{uuid.uuid4().hex}")
        with tempfile.TemporaryDirectory() as scratch:
            self.download(model, number, Path(scratch))
            copy.upload(Path(scratch))
        with self.talking() as client:
            client.set_model_version_tag(model, entry.version, _COPY_TAG, copy.uri)


def _state_of(model: RegisteredModel) -> ModelState:
    return ModelState(
        name=model.name,
        generation=model.creation_timestamp,
        aliases={alias: int(number) for alias, number in model.aliases.items()},
        revision=model.tags.get(REVISION_TAG, ""),
        on_demand=_IMPORTED_TAG in model.tags and _PROMOTED_TAG not in model.tags,
    )


def _version_of(entry: ModelVersion, state: ModelState) -> Version:
    number = int(entry.version)
    return Version(
        number=number,
        aliases=sorted(alias for alias, target in state.aliases.items() if target == number),
        created=datetime.fromtimestamp(entry.creation_timestamp / 1000, UTC),
        description=entry.description or "",
        run_id=entry.run_id or None,
        starter=entry.tags.get(_STARTER_TAG),
        spec=_spec_in(entry.tags),
        scores={k.removeprefix(_SCORE_TAG): v for k, v in entry.tags.items() if k.startswith(_SCORE_TAG)},
    )


def _spec_in(tags: Mapping[str, str]) -> Spec | None:
    try:
        return Spec.model_validate_json(tags.get(_SPEC_TAG, ""))
    except ValidationError:
        return None
