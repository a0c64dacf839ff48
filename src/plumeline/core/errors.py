"""Errors that users meet. Each has an HTTP status, a stable code and a message that says what to do."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

MISSES_PICTURE = "lies wholly outside the picture"
"""In the refusal of an ignored zone. It is the one invalid request that depends on the file."""


class PlumelineError(Exception):
    status = 500
    code = "internal_error"
    partial: Any = None
    """For a video that ended in this error: what was found in the frames that were looked at."""

    def body(self) -> dict[str, str]:
        return {"code": self.code, "message": str(self)}


class InvalidRequest(PlumelineError):
    status, code = 400, "invalid_request"


class BrokenMedia(PlumelineError):
    status, code = 400, "broken_media"


class InvalidDataset(PlumelineError):
    status, code = 400, "invalid_dataset"


class Unauthorized(PlumelineError):
    status, code = 401, "unauthorized"


class Forbidden(PlumelineError):
    status, code = 403, "forbidden"


class NotFound(PlumelineError):
    status, code = 404, "not_found"


class BrokenVersion(PlumelineError):
    status, code = 409, "broken_version"


class TooLarge(PlumelineError):
    status, code = 413, "too_large"


class UnsupportedMedia(PlumelineError):
    status, code = 415, "unsupported_media"


class CannotSee(PlumelineError):
    status, code = 422, "cannot_see"


class Overloaded(PlumelineError):
    status, code = 429, "overloaded"


class Abandoned(PlumelineError):
    """The caller has left, so only the metrics see it. The status is nginx's."""

    status, code = 499, "abandoned"


class TrainingFailed(PlumelineError):
    code = "training_failed"


class Diverged(TrainingFailed):
    pass


class Unavailable(PlumelineError):
    status, code = 503, "unavailable"


class RegistryUnavailable(PlumelineError):
    status, code = 503, "registry_unavailable"


def from_body(body: dict[str, str]) -> PlumelineError:
    """The error that `body()` describes, for the other end of an HTTP call."""
    kinds = {kind.code: kind for kind in PlumelineError.__subclasses__()}
    return kinds.get(body["code"], PlumelineError)(body["message"])


def complaint_in(error: Mapping[str, Any]) -> str:
    """Of one of a ValidationError's errors, without the words that pydantic puts before a validator's own."""
    return str(error["msg"]).removeprefix("Value error, ")


def in_one_line(error: Exception) -> str:
    if isinstance(error, ValidationError):
        faults = (f"{'.'.join(map(str, e['loc']))}: {complaint_in(e)}" for e in error.errors())
        return "; ".join(fault.lstrip(": ") for fault in faults)
    return " ".join(str(error).split())[:300] or type(error).__name__
