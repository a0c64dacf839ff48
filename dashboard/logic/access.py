"""Who is trusted without signing in, who has signed in, and what a visitor can reach."""

import hmac
import secrets
import threading
import time
from collections.abc import Mapping
from urllib.parse import urlsplit

from plumeline.core.addresses import is_loopback
from plumeline.core.errors import InvalidRequest, Unauthorized

SIGN_IN_SECONDS = 12 * 3600
LONGEST_NAME = 60
_WRONG_GUESS_SECONDS = 1
_PROXY_HEADERS = ("forwarded", "via", "x-real-ip", "x-forwarded-")


def is_local(address: str, port: int, headers: Mapping[str, str]) -> bool:
    """Whether a browser on this machine came straight to a dashboard that listens at `address` and `port`.

    A proxy gives itself away by its headers, or by the address that the browser asked for.
    """
    headers = {name.lower(): value for name, value in headers.items()}
    if not is_loopback(address) or any(name.startswith(_PROXY_HEADERS) for name in headers):
        return False
    try:
        origin = urlsplit(headers.get("origin", ""))
        direct = origin.netloc == headers.get("host") and (origin.port or 80) == port
    except ValueError:
        return False
    return direct and is_loopback(origin.hostname or "")


class SignIns:
    """Each has a random ticket, which its browser keeps. They end with the process."""

    def __init__(self, secret: str) -> None:
        self._secret = secret.encode()
        self._names: dict[str, tuple[str, float]] = {}
        self._guessing = threading.Lock()

    def open(self, name: str, secret: str) -> str:
        """The new ticket."""
        with self._guessing:  # one at a time, so that more tabs do not guess faster
            if not (self._secret and hmac.compare_digest(secret.encode(), self._secret)):
                time.sleep(_WRONG_GUESS_SECONDS)
                raise Unauthorized("That is not the admin secret.")
        if not (name := " ".join(name.split())[:LONGEST_NAME]):
            raise InvalidRequest("Give your name too. It goes on the record of what you do.")
        ticket = secrets.token_urlsafe()
        self._names[ticket] = name, time.time() + SIGN_IN_SECONDS
        return ticket

    def name_of(self, ticket: str) -> str | None:
        name, expiry = self._names.get(ticket, (None, 0))
        return name if time.time() < expiry else None

    def close(self, ticket: str) -> None:
        self._names.pop(ticket, None)


def mlflow_for(browser_url: str, listening_on: str, tracking: str, public: str) -> str | None:
    """MLflow's address, if a browser that shows the dashboard at `browser_url` can reach it."""
    address = urlsplit(public or tracking)
    same_machine = is_loopback(urlsplit(browser_url).hostname or "")
    if is_loopback(address.hostname or ""):
        reachable = same_machine
    else:  # the dashboard's own way to MLflow may lead through a private network
        reachable = bool(public) or (same_machine and is_loopback(listening_on))
    return address.geturl() if reachable and address.scheme in ("http", "https") else None
