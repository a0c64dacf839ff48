"""How the dashboard is started."""

import os
import sys

from plumeline.core.addresses import is_loopback
from plumeline.core.assets import asset


def dashboard_command(host: str, port: int) -> list[str]:
    """The rest of its configuration is in `dashboard/.streamlit/config.toml`."""
    command = [sys.executable, "-m", "streamlit", "run", str(asset("dashboard") / "app.py")]
    command += [f"--server.address={host}", f"--server.port={port}"]
    if is_loopback(host):  # or a web page could reach it through DNS rebinding
        proxies = os.environ.get("STREAMLIT_SERVER_ALLOWED_HOSTS", "").split()  # options would override it
        names = dict.fromkeys([host, "localhost", "127.0.0.1", *proxies])
        command += [f"--server.allowedHosts={name}" for name in names]
    return command
