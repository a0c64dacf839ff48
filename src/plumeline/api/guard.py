"""Who may call the API."""

import hmac
from collections.abc import Sequence
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from plumeline.api.errors import error_response
from plumeline.core.addresses import is_loopback
from plumeline.core.errors import Forbidden, PlumelineError, Unauthorized

_OPEN_PATHS = ("/ping", "/live", "/docs", "/openapi.json")


@lru_cache(16)
def _is_local_program(host: str, origin: str | None) -> bool:
    """A web page gives itself away by its Origin or, after DNS rebinding, by the Host that it asks for."""
    try:
        return is_loopback(urlsplit(f"//{host}").hostname or "") and origin in (None, f"http://{host}")
    except ValueError:
        return False


class Guard:
    def __init__(self, app: ASGIApp, keys: Sequence[str]) -> None:
        self._app, self._keys = app, [key.encode() for key in keys]

    def _refusal(self, scope: Scope) -> PlumelineError | None:
        headers = Headers(scope=scope)
        if not self._keys:
            message = "Without a key, only programs on this machine may call. Set PLUMELINE_API_KEY."
            local = _is_local_program(headers.get("host", "localhost"), headers.get("origin"))
            return None if local else Forbidden(message)
        scheme, _, given = headers.get("authorization", "").partition(" ")
        known = scheme.lower() == "bearer" and any(
            hmac.compare_digest(given.strip().encode("latin-1"), key) for key in self._keys
        )
        if known or scope["path"] in _OPEN_PATHS or scope["path"].startswith("/docs/"):
            return None
        return Unauthorized("Send a valid API key as 'Authorization: Bearer KEY', or set PLUMELINE_API_KEY.")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (error_response(refusal) if refusal else self._app)(scope, receive, send)
