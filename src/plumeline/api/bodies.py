"""Finding a request's file and the fields beside it, however they are sent."""

import asyncio
import json
from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Any

from starlette.datastructures import Headers, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from plumeline.api.queries import Fields
from plumeline.core.errors import InvalidRequest, TooLarge
from plumeline.core.limits import MAX_IMAGE_BYTES, MAX_VIDEO_BYTES
from plumeline.core.tasks import to_the_end
from plumeline.schema.pictures import from_base64

_FIELDS = ("data", "file", "image", "video")
_FORM_OVERHEAD = 2**16
_MOST_FORM_FIELDS = 100
_MOST_JSON_VALUES = 10_000


@dataclass(frozen=True)
class Limit:
    what: str
    file_bytes: int
    body_bytes: int
    """With room for the file's wrapping."""

    def refusal(self) -> TooLarge:
        return TooLarge(
            f"The {self.what} is larger than the limit of {self.file_bytes // 2**20} MB. Send a smaller one."
        )


IMAGE = Limit("image", MAX_IMAGE_BYTES, MAX_IMAGE_BYTES + _FORM_OVERHEAD)
JSON_IMAGE = Limit("image", MAX_IMAGE_BYTES, MAX_IMAGE_BYTES * 7 // 5)
VIDEO = Limit("video", MAX_VIDEO_BYTES, MAX_VIDEO_BYTES + _FORM_OVERHEAD)


def _content_type(headers: Headers) -> str:
    return headers.get("content-type", "").partition(";")[0].strip().lower()


def is_form(headers: Headers) -> bool:
    return _content_type(headers) == "multipart/form-data"


def image_limit(headers: Headers) -> Limit:
    return JSON_IMAGE if _content_type(headers) == "application/json" else IMAGE


async def form_file(
    headers: Headers, chunks: AsyncGenerator[bytes, None], in_memory: int
) -> tuple[UploadFile, Fields]:
    parser = MultiPartParser(
        headers, chunks, max_files=4, max_fields=_MOST_FORM_FIELDS, max_part_size=_FORM_OVERHEAD
    )
    parser.spool_max_size = max(1, in_memory)  # 0 would mean no limit
    try:
        form = await parser.parse()
    except (MultiPartException, ValueError) as error:
        raise InvalidRequest(
            f"The form cannot be read ({error}). Send one file, as with curl -F data=@photo.jpg."
        ) from None
    files = [(name, value) for name, value in form.multi_items() if isinstance(value, UploadFile)]
    if len(files) != 1 or files[0][0] not in _FIELDS:
        await form.close()
        raise InvalidRequest(
            "Send exactly one file, in a field named data, file or image: curl -F data=@photo.jpg."
        )
    return files[0][1], [(name, value) for name, value in form.multi_items() if isinstance(value, str)]


def _parse_json(body: bytes) -> Any:
    """Raises ValueError. An array of pixels is not parsed, since it would take many times its length."""
    if sum(map(body.count, b",[{")) > _MOST_JSON_VALUES:
        raise ValueError("it has too many values")
    return json.loads(body)


def _from_json(body: bytes) -> tuple[bytes, Fields]:
    try:
        content = _parse_json(body)
        text = next(content.pop(field) for field in _FIELDS if field in content)
        text = text.get("b64") or text["value"] if isinstance(text, dict) else text
        return from_base64(text), content.items()
    except (InvalidRequest, ValueError, TypeError, KeyError, AttributeError, StopIteration, RecursionError):
        raise InvalidRequest(
            'A JSON body is {"image": "<the file in base64>"}. URLs are never fetched.'
        ) from None


async def image_in(body: bytes) -> tuple[bytes, Fields]:
    """The body itself, or the file and the fields in it if it is JSON."""
    if body[:64].lstrip().startswith(b"{"):  # by content: curl -d labels JSON as a form
        return await to_the_end(asyncio.to_thread(_from_json, body))
    return body, []
