"""A visitor's file with all that has been learnt about it."""

import uuid
from contextlib import suppress
from functools import cached_property, partial

from plumeline.client import Client
from plumeline.core.errors import BrokenMedia, PlumelineError, Unavailable, UnsupportedMedia
from plumeline.media import images
from plumeline.models.catalog import MODELS
from plumeline.schema.aliases import CHAMPION

from logic.jobs import Jobs
from logic.refs import Ref
from logic.trial import Clip, Photo, Step


def _champions(client: Client) -> list[Ref]:
    """A built-in champion counts even while it is not live, or its silence would pass for a verdict."""
    models = client.status().models
    expected = [model.name for model in models if model.name in MODELS and CHAMPION in model.aliases]
    if refs := [Ref(model.name) for model in models if model.live or model.name in expected]:
        return refs
    raise Unavailable("No model is live yet.")


class Upload:
    def __init__(self, name: str, data: bytes) -> None:
        self.id = uuid.uuid4().hex
        self.name = name
        self.jobs = Jobs()
        self._data = data

    @cached_property
    def media(self) -> Photo | Clip:
        """By content. An image file of several frames is a clip."""
        if not self._data:
            raise BrokenMedia("The file is empty.")
        if images.format_of(self._data) and not images.has_frames(self._data):
            return Photo(self._data, self.jobs)
        try:
            return Clip(self._data, self.jobs)
        except UnsupportedMedia:
            raise UnsupportedMedia(
                "This is not a photo or a video that can be read. Try a JPEG, PNG, HEIC, MP4 or MOV."
            ) from None

    @property
    def clip(self) -> Clip | None:
        with suppress(PlumelineError):
            if isinstance(self.media, Clip):
                return self.media
        return None

    def champions(self, client: Client, step: Step) -> list[Ref]:
        """The models that had one when this file was first checked. Its results outlast an outage."""
        return self.jobs.result("champions", lambda _: _champions(client), partial(step, ""))
