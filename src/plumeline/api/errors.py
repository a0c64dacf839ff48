"""Every failure as `{"code", "message"}` under a fitting status."""

from collections.abc import Mapping

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from plumeline.core.errors import Abandoned, InvalidRequest, PlumelineError

DEEPSTACK = "/v1/vision/"
_OPEN_INFERENCE = "/v2"
_REWORDED = {"extra_forbidden": "No such parameter. /docs lists those of each route"}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "2"}}


class ErrorBody(BaseModel):
    code: str
    message: str


def as_ours(error: Exception) -> PlumelineError:
    match error:
        case PlumelineError():
            return error
        case RequestValidationError():
            problems = (
                f"{e['loc'][1]}={str(e['input'])[:60]!r}: {_REWORDED.get(e['type'], e['msg'])}"
                for e in error.errors()
            )
            return InvalidRequest("; ".join(problems) + ".")
        case ClientDisconnect():
            return Abandoned("The upload was cut off.")
    return PlumelineError("The server failed, and nothing was looked at. Its log says why.")


def _for_route(body: dict[str, str], path: str) -> Mapping[str, object]:
    """With the fields that another protocol's clients look for."""
    if path.startswith(DEEPSTACK):
        return {"success": False, "error": body["message"], **body}
    return {"error": body["message"], **body} if path.startswith(_OPEN_INFERENCE) else body


def error_response(error: PlumelineError, path: str) -> JSONResponse:
    return JSONResponse(_for_route(error.body(), path), error.status, _HEADERS.get(error.status))


def handle_errors(app: FastAPI) -> None:
    async def ours(request: Request, error: Exception) -> JSONResponse:
        return error_response(as_ours(error), request.scope["path"])

    async def routing(request: Request, error: Exception) -> JSONResponse:
        assert isinstance(error, HTTPException)
        code = {404: "not_found", 405: "method_not_allowed"}.get(error.status_code, InvalidRequest.code)
        body = {"code": code, "message": f"{str(error.detail).rstrip('.')}. See /docs for the routes."}
        return JSONResponse(_for_route(body, request.scope["path"]), error.status_code, error.headers)

    for kind in (PlumelineError, RequestValidationError, ClientDisconnect, Exception):
        app.add_exception_handler(kind, ours)
    app.add_exception_handler(HTTPException, routing)
