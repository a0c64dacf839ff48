"""Settings, from `PLUMELINE_*` environment variables."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from plumeline.core.addresses import origin_of
from plumeline.core.defaults import API_PORT, MLFLOW_PORT
from plumeline.core.errors import InvalidRequest, in_one_line

Listed = Annotated[list[str], NoDecode]
ADDRESSES = "addresses.json"
"""Where `plumeline up` notes its ports, in the home folder, for other commands to find."""


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="PLUMELINE_", env_ignore_empty=True, validate_default=True)

    home: Path = Path("~/.plumeline")
    url: str = ""
    tracking_uri: str = Field(default="", validation_alias="MLFLOW_TRACKING_URI", repr=False)
    api_key: Listed = Field(default=[], repr=False)
    """A node accepts each of them; a client sends the first."""
    allowed_origins: Listed = []
    """The web pages that may call the API."""
    admin_secret: str = Field(default="", repr=False)
    mlflow_ui: str = ""
    """MLflow's address as browsers see it, if that differs from the tracking URI."""
    database: str = Field(default="", repr=False)
    """The URL of the PostgreSQL that keeps cameras and alarms. Without it, they are in the home folder."""

    models: Listed = []
    """Those that a node serves. Empty means all."""
    model_store: Path | None = None
    device: Literal["auto", "cpu", "cuda"] = "auto"
    workers: int | None = Field(default=None, ge=1)
    quiet_seconds: float = Field(default=60, gt=0)
    max_loaded: int = Field(default=2, ge=1)
    max_stored: int = Field(default=12, ge=1)
    max_requests: int = Field(default=32, ge=1)
    max_videos: int = Field(default=2, ge=1)
    request_memory: int = Field(default=3584, ge=256)
    """In megabytes, for all requests together."""
    token_minutes: float = Field(default=60, gt=0)

    @field_validator("api_key", "allowed_origins", "models", mode="before")
    @classmethod
    def _split(cls, value: Any) -> Any:
        return (
            [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value
        )

    @field_validator("allowed_origins")
    @classmethod
    def _as_origins(cls, pages: list[str]) -> list[str]:
        return [origin_of(page) for page in pages]

    def model_post_init(self, context: Any) -> None:
        self.home = self.home.expanduser().resolve()
        local = {}
        with suppress(OSError, ValueError):  # `up` has not run, or ran on a full disk
            local = json.loads((self.home / ADDRESSES).read_bytes())
        self.url = (self.url or local.get("api", f"http://127.0.0.1:{API_PORT}")).rstrip("/")
        self.tracking_uri = self.tracking_uri or local.get("mlflow", f"http://127.0.0.1:{MLFLOW_PORT}")

    @property
    def store(self) -> Path:
        return (self.model_store or self.home / "model_store").expanduser().resolve()


def load_settings(**overrides: Any) -> Settings:
    try:
        return Settings(**overrides)
    except ValidationError as error:
        raise InvalidRequest(f"A PLUMELINE_ variable is not valid. {in_one_line(error)}.") from None
