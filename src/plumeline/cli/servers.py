"""The commands that start servers, and the one that registers the starters."""

import logging
import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from plumeline.cli import output
from plumeline.core.defaults import API_PORT, DASHBOARD_PORT, MLFLOW_PORT

Host = Annotated[
    str, Option(help="The address to listen on. Beyond loopback, the API needs PLUMELINE_API_KEY.")
]
Port = Annotated[int, Option(min=1, max=65535)]
_CAMERAS_HELP = "A cameras.yaml, or demo for generated cameras."


def _show_log() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%H:%M:%S"))
    log = logging.getLogger("plumeline")
    log.handlers, log.level, log.propagate = [handler], logging.INFO, False


def up(
    home: Annotated[
        Path | None, Option(help="Where everything is kept. PLUMELINE_HOME or ~/.plumeline by default.")
    ] = None,
    api_port: Port = API_PORT,
    mlflow_port: Port = MLFLOW_PORT,
    dashboard_port: Port = DASHBOARD_PORT,
    host: Host = "127.0.0.1",
    cameras: Annotated[
        Path | None, Option(metavar="FILE", help=f"Watch cameras too. {_CAMERAS_HELP}")
    ] = None,
) -> None:
    """Run MLflow, a serving node and the dashboard until Ctrl-C."""
    from plumeline.core.settings import load_settings
    from plumeline.launcher.up import Ports, up

    _show_log()
    up(
        load_settings(**({"home": home} if home else {})),
        host,
        Ports(api_port, mlflow_port, dashboard_port),
        output.say,
        cameras,
    )


def watch(
    file: Annotated[Path, Argument(metavar="FILE", help=_CAMERAS_HELP)],
    test: Annotated[
        bool, Option("--test", help="Look at each camera once, send a test message, and stop.")
    ] = False,
) -> None:
    """Watch cameras through the API at PLUMELINE_URL, and store and deliver their alarms."""
    from plumeline.core.settings import load_settings
    from plumeline.launcher.watch import try_cameras, watch

    if not test:
        _show_log()
        watch(load_settings(), file)
        return
    findings = try_cameras(load_settings(), file)
    for finding in findings:
        output.say(f"{'ok    ' if finding.passed else 'FAILED'} {finding.subject}: {finding.text}")
    if not all(finding.passed for finding in findings):
        raise Exit(output.REFUSED)


def serve(
    host: Host = "127.0.0.1",
    port: Annotated[int, Option("--port", "--api-port", min=1, max=65535)] = API_PORT,
) -> None:
    """Run a serving node alone, against MLFLOW_TRACKING_URI."""
    from plumeline.core.settings import load_settings
    from plumeline.launcher.serve import serve

    _show_log()
    serve(load_settings(), host, port, output.say)


def dashboard(host: Host = "127.0.0.1", port: Port = DASHBOARD_PORT) -> None:
    """Run the dashboard alone, against PLUMELINE_URL and MLFLOW_TRACKING_URI."""
    from plumeline.launcher.dashboard import dashboard_command
    from plumeline.processes.ports import listen

    listen(host, port, "--port").close()
    command = dashboard_command(host, port)
    os.execv(command[0], command)


def starters() -> None:
    """Register this release's starter models, once. `up` does this by itself."""
    from plumeline.core.settings import load_settings
    from plumeline.lifecycle.starters import register_starters
    from plumeline.registry.versions import Registry

    filled = register_starters(Registry(load_settings().tracking_uri))
    output.say(
        f"Registered starters for {' and '.join(filled)}."
        if filled
        else "The registry already has its models."
    )
