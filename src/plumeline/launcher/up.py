"""`plumeline up`: MLflow, a serving node, the dashboard and any cameras' watcher on one machine."""

import asyncio
import importlib
import json
import os
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

import requests

from plumeline.core.addresses import url_of
from plumeline.core.errors import InvalidRequest, Unavailable
from plumeline.core.settings import ADDRESSES, Settings
from plumeline.launcher import serve
from plumeline.launcher.dashboard import dashboard_command
from plumeline.processes.child import Child
from plumeline.processes.lifetime import on_stop_signal, sole_user
from plumeline.processes.ports import listen

if TYPE_CHECKING:
    from plumeline.serving.node import Node

_LOOPBACK = "127.0.0.1"
_START_SECONDS = 120
_RESTART_SECONDS = 5


@dataclass(frozen=True)
class Ports:
    api: int
    mlflow: int
    dashboard: int


class _Service:
    def __init__(
        self, child: Child, command: list[str], environment: dict[str, str], health: str = ""
    ) -> None:
        self.child = child
        self._command = command
        self._environment = environment
        self._health = health

    def start(self) -> None:
        self.child.start(self._command, os.environ | self._environment, self.child.log.parent)

    def wait(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while self.child.running and time.monotonic() < deadline:
            with suppress(requests.RequestException):
                if requests.get(self._health, timeout=2).ok:
                    return
            time.sleep(0.1)
        raise Unavailable(f"{self.child.name} did not start. See {self.child.log}.")


def _mlflow(child: Child, home: Path, port: int) -> _Service:
    """Artifacts go through the server, so the database holds no path and the home can be moved."""
    command = [sys.executable, "-m", "plumeline.registry.server", "server"]
    command += ["--host", _LOOPBACK, "--port", str(port), "--workers", "1"]
    command += ["--backend-store-uri", f"sqlite:///{quote(str(home), safe='/ ')}/mlflow.db"]
    command += ["--artifacts-destination", (home / "artifacts").as_uri(), "--uvicorn-opts", "--no-access-log"]
    environment = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    return _Service(child, command, environment, f"{url_of(_LOOPBACK, port)}/health")


def _add_starters(
    child: Child, settings: Settings, environment: dict[str, str], say: Callable[[str], None]
) -> None:
    """In a process of its own, so that this one never holds PyTorch."""
    from plumeline.lifecycle.starters import models_without_starters
    from plumeline.registry.versions import Registry

    if models_without_starters(registry := Registry(settings.tracking_uri)):
        say("Registering the starter models.")
        child.start([sys.executable, "-m", "plumeline", "starters"], os.environ | environment, settings.home)
        while child.running:
            time.sleep(0.1)
        if models_without_starters(registry):
            raise Unavailable(f"The starter models could not be registered. See {child.log}.")


def _watcher(child: Child, cameras: Path, environment: dict[str, str]) -> _Service:
    """A bad file is refused here, before anything slow starts."""
    from plumeline.cameras.config.reader import ConfigFile

    command = [sys.executable, "-m", "plumeline", "watch", str(ConfigFile(cameras).path)]
    return _Service(child, command, environment)


def _banner(addresses: dict[str, str], settings: Settings, watcher: _Service | None) -> str:
    cameras = (
        f"  Cameras    {addresses['dashboard']}/cameras, with a log in {watcher.child.log}\n"
        if watcher
        else ""
    )
    key = ' -H "Authorization: Bearer $PLUMELINE_API_KEY"' if settings.api_key else ""
    return (
        f"Plumeline is ready. Ctrl-C stops it.\n"
        f"  Dashboard  {addresses['dashboard']}\n"
        f"{cameras}"
        f"  API        {addresses['api']}/docs\n"
        f"  MLflow     {addresses['mlflow']}\n"
        f"  Home       {settings.home}\n"
        f"Try: curl{key} -T photo.jpg {addresses['api']}/predictions/dcnfyolo"
    )


def up(
    settings: Settings, host: str, ports: Ports, say: Callable[[str], None], cameras: Path | None = None
) -> None:
    if len({ports.api, ports.mlflow, ports.dashboard}) < 3:
        raise InvalidRequest("The API, MLflow and the dashboard each need a port of their own.")
    on_stop_signal(lambda *_: sys.exit(0))  # unwinds through the clean-up below
    with ExitStack() as stack:
        stack.enter_context(sole_user(settings.home, "use another --home"))
        names = "mlflow", "dashboard", "starters", "watcher"
        children = {name: Child(name, settings.home / "logs") for name in names}
        for child in children.values():
            child.stop(patience=1)  # what a killed `up` left would hold the ports
            stack.callback(child.stop)
        listener = stack.enter_context(serve.claimed(settings, host, ports.api, "--api-port"))
        listen(_LOOPBACK, ports.mlflow, "--mlflow-port").close()
        listen(host, ports.dashboard, "--dashboard-port").close()

        addresses = {
            "api": url_of(host, ports.api),
            "mlflow": url_of(_LOOPBACK, ports.mlflow),
            "dashboard": url_of(host, ports.dashboard),
        }
        (settings.home / ADDRESSES).write_text(json.dumps(addresses))
        settings.url, settings.tracking_uri = addresses["api"], addresses["mlflow"]
        environment = {
            "PLUMELINE_HOME": str(settings.home),
            "PLUMELINE_URL": settings.url,
            "MLFLOW_TRACKING_URI": settings.tracking_uri,
        }
        mlflow = _mlflow(children["mlflow"], settings.home, ports.mlflow)
        health = f"{addresses['dashboard']}/_stcore/health"
        dashboard = _Service(
            children["dashboard"], dashboard_command(host, ports.dashboard), environment, health
        )
        watcher = _watcher(children["watcher"], cameras, environment) if cameras else None
        started = [mlflow, dashboard]

        async def announce(node: "Node") -> None:
            ready = asyncio.ensure_future(serve.until_ready(node, say))
            if watcher:  # if the node is not ready by then, the cameras must say so
                await asyncio.wait([ready], timeout=_START_SECONDS)
                await asyncio.to_thread(watcher.start)
                started.append(watcher)
            await ready
            say(_banner(addresses, settings, watcher))

        async def restart() -> None:
            while True:
                await asyncio.sleep(_RESTART_SECONDS)
                for service in (service for service in started if not service.child.running):
                    say(f"{service.child.name} has stopped (see {service.child.log}). Starting it again.")
                    with suppress(OSError):
                        await asyncio.to_thread(service.start)

        async def alongside(node: "Node") -> None:
            await asyncio.gather(announce(node), restart())

        say("Starting MLflow, TorchServe and the dashboard.")
        mlflow.start()
        dashboard.start()
        importlib.import_module("plumeline.launcher.node")  # while MLflow starts
        mlflow.wait()
        _add_starters(children["starters"], settings, environment, say)
        dashboard.wait()
        serve.run(settings, listener, alongside)
