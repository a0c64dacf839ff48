"""`mlflow run` without a tracking URI makes a database in its own folder, which no node would ever read."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import psutil

_DATABASE = "mlflow.db"
_PASSED_ON = ("MLFLOW_TRACKING_URI", "MLFLOW_RUN_ID", "MLFLOW_EXPERIMENT_ID")


def _launcher_without_uri() -> psutil.Process | None:
    """The `mlflow run` that started this project, if its user named no tracking URI."""
    with suppress(psutil.Error):
        for parent in psutil.Process().parents():
            environment = parent.environ()
            if environment.get("MLFLOW_RUN_ID") != os.environ["MLFLOW_RUN_ID"]:
                words = [Path(word).name for word in parent.cmdline()]
                is_command = "mlflow" in words[:3] and "run" in words
                return parent if is_command and not environment.get("MLFLOW_TRACKING_URI") else None
    return None


def leave_default_store() -> bool:
    """If MLflow's default is all that chose the tracking URI, forget it and its run, and tell so."""
    if "MLFLOW_RUN_ID" not in os.environ or not (launcher := _launcher_without_uri()):
        return False
    for name in _PASSED_ON:
        os.environ.pop(name, None)
    # The launcher writes to its database until it ends, so a process that outlives it has to tidy up.
    command = [sys.executable, "-P", __file__, str(launcher.pid), str(Path(launcher.cwd(), _DATABASE))]
    subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True)
    return True


def _remove_after(launcher: psutil.Process, database: Path) -> None:
    """Only a database that this very launcher made, and that holds no run but its own."""
    started = launcher.create_time()
    launcher.wait()
    with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as connection:
        [created] = connection.execute("SELECT MIN(creation_time) / 1000.0 FROM experiments").fetchone()
        [runs] = connection.execute("SELECT COUNT(*) FROM runs").fetchone()
        [models] = connection.execute("SELECT COUNT(*) FROM registered_models").fetchone()
    if created >= started and runs == 1 and not models:
        database.unlink()


if __name__ == "__main__":
    _remove_after(psutil.Process(int(sys.argv[1])), Path(sys.argv[2]))
