"""Who may call the API."""

import hmac
from collections.abc import Sequence
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from plumeline.api.errors import DEEPSTACK, error_response
from plumeline.core.addresses import is_loopback
from plumeline.core.errors import Forbidden, PlumelineError, Unauthorized

_OPEN_PATHS = ("/ping", "/live", "/docs", "/openapi.json", "/v2/health/live", "/v2/health/ready")
_KEY_OWED = "plumeline.key_owed"
"""In a request's scope: the keys, one of which its form has yet to give."""
_EXPOSED_HEADERS = (
    "X-Model-Name", "X-Model-Version", "X-Smoke", "X-Smoke-Score", "Retry-After",
    "Inference-Header-Content-Length",
)  # fmt: skip


@lru_cache(16)
def _is_this_machine(host: str) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        return False


def _is_among(given: bytes, keys: Sequence[bytes]) -> bool:
    return any(hmac.compare_digest(given.strip(), key) for key in keys)


def owes_key(request: Request) -> bool:
    """DeepStack's clients send their key in the form. Each of its routes must ask this first."""
    return _KEY_OWED in request.scope


def settle_key(request: Request, given: object) -> None:
    if not (isinstance(given, str) and _is_among(given.encode(), request.scope[_KEY_OWED])):
        raise Unauthorized("Send a valid API key in the form's field api_key.")


class _Guard:
    def __init__(self, app: ASGIApp, keys: Sequence[str], origins: Sequence[str]) -> None:
        self._app = app
        self._keys = [key.encode() for key in keys]
        self._origins = origins

    def _refusal_without_keys(self, headers: Headers) -> Forbidden | None:
        """A page gives itself away by its Origin or, after DNS rebinding, by the Host that it asks for."""
        host = headers.get("host", "localhost")
        if _is_this_machine(host) and headers.get("origin") in (None, f"http://{host}", *self._origins):
            return None
        return Forbidden(
            "Without a key, only programs on this machine may call. "
            "Set PLUMELINE_API_KEY, and for a web page PLUMELINE_ALLOWED_ORIGINS."
        )

    def _refusal(self, scope: Scope) -> PlumelineError | None:
        headers, path = Headers(scope=scope), scope["path"]
        if not self._keys:
            return self._refusal_without_keys(headers)
        scheme, _, given = headers.get("authorization", "").partition(" ")
        known = scheme.lower() == "bearer" and _is_among(given.encode("latin-1"), self._keys)
        if known or path in _OPEN_PATHS or path.startswith("/docs/"):
            return None
        if path.startswith(DEEPSTACK):
            scope[_KEY_OWED] = self._keys
            return None
        return Unauthorized("Send a valid API key as 'Authorization: Bearer KEY', or set PLUMELINE_API_KEY.")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (error_response(refusal, scope["path"]) if refusal else self._app)(scope, receive, send)


def guarded(app: ASGIApp, keys: Sequence[str], origins: Sequence[str]) -> ASGIApp:
    """A browser's preflight carries no key, so it is answered outside the guard."""
    guard = _Guard(app, keys, origins)
    if not origins:
        return guard
    return CORSMiddleware(
        guard,
        allow_origins=origins,
        allow_methods=("GET", "POST", "PUT"),
        allow_headers=("*",),
        allow_private_network=True,
        expose_headers=_EXPOSED_HEADERS,
    )
