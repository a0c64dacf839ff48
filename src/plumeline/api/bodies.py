"""Reading a request's file and the fields beside it, however they are sent, within a limit."""

import asyncio
import binascii
import json
import tempfile
from collections.abc import AsyncGenerator
from typing import IO

from fastapi import Request
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from plumeline.api.queries import Fields
from plumeline.core.errors import InvalidRequest, TooLarge
from plumeline.core.limits import MAX_IMAGE_BYTES, MAX_VIDEO_BYTES

_FIELDS = ("data", "file", "image", "video")
_STALL_SECONDS = 30
_FORM_OVERHEAD = 2**16


def _too_large(what: str, limit: int) -> TooLarge:
    return TooLarge(f"The {what} is larger than the limit of {limit // 2**20} MB. Send a smaller one.")


async def _chunks(request: Request, limit: int, refusal: TooLarge) -> AsyncGenerator[bytes, None]:
    if int(request.headers.get("content-length", 0)) > limit:
        raise refusal
    received, stream = 0, request.stream()
    try:
        while True:
            async with asyncio.timeout(_STALL_SECONDS):
                if (chunk := await anext(stream, None)) is None:
                    return
            if (received := received + len(chunk)) > limit:
                raise refusal
            yield chunk
    except TimeoutError:
        raise InvalidRequest(f"The upload stalled for {_STALL_SECONDS} s. Send it again.") from None


def _content_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


async def _form_file(request: Request, limit: int, refusal: TooLarge) -> tuple[IO[bytes], Fields]:
    try:
        form = await MultiPartParser(
            request.headers, _chunks(request, limit + _FORM_OVERHEAD, refusal), max_files=4
        ).parse()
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
    return files[0][1].file, [(name, value) for name, value in form.multi_items() if isinstance(value, str)]


def _from_json(body: bytes) -> tuple[bytes, Fields]:
    try:
        content = json.loads(body)
        text = next(content.pop(field) for field in _FIELDS if field in content)
        text = text.get("b64") or text["value"] if isinstance(text, dict) else text
        image = binascii.a2b_base64("".join(text.rpartition(";base64,")[2].split()), strict_mode=True)
        return image, content.items()
    except (ValueError, TypeError, KeyError, AttributeError, StopIteration, RecursionError):
        raise InvalidRequest(
            'A JSON body is {"image": "<the file in base64>"}. URLs are never fetched.'
        ) from None


async def read_image(request: Request) -> tuple[bytes, Fields]:
    refusal, kind = _too_large("image", MAX_IMAGE_BYTES), _content_type(request)
    if kind == "multipart/form-data":
        file, fields = await _form_file(request, MAX_IMAGE_BYTES, refusal)
        with file:
            return file.read(), fields
    limit = MAX_IMAGE_BYTES * 7 // 5 if kind == "application/json" else MAX_IMAGE_BYTES
    body = b"".join([chunk async for chunk in _chunks(request, limit, refusal)])
    fields = []
    if body[:64].lstrip().startswith(b"{"):  # by content: curl -d labels JSON as a form
        body, fields = await asyncio.to_thread(_from_json, body)
    if len(body) > MAX_IMAGE_BYTES:
        raise refusal
    return body, fields


async def read_video(request: Request) -> tuple[IO[bytes], Fields]:
    """Into a file with no name, which nothing can leave behind. An MP4's index may come last."""
    refusal = _too_large("video", MAX_VIDEO_BYTES)
    if _content_type(request) == "multipart/form-data":
        return await _form_file(request, MAX_VIDEO_BYTES, refusal)
    file = tempfile.TemporaryFile()  # noqa: SIM115 (the caller closes it)
    try:
        async for chunk in _chunks(request, MAX_VIDEO_BYTES, refusal):
            await asyncio.to_thread(file.write, chunk)
        file.seek(0)
    except BaseException:
        file.close()
        raise
    return file, []
