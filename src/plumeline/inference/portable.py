"""The predictor's code as a wheel, for places that lack Plumeline.

A requirement by name would fetch whatever a package index holds under that name, so the code travels along.
"""

import base64
import hashlib
import zipfile
from importlib.metadata import version
from pathlib import Path

import plumeline

_NEEDED = (
    "numpy", "opencv-python-headless", "openvino", "pillow", "pillow-heif", "pycocotools", "pydantic",
    "pydantic-settings", "simplejpeg",
)  # fmt: skip
_PACKAGE = Path(plumeline.__file__).parent
_NAME = f"plumeline-{plumeline.__version__}"


def requirements() -> list[str]:
    """What the predictor needs on a CPU, at the releases that are installed here."""
    return [f"{name}=={version(name)}" for name in _NEEDED]


def _record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"


def modules() -> dict[str, bytes]:
    """Each source file, by its path from the package's parent."""
    paths = sorted(file.relative_to(_PACKAGE.parent) for file in _PACKAGE.rglob("*.py"))
    return {p.as_posix(): (_PACKAGE.parent / p).read_bytes() for p in paths if "_assets" not in p.parts}


def write_wheel(folder: Path) -> Path:
    """It declares no dependencies: `requirements` are its own."""
    info = f"{_NAME}.dist-info"
    metadata = f"Metadata-Version: 2.1\nName: plumeline\nVersion: {plumeline.__version__}\n"
    files = modules() | {
        f"{info}/METADATA": metadata.encode(),
        f"{info}/WHEEL": b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    record = "".join(_record_line(*entry) for entry in files.items()) + f"{info}/RECORD,,\n"
    wheel = folder / f"{_NAME}-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in (files | {f"{info}/RECORD": record.encode()}).items():
            archive.writestr(name, content)
    return wheel
