"""URLs that hold passwords and tokens: reading them as people type them, and keeping them out of sight."""

import os
import re
from urllib.parse import quote, unquote, urlsplit

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_DELIMITERS = re.compile(r"[:/@?&=#;]")
_SHORTEST_SECRET = 3
_ESCAPING = "Put a password in a variable, as in user:${PASSWORD}@host, and write any other @ as %40"


def expand(text: str) -> str:
    """Fill in each ${NAME}. In a URL's credentials or query, its special characters are escaped."""

    def value_of(match: re.Match[str]) -> str:
        if not (value := os.environ.get(match[1])):
            raise ValueError(f"the variable {match[1]} is not set. Set it, and start the watcher again")
        _, in_url, before = text[: match.start()].partition("://")
        if in_url and ("?" in before or "@" in text[match.end() :].partition("/")[0]):
            return quote(value, safe="" if ":" in before else ":")  # it may be both user and password
        return value

    return _VARIABLE.sub(value_of, text)


def _escape_credentials(rest: str) -> str:
    """`rest` follows the scheme. A typed password may hold any character, if only one reading is possible."""
    authority, _, path = rest.partition("/")
    if ":" not in authority.partition("?")[0] or authority.startswith("["):
        return rest
    if "@" in path and ("@" in authority or authority.rpartition(":")[2].isdecimal()):
        raise ValueError(f"it is unclear which @ ends the password. {_ESCAPING}")
    credentials, at, place = rest.rpartition("@")
    return quote(unquote(credentials), safe=":") + at + place


def tidy(url: str) -> str:
    scheme, _, rest = url.partition("://")
    url = f"{scheme.lower()}://{_escape_credentials(rest)}"
    try:
        parts = urlsplit(url)
        valid = bool(parts.hostname) and parts.port != 0 and " " not in parts.netloc
    except ValueError:
        valid = False
    if not valid:
        raise ValueError(f"the URL has no valid host and port. {_ESCAPING}")
    return url


def origin(url: str) -> str:
    """All that is ever shown of a URL, since cameras and webhooks also take passwords in the path."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


def without_password(url: str) -> str:
    return re.sub(r"(://[^:/@]*):[^/]*@", r"\1@", url, count=1)


def scrub(text: str, url: str) -> str:
    """A library's message, on one line and without any piece of the URL, escaped or not."""
    escaped = _DELIMITERS.split(url.partition("://")[2])
    pieces = {*escaped, *map(unquote, escaped)}
    text = re.sub(r"\w+://\S+", "its URL", text)
    for piece in sorted(pieces, key=len, reverse=True):
        if len(piece) >= _SHORTEST_SECRET:
            text = text.replace(piece, "***")
    return " ".join(text.split())[:200].rstrip(".")


def explain(error: Exception, url: str) -> str:
    """Why a connection failed, in words that are safe to show."""
    if isinstance(error, TimeoutError):
        return "no answer in time"
    if isinstance(cause := getattr(error, "os_error", error), ConnectionError) and cause.errno:
        return os.strerror(cause.errno)
    return scrub(getattr(cause, "strerror", None) or str(error), url) or type(error).__name__
