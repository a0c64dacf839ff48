"""Pausing a worker."""

import subprocess
import sys
import time

import psutil
import pytest

from plumeline.processes.pause import paused

PAUSER = """
import sys, psutil
from plumeline.processes.pause import paused
with paused(psutil.Process(int(sys.argv[1]))):
    input()
"""


@pytest.fixture
def worker():
    with psutil.Popen(["sleep", "60"]) as process:
        yield process
        process.kill()


def becomes(process, status):
    deadline = time.monotonic() + 30
    while process.status() != status and time.monotonic() < deadline:
        time.sleep(0.01)
    return process.status() == status


def test_a_pause_ends_with_its_block_and_leaves_no_file_open(worker):
    files = psutil.Process().num_fds()
    with paused(worker):
        assert becomes(worker, psutil.STATUS_STOPPED)
    assert becomes(worker, psutil.STATUS_SLEEPING) and psutil.Process().num_fds() <= files


def test_a_pause_ends_when_whoever_made_it_is_killed(worker):
    with subprocess.Popen([sys.executable, "-c", PAUSER, str(worker.pid)], stdin=subprocess.PIPE) as pauser:
        assert becomes(worker, psutil.STATUS_STOPPED)
        pauser.kill()
    assert becomes(worker, psutil.STATUS_SLEEPING)


def test_a_process_that_has_ended_is_passed_over():
    (process := psutil.Popen(["true"])).wait()
    with paused(process):
        assert not process.is_running()
