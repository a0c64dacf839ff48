"""Pinned sets: labelled pictures or footage in the registry, which every promotion of a model must pass."""

import uuid
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from plumeline.core.errors import InvalidRequest, NotFound, PlumelineError, RegistryUnavailable
from plumeline.registry.artifacts import ArtifactFolder
from plumeline.registry.connection import Connection, unless_it_exists
from plumeline.schema.footage import FootageRecord
from plumeline.schema.spec import DatasetRecord

_TAG = "plumeline.pin."


class Pin(BaseModel):
    dataset: DatasetRecord
    """Under the pin's name."""
    uri: str

    @property
    def record(self) -> DatasetRecord:
        return self.dataset


class FootagePin(BaseModel):
    footage: FootageRecord
    """Under the pin's name."""
    uri: str

    @property
    def record(self) -> FootageRecord:
        return self.footage


AnyPin = Pin | FootagePin
_ANY_PIN = TypeAdapter[AnyPin](AnyPin)


class Pins:
    def __init__(self, connection: Connection, model: str) -> None:
        self._connection = connection
        self._model = model

    def _tags(self) -> dict[str, str]:
        with suppress(NotFound), self._connection.talking() as client:
            tags = client.get_registered_model(self._model).tags
            return {name.removeprefix(_TAG): tags[name] for name in sorted(tags) if name.startswith(_TAG)}
        return {}

    def all(self) -> list[AnyPin]:
        """By name. One that cannot be read is an error, or the gate would pass without it."""
        pins = []
        for name, text in self._tags().items():
            try:
                pins.append(_ANY_PIN.validate_json(text))
            except ValidationError:
                raise InvalidRequest(
                    f"This release cannot read the pinned set {name}. Upgrade Plumeline, or unpin it."
                ) from None
        return pins

    def pictures(self) -> list[Pin]:
        return [pin for pin in self.all() if isinstance(pin, Pin)]

    def footage(self) -> list[FootagePin]:
        return [pin for pin in self.all() if isinstance(pin, FootagePin)]

    def add(self, record: DatasetRecord | FootageRecord, folder: Path) -> AnyPin:
        """The pin appears only once every file is there."""
        files = ArtifactFolder.lasting(self._connection, f"pins/{uuid.uuid4().hex}")
        files.upload(folder)
        pin: AnyPin = (
            Pin(dataset=record, uri=files.uri)
            if isinstance(record, DatasetRecord)
            else FootagePin(footage=record, uri=files.uri)
        )
        with self._connection.talking() as client:
            with unless_it_exists():
                client.create_registered_model(self._model)
            client.set_registered_model_tag(self._model, _TAG + record.name, pin.model_dump_json())
        return pin

    def remove(self, name: str) -> None:
        if name not in (tags := self._tags()):
            pinned = f"It has: {', '.join(tags)}." if tags else "It has none."
            raise NotFound(f"{self._model} has no pinned set {name}. {pinned}")
        with self._connection.talking() as client:
            client.delete_registered_model_tag(self._model, _TAG + name)
        with suppress(ValidationError, PlumelineError):  # it is unpinned, even if its files stay
            ArtifactFolder(self._connection, _ANY_PIN.validate_json(tags[name]).uri).delete()

    def fetch(self, pin: AnyPin, name: str, folder: Path) -> Path:
        try:
            return ArtifactFolder(self._connection, pin.uri).fetch(name, folder)
        except NotFound:
            raise RegistryUnavailable(
                f"The files of the pinned set {pin.record.name} are gone from MLflow. "
                "Unpin it, and pin it again."
            ) from None
