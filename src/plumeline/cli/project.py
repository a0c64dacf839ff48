"""The command line of the MLflow Projects' entry scripts."""

import argparse
import ctypes
import os
import platform
import signal
import threading
import time
from pathlib import Path

import psutil

from plumeline.cli import output
from plumeline.cli.exiting import skip_last_collection
from plumeline.core.errors import InvalidRequest
from plumeline.core.hardware import usable_cores
from plumeline.core.settings import load_settings
from plumeline.lifecycle.launch import LAUNCHER
from plumeline.registry.stray import leave_default_store


def keep_freed_memory() -> None:
    """glibc hands each large tensor back to the system, and a CPU step then spends a fifth on page faults."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(mmap_max, 0)
        mallopt(trim_threshold, 2**31 - 1)


def _end_with(launcher: psutil.Process) -> None:
    """MLflow starts a project in a process group of its own, which would outlive a killed launcher."""
    while launcher.is_running() and launcher.status() != psutil.STATUS_ZOMBIE:
        time.sleep(0.5)
    os.kill(os.getpid(), signal.SIGKILL)


def _parse(model: str) -> tuple[argparse.Namespace, dict[str, str]]:
    parser = argparse.ArgumentParser(
        f"{model}/train.py", allow_abbrev=False, epilog="Any recipe parameter: --NAME VALUE"
    )
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--preset", default="fast")
    parser.add_argument("--negatives", type=Path)
    parser.add_argument("--smoke_class")
    parser.add_argument("--from", dest="parent")
    parser.add_argument("--teacher")
    parser.add_argument("--unlabelled", type=Path)
    known, rest = parser.parse_known_args()
    if len(rest) % 2 or not all(name.startswith("--") for name in rest[::2]):
        raise InvalidRequest(f"Give parameters as --NAME VALUE, not as {' '.join(rest)}.")
    return known, {
        name[2:].replace("-", "_"): value for name, value in zip(rest[::2], rest[1::2], strict=True)
    }


def run_project(model: str) -> None:
    skip_last_collection()
    with output.one_line_errors():
        arguments, options = _parse(model)
        if launcher := os.environ.get(LAUNCHER):
            threading.Thread(target=_end_with, args=(psutil.Process(int(launcher)),), daemon=True).start()
        if leave_default_store():
            output.say(f"No tracking URI was given, so this run goes to {load_settings().tracking_uri}.")
        keep_freed_memory()
        os.environ.setdefault("OMP_NUM_THREADS", str(usable_cores()))
        from plumeline.cli.trained import summarise
        from plumeline.datasets.loading import Source
        from plumeline.lifecycle.teacher import Observer
        from plumeline.lifecycle.train import Request, train

        source = Source(arguments.data, arguments.negatives, arguments.smoke_class)
        request = Request(
            model,
            source,
            arguments.preset,
            arguments.parent,
            options,
            arguments.teacher,
            arguments.unlabelled,
        )
        with output.progress(f"Training {model}", shown=os.environ.get("RANK", "0") == "0") as tell:
            outcome = train(load_settings(), request, Observer(output.say, tell))
        if outcome:
            number, packed = outcome
            summarise(number, packed.spec, packed.evaluation)
