"""The Python client of the HTTP API."""

import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, nullcontext
from typing import Any, Literal, Self
from urllib.parse import quote

import requests
from requests.adapters import HTTPAdapter
from requests.exceptions import InvalidSchema, InvalidURL, MissingSchema
from urllib3 import Retry
from urllib3.exceptions import ReadTimeoutError

from plumeline.core.errors import InvalidRequest, Unavailable, from_body
from plumeline.core.settings import load_settings
from plumeline.schema.pictures import Picture, as_file
from plumeline.schema.prediction import Box, Reply
from plumeline.schema.shadow import Judgement
from plumeline.schema.status import NodeStatus
from plumeline.schema.video_lines import VIDEO_LINE, ErrorLine, FrameLine, Summary, VideoLine

Media = bytes | str | os.PathLike[str]
"""A file's bytes, or its path."""
Tile = bool | int | str | None
"""False for one pass, True, or a tile's side in pixels. None and "auto" look closer at a large frame."""


class _Retry(Retry):
    """A request that timed out is not sent again, or the caller would wait several times `timeout`."""

    def increment(self, *arguments: Any, **options: Any) -> Self:
        if isinstance(options.get("error"), ReadTimeoutError):
            raise options["error"]
        return super().increment(*arguments, **options)


class Client:
    """Raises the subclasses of `plumeline.core.errors.PlumelineError`.

    A prediction changes nothing on the server, so a busy, restarting or unreachable one is tried again.
    """

    def __init__(
        self, url: str | None = None, api_key: str | None = None, timeout: float = 150, retries: int = 3
    ) -> None:
        settings = load_settings()
        self.url = (url or settings.url).rstrip("/")
        self._timeout = timeout
        self._session = requests.Session()
        retry = _Retry(
            retries,
            allowed_methods=None,
            status_forcelist=(429, 502, 503),
            backoff_factor=0.1,
            retry_after_max=30,
            raise_on_status=False,
        )
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, HTTPAdapter(max_retries=retry))
        # Reading the proxy settings once, not for each request, saves a millisecond a call.
        environment = self._session.merge_environment_settings(self.url, {}, None, None, None)
        self._session.proxies = environment["proxies"]
        self._session.verify = environment["verify"]
        self._session.trust_env = False
        if key := api_key or next(iter(settings.api_key), None):
            self._session.headers["Authorization"] = f"Bearer {key}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._session.close()

    def _unreachable(self) -> Unavailable:
        return Unavailable(
            f"Plumeline is not answering at {self.url}. Start it with plumeline up, or set PLUMELINE_URL."
        )

    def _request(
        self, path: str, media: Media | None = None, stream: bool = False, **query: Any
    ) -> requests.Response:
        method = "GET" if media is None else "POST"
        timeout = min(self._timeout, 30), self._timeout
        with nullcontext(media) if media is None or isinstance(media, bytes) else open(media, "rb") as body:  # noqa: PTH123
            try:
                response = self._session.request(
                    method, self.url + path, query, body, timeout=timeout, stream=stream
                )
            except (InvalidSchema, InvalidURL, MissingSchema) as error:
                raise InvalidRequest(
                    f"{self.url} is not an address such as http://host:8080. Check PLUMELINE_URL."
                ) from error
            except requests.RequestException as error:
                raise self._unreachable() from error
        if not response.ok or (media is not None and "x-model-name" not in response.headers):
            raise self._error_in(response)
        return response

    def _error_in(self, response: requests.Response) -> Exception:
        try:
            return from_body(response.json())
        except (ValueError, KeyError, TypeError):
            return Unavailable(
                f"{self.url} answered {response.status_code}, and not as Plumeline does. Check PLUMELINE_URL."
            )

    def status(self) -> NodeStatus:
        response = self._request("/models")
        try:
            return NodeStatus.model_validate_json(response.content)
        except ValueError:
            raise self._error_in(response) from None

    def predict(
        self,
        model: str,
        image: Media | Picture,
        ref: int | str | None = None,
        *,
        confidence: float | None = None,
        tile: Tile = None,
        ignore: Sequence[Box] = (),
        shadow: bool = True,
    ) -> Reply:
        """`ref` is a version number or an alias; the live champion answers by default.

        `shadow=False` keeps the picture from the model's shadow.
        """
        query = _query(confidence, tile, ignore) | ({} if shadow else {"shadow": False})
        response = self._request(_path("predictions", model, ref), _media(image), **query)
        return Reply.model_validate_json(response.content)

    def ask_shadow(
        self,
        image: Media | Picture,
        champion: Reply,
        *,
        confidence: float | None = None,
        tile: Tile = None,
        dropped: int = 0,
    ) -> Reply:
        """The shadow's reply to a picture that got `champion` from `predict` with `shadow=False`.

        `dropped` is how many such pictures were never sent since the last call.
        Raises NotFound if the model has no shadow, and Overloaded if the node dropped the picture.
        """
        judged = Judgement.of(champion)
        query = _query(confidence, tile, ())
        query.update(champion_smoke=judged.smoke, champion_seconds=judged.seconds, dropped=dropped)
        response = self._request(_path("shadow", champion.model.name, None), _media(image), **query)
        return Reply.model_validate_json(response.content)

    def render(
        self,
        model: str,
        image: Media | Picture,
        ref: int | str | None = None,
        *,
        format: Literal["overlay", "mask"] = "overlay",
        confidence: float | None = None,
        tile: Tile = None,
        ignore: Sequence[Box] = (),
    ) -> bytes:
        """The annotated image as a JPEG, or its mask as a PNG."""
        query = _query(confidence, tile, ignore)
        return self._request(_path("predictions", model, ref), _media(image), format=format, **query).content

    def video(
        self,
        model: str,
        video: Media,
        ref: int | str | None = None,
        *,
        fps: float | None = None,
        interval: float | None = None,
        confidence: float | None = None,
        tile: Tile = None,
        ignore: Sequence[Box] = (),
    ) -> Iterator[FrameLine | Summary]:
        """A line for each sampled frame, and then the summary.

        A video that is damaged, or blind throughout, raises at its end, with the summary as the error's
        `partial`. That summary is also yielded first if it holds an alarm, and never if it holds none.
        """
        lines = self.video_through(
            [(model, ref)], video, fps=fps, interval=interval, confidence=confidence, tile=tile, ignore=ignore
        )
        with closing(lines):
            for line in lines:
                if isinstance(line, ErrorLine):
                    if line.partial.alarms:
                        yield line.partial
                    raise line.error()
                yield line

    def video_through(
        self,
        versions: Sequence[tuple[str, int | str | None]],
        video: Media,
        *,
        fps: float | None = None,
        interval: float | None = None,
        confidence: float | None = None,
        tile: Tile = None,
        ignore: Sequence[Box] = (),
    ) -> Generator[VideoLine, None, None]:
        """One video, sent and decoded once, through up to four pairs of a model and a ref.

        Each frame has a line for each, in their order. Each ends with a summary or an error line.
        """
        first, *others = versions
        also = [model if ref is None else f"{model}/{ref}" for model, ref in others]
        query = _query(confidence, tile, ignore) | {"fps": fps, "interval": interval, "also": also}
        unfinished = len(versions)
        with self._request(_path("videos", *first), video, stream=True, **query) as response:
            try:
                for text in response.iter_lines(chunk_size=2**16):
                    yield (line := VIDEO_LINE.validate_json(text))
                    if not isinstance(line, FrameLine) and not (unfinished := unfinished - 1):
                        return
            except requests.RequestException as error:
                raise self._unreachable() from error
        raise Unavailable("The server stopped before the end of the video. Send it again.")


def _media(image: Media | Picture) -> Media:
    if isinstance(image, bytearray | memoryview):
        return bytes(image)
    return image if isinstance(image, bytes | str | os.PathLike) else as_file(image)


def _query(confidence: float | None, tile: Tile, ignore: Sequence[Box]) -> dict[str, Any]:
    """The server reads and checks them."""
    return {"confidence": confidence, "tile": tile, "ignore": [",".join(map(str, zone)) for zone in ignore]}


def _path(route: str, model: str, ref: int | str | None) -> str:
    return "".join(f"/{quote(str(part), safe='')}" for part in (route, model, ref) if part is not None)
