"""`plumeline train`: check what can be checked at once, then run the MLflow Project."""

import os
from collections.abc import Mapping

from plumeline.core.settings import Settings
from plumeline.registry.runs import run_project
from plumeline.registry.versions import Registry

LAUNCHER = "PLUMELINE_LAUNCHER_PID"


def launch_training(settings: Settings, model: str, parameters: Mapping[str, str]) -> bool:
    os.environ |= {"PLUMELINE_HOME": str(settings.home), LAUNCHER: str(os.getpid())}
    return run_project(Registry(settings.tracking_uri), model, parameters)
