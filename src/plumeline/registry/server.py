"""The `mlflow` command, except that `mlflow server` becomes its web server instead of waiting beside it.

The waiting process would hold 200 MB. It has no other work where jobs are turned off, as they are under `up`.
"""

import os
from collections.abc import Mapping

import mlflow.cli
import mlflow.server


def _become(command: list[str], extra_env: Mapping[str, str], **_: object) -> None:
    os.execvpe(command[0], command, {**os.environ, **extra_env})


if __name__ == "__main__":
    mlflow.server._exec_cmd = _become  # type: ignore[assignment]
    mlflow.cli.cli()
