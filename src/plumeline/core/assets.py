"""The top-level folders that the wheel carries as data."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]


def asset(name: str) -> Path:
    packed = _PACKAGE / "_assets"
    return (packed if packed.is_dir() else _PACKAGE.parents[1]) / name
