"""The real servers, started as users start them."""

import http.client
import json
import os
import shutil
import subprocess
import sys
import threading
import time
import uuid
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
import requests
from prometheus_client.parser import text_string_to_metric_families

from plumeline import Client
from plumeline.processes.ports import free_ports
from plumeline.registry.versions import Registry
from support.media import smoke_photo

BIN = Path(sys.executable).parent
REPOSITORY = Path(__file__).resolve().parents[2]


def program(name, *places):
    """Skips the test without it, except in CI."""
    if found := shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, places)])):
        return found
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while True:
        with suppress(requests.RequestException):
            if result := condition():
                return result
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)


@contextmanager
def capped(process, megabytes):
    """The kernel refuses the process more than this much further memory."""
    before = process.rlimit(psutil.RLIMIT_DATA)
    process.rlimit(psutil.RLIMIT_DATA, (process.memory_info().data + megabytes * 2**20, before[1]))
    try:
        yield
    finally:
        process.rlimit(psutil.RLIMIT_DATA, before)


def clean_environment(**extra):
    own = {
        name: value for name, value in os.environ.items() if not name.startswith(("PLUMELINE_", "MLFLOW_"))
    }
    return (
        own
        | {"PATH": f"{BIN}{os.pathsep}{own['PATH']}"}
        | {name: str(value) for name, value in extra.items()}
    )


class Process:
    """A command with all that it starts, which carry its mark in their environment."""

    def __init__(self, command, environment, log, **options):
        self.mark, self.log = uuid.uuid4().hex, log
        with log.open("w") as output:
            # The JVM inherits only a few variables, those of PYTHON* among them.
            marked = environment | {"PYTHON_TEST_MARK": self.mark}
            self.popen = subprocess.Popen(
                list(map(str, command)), env=marked, stdout=output, stderr=output, **options
            )

    def family(self, *words):
        everyone = psutil.process_iter(["environ", "cmdline"])
        ours = [p for p in everyone if (p.info["environ"] or {}).get("PYTHON_TEST_MARK") == self.mark]
        return [p for p in ours if all(word in " ".join(p.info["cmdline"] or []) for word in words)]

    def wait_for(self, text, seconds=240):
        eventually(lambda: text in self.log.read_text() or self.popen.poll() is not None, seconds)
        assert text in self.log.read_text(), self.log.read_text()
        return self

    def kill(self, *words):
        for process in self.family(*words):
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def stop(self):
        self.popen.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.popen.wait(20)
        self.kill()


class Api:
    url = ""

    def get(self, path, **options):
        return requests.get(self.url + path, timeout=60, **options)

    def post(self, path, data=None, **options):
        return requests.post(self.url + path, data, timeout=120, **options)

    def begin_upload(self, path, length):
        """A connection that has sent its headers, and none of the body that they promise."""
        connection = http.client.HTTPConnection(self.url.removeprefix("http://"), timeout=60)
        connection.putrequest("POST", path)
        connection.putheader("Content-Length", str(length))
        connection.endheaders()
        return connection

    def counted(self, name="plumeline_requests_total", **labels):
        families = text_string_to_metric_families(self.get("/metrics").text)
        samples = (sample for family in families for sample in family.samples)
        return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())

    def status(self, model="dcnfyolo", **options):
        return next(
            status for status in self.get("/models", **options).json()["models"] if status["name"] == model
        )


class Node(Api):
    """`plumeline serve`."""

    def __init__(self, home, mlflow, **settings):
        [port] = free_ports(1)
        home.mkdir(exist_ok=True)
        self.url, self.home = f"http://127.0.0.1:{port}", home
        environment = clean_environment(
            PLUMELINE_HOME=home, MLFLOW_TRACKING_URI=mlflow, PLUMELINE_MODELS="dcnfyolo", **settings
        )
        self.process = Process([BIN / "plumeline", "serve", "--port", port], environment, home / "node.log")

    def __enter__(self):
        try:
            self.process.wait_for("is ready")
        except BaseException:
            self.process.stop()
            raise
        return self

    def __exit__(self, *_):
        self.process.stop()


class Stack(Api):
    """`plumeline up`."""

    def __init__(self, home, command=(BIN / "plumeline",), **settings):
        self.home, self.command, ports = home, command, free_ports(3)
        self.url, self.mlflow, self.dashboard = (f"http://127.0.0.1:{port}" for port in ports)
        self.arguments = [
            "up",
            "--api-port",
            ports[0],
            "--mlflow-port",
            ports[1],
            "--dashboard-port",
            ports[2],
        ]
        self.environment = clean_environment(**{"PLUMELINE_HOME": home, "PLUMELINE_WORKERS": 1} | settings)

    def start(self):
        self.process = self.spawn(*self.arguments)
        self.process.wait_for("is ready")
        self.registry, self.client = Registry(self.mlflow), Client(self.url)
        return self

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.process.stop()
            raise

    def __exit__(self, *_):
        self.process.stop()

    def spawn(self, *arguments):
        return Process(
            [*self.command, *arguments],
            self.environment,
            self.home.parent / f"{uuid.uuid4().hex}.log",
            cwd=self.home.parent,
        )

    def run(self, *arguments, status=0):
        command = list(map(str, [*self.command, *arguments]))
        done = subprocess.run(
            command, env=self.environment, cwd=self.home.parent, capture_output=True, text=True, timeout=400
        )
        assert done.returncode == status and "Traceback" not in done.stderr, done.stdout + done.stderr
        return done

    def json(self, *arguments, status=0):
        return json.loads(self.run(*arguments, "--json", status=status).stdout)

    def history(self, model="dcnfyolo"):
        return self.json("models", model)["models"][0]["history"]


class Load:
    """Clients that send a photo over and over, with no retries, and count what comes back."""

    def __init__(self, api, clients=4, pause=0.02, model="dcnfyolo", **options):
        self.statuses, self.versions, self._done = Counter(), Counter(), threading.Event()
        arguments = api, f"/predictions/{model}", pause, options
        self._threads = [threading.Thread(target=self._send, args=arguments) for _ in range(clients)]

    def _send(self, api, path, pause, options):
        photo = smoke_photo((320, 240))
        while not self._done.wait(pause):
            try:
                response = api.post(path, photo, **options)
            except requests.RequestException as error:
                self.statuses[type(error).__name__] += 1
                continue
            self.statuses[response.status_code] += 1
            if response.ok:
                self.versions[response.json()["model"]["version"]] += 1

    def more(self, count=10):
        """Wait until that many further requests have succeeded."""
        target = self.statuses[200] + count
        eventually(lambda: self.statuses[200] >= target)

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        self.more()
        return self

    def __exit__(self, *_):
        self._done.set()
        for thread in self._threads:
            thread.join()
