"""Image requests skip FastAPI's routing and dependency solving, which cost a twentieth of a prediction."""

import re

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.datastructures import QueryParams
from starlette.types import ASGIApp, Receive, Scope, Send

from plumeline.api import images
from plumeline.api.errors import as_ours, error_response
from plumeline.api.queries import ImageQuery
from plumeline.core.errors import InvalidRequest

_PATH = re.compile(r"/predictions/(?P<model>\w+)(?:/(?P<ref>\w+))?")
_DEFAULTS = ImageQuery()


def _valid_query(text: bytes) -> ImageQuery | None:
    try:
        return ImageQuery.of(QueryParams(text).multi_items()) if text else _DEFAULTS
    except (RequestValidationError, InvalidRequest):
        return None


class Shortcut:
    """Calls the route's own function. Whatever is unusual or invalid takes the long way."""

    def __init__(self, app: FastAPI) -> None:
        self._app: ASGIApp = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = _PATH.fullmatch(scope["path"]) if scope.get("method") in ("POST", "PUT") else None
        if not path or not (query := _valid_query(scope["query_string"])):
            return await self._app(scope, receive, send)
        scope.update(app=self._app, path_params=path.groupdict())
        try:
            response = await images.predict(Request(scope, receive), query)
        except Exception as error:
            await error_response(failure := as_ours(error))(scope, receive, send)
            if failure.status == 500 and failure is not error:
                raise  # for the server's log
        else:
            await response(scope, receive, send)
