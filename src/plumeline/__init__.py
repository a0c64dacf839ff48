"""Plumeline takes smoke models from training to production."""

import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from plumeline.client import Client

__all__ = ["Client"]
__version__ = "0.1.0"

# Dependencies read these when they are imported, and child processes inherit them.
for _name, _value in {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "OPENVINO_TELEMETRY_OPTOUT": "1",
    "NNCF_CI": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
}.items():
    os.environ.setdefault(_name, _value)

# A company's proxy cannot reach this machine's own servers, and must not be sent the photos meant for them.
_direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or ""
if _direct != "*":
    os.environ["no_proxy"] = ",".join(
        dict.fromkeys(filter(None, [*_direct.split(","), "127.0.0.1", "localhost", "::1"]))
    )


def __getattr__(name: str) -> Any:
    if name == "Client":
        from plumeline.client import Client

        return Client
    raise AttributeError(name)
