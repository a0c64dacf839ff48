"""compose.yaml's own commands and environments as plain processes, the manifests, and the wheel."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import tomllib
import zipfile
from contextlib import ExitStack
from pathlib import Path

import boto3
import kubernetes_validate
import pytest
import requests
import yaml
from support.browser import open_page
from support.media import smoke_photo
from support.postgres import Postgres
from support.servers import REPOSITORY, Api, Load, Process, Stack, clean_environment, eventually, program

from plumeline.processes.ports import free_ports

SECRETS = {
    "POSTGRES_PASSWORD": "p@ss/word #1",
    "MLFLOW_ADMIN_PASSWORD": "a-long-admin-password",
    "MLFLOW_SECRET_KEY": "signing-key",
    "PLUMELINE_API_KEY": "api-key",
    "PLUMELINE_ADMIN_SECRET": "engineers-only",
}
KEY = {"headers": {"Authorization": "Bearer api-key"}}


def compose_config(*files, **variables):
    command = [
        program("docker-compose"),
        "--env-file",
        os.devnull,
        *(f"--file={REPOSITORY / f}" for f in ("compose.yaml", *files)),
    ]
    return subprocess.run(
        [*command, "config", "--format=json"],
        env=clean_environment(**variables),
        capture_output=True,
        text=True,
    )


def test_compose_has_no_default_password_and_publishes_only_on_loopback():
    for name in list(SECRETS)[:4]:
        assert name in compose_config(**SECRETS | {name: ""}).stderr
    services = json.loads(compose_config("deploy/compose.gpu.yaml", **SECRETS).stdout)["services"]
    published = {
        name: [(p["host_ip"], p["target"]) for p in service.get("ports", [])]
        for name, service in services.items()
    }
    assert published == {
        "postgres": [],
        "starters": [],
        "mlflow": [("127.0.0.1", 5000)],
        "node": [("127.0.0.1", 8080)],
        "dashboard": [("127.0.0.1", 8501)],
    }
    assert [name for name, service in services.items() if "build" in service] == ["mlflow"]
    assert all("healthcheck" in service for name, service in services.items() if name != "starters")
    assert services["node"]["deploy"]["resources"]["reservations"]["devices"][0]["capabilities"] == ["gpu"]


@pytest.mark.parametrize("overlay", ["base", "gpu", "cameras"])
def test_the_kubernetes_manifests_match_their_schemas(overlay):
    built = subprocess.check_output(
        [program("kubectl"), "kustomize", REPOSITORY / "deploy/kubernetes" / overlay], text=True
    )
    documents = list(yaml.safe_load_all(built))
    others = set() if overlay == "cameras" else {"Service", "HorizontalPodAutoscaler"}
    assert {document["kind"] for document in documents} == {"Deployment", *others}
    for document in documents:
        kubernetes_validate.validate(document, "1.33", strict=True)
    assert ("nvidia.com/gpu" in built) == (overlay == "gpu")


def start_object_store(folder, cleanup):
    ports = dict(
        zip(["master", "volume", "filer", "s3"], zip(*[iter(free_ports(8))] * 2, strict=True), strict=True)
    )
    keys = {"AWS_ACCESS_KEY_ID": "access", "AWS_SECRET_ACCESS_KEY": "secret"}
    command = [
        program("weed"),
        "server",
        f"-dir={folder}",
        "-ip=127.0.0.1",
        "-s3",
        "-master.volumeSizeLimitMB=64",
        "-master.telemetry=false",
        "-s3.port.iceberg=0",
    ]
    command += [
        flag
        for part, (http, grpc) in ports.items()
        for flag in (f"-{part}.port={http}", f"-{part}.port.grpc={grpc}")
    ]
    cleanup.callback(Process(command, clean_environment(**keys), folder / "s3.log", cwd=folder).kill)
    url = f"http://127.0.0.1:{ports['s3'][0]}"
    eventually(lambda: requests.get(url, timeout=5) is not None)
    client = boto3.client("s3", endpoint_url=url, aws_access_key_id="access", aws_secret_access_key="secret")
    client.create_bucket(Bucket="models")
    return client, keys | {"MLFLOW_S3_ENDPOINT_URL": url, "MLFLOW_ARTIFACTS": "s3://models"}


class Deployment(Api):
    """Only what a container would provide is replaced: host names, ports and the image's paths."""

    def __init__(self, folder, cleanup):
        self.folder, self.cleanup = folder, cleanup
        self.s3, storage = start_object_store(folder, cleanup)
        self.services = json.loads(compose_config(**SECRETS, **storage, COMPOSE_PROFILES="cameras").stdout)[
            "services"
        ]
        self.ports = dict(zip(["5432", "5000", "8080", "8501"], map(str, free_ports(4)), strict=True))
        self.mlflow, self.url, self.dashboard = (
            f"http://127.0.0.1:{self.ports[p]}" for p in ("5000", "8080", "8501")
        )
        self.processes = {}
        self.new_database()
        for name in ("postgres", "mlflow", "starters", "node", "dashboard"):
            self.bring_up(name)

    def new_database(self):
        folder = Path(self.cleanup.enter_context(tempfile.TemporaryDirectory()))
        self.postgres = Postgres(self.services["postgres"]["environment"], self.ports["5432"], folder)
        self.cleanup.callback(self.postgres.stop)

    def local(self, text):
        text = re.sub(r"(?<=[/@])(postgres|mlflow|node)(?=:\d)", "127.0.0.1", text)
        text = re.sub(r"\b(5432|5000|8080|8501)\b", lambda port: self.ports[port[0]], text)
        text = text.replace("$$", "$").replace("/etc/plumeline/cameras", str(self.folder))
        return text.replace("/etc/plumeline", str(REPOSITORY / "deploy"))

    def environment(self, name):
        declared = {
            key: self.local(value)
            for key, value in self.services[name]["environment"].items()
            if value is not None
        }
        return clean_environment(PLUMELINE_HOME=self.folder / name, **declared)

    def bring_up(self, name):
        service, home = self.services[name], self.folder / name
        home.mkdir(exist_ok=True)
        if service.get("command"):
            process = Process(
                map(self.local, service["command"]),
                self.environment(name),
                self.folder / f"{name}.log",
                cwd=home,
            )
            self.processes[name] = process
            self.cleanup.callback(process.stop)
        if "healthcheck" in service:
            probe, environment = (
                [self.local(part) for part in service["healthcheck"]["test"][1:]],
                self.environment(name),
            )
            eventually(
                lambda: not subprocess.run(probe, env=environment, capture_output=True).returncode, 150
            )
        else:
            assert process.popen.wait(200) == 0, process.log.read_text()

    def plumeline(self, *arguments):
        return subprocess.run(
            ["plumeline", *arguments], env=self.environment("dashboard"), capture_output=True, text=True
        )


@pytest.fixture(scope="module")
def deployment(tmp_path_factory):
    with ExitStack() as cleanup:
        yield Deployment(tmp_path_factory.mktemp("compose"), cleanup)


def test_the_services_serve_from_postgres_and_s3_behind_their_secrets(deployment):
    assert deployment.post("/predictions/bepanet", smoke_photo(), **KEY).json()["smoke"]
    assert deployment.post("/predictions/bepanet", smoke_photo()).status_code == 401
    assert (
        requests.get(f"{deployment.mlflow}/api/2.0/mlflow/registered-models/search", timeout=30).status_code
        == 401
    )
    assert (
        sum(
            item["Key"].endswith("model.onnx")
            for item in deployment.s3.list_objects(Bucket="models")["Contents"]
        )
        == 4
    )


def test_the_watcher_stores_its_alarms_beside_the_registry(deployment):
    (deployment.folder / "cameras.yaml").write_text("cameras: {ridge: {source: 'demo:fire', every: 1}}")
    deployment.bring_up("watcher")
    [alarm] = eventually(lambda: deployment.get("/alarms", **KEY).json()["alarms"])
    deployment.processes["watcher"].stop()
    assert alarm["id"] in deployment.plumeline("alarms").stdout


def test_the_dashboard_is_read_only_until_an_engineer_signs_in(deployment):
    with open_page(f"{deployment.dashboard}/registry") as visitor:
        for secret, outcome in (
            ("guess", "not the admin secret"),
            (SECRETS["PLUMELINE_ADMIN_SECRET"], "Roll back"),
        ):
            visitor.sees("Ready", "Admin secret")
            assert "Roll back" not in visitor.text()
            visitor.sign_in("night shift", secret)
            visitor.sees(outcome)


def test_with_postgres_down_predictions_go_on_and_promotions_fail_clearly(deployment):
    promotion = "promote", "dcnfyolo", "2", "--force", "--reason", "outage"
    with Load(deployment, **KEY) as load:
        deployment.postgres.stop()
        refused = deployment.plumeline(*promotion)
        assert (
            refused.returncode == 2
            and refused.stderr.startswith("Error: MLflow")
            and len(refused.stderr.splitlines()) == 1
        )
        assert deployment.get("/ping").ok
        deployment.postgres.start()
        eventually(lambda: not deployment.get("/models", **KEY).json()["registry_problem"])
        assert deployment.plumeline(*promotion).returncode == 0
        load.more()
    assert set(load.statuses) == {200} and set(load.versions) == {1, 2}


def test_a_backup_restores_versions_aliases_and_history(deployment):
    def registry():
        return [
            model | {"live": None}
            for model in json.loads(deployment.plumeline("models", "--json").stdout)["models"]
        ]

    alarms = deployment.get("/alarms", **KEY).json()
    before, files = registry(), deployment.folder / "mlflow"
    dump = deployment.postgres.run("pg_dump", "--username", "mlflow", "--format", "custom", "mlflow")
    archive = subprocess.check_output(["tar", "-C", files, "-cf", "-", "."])
    for name in ("node", "mlflow"):
        deployment.processes[name].stop()
        shutil.rmtree(deployment.folder / name)
    deployment.postgres.stop()

    deployment.new_database()
    deployment.postgres.run("pg_restore", "--username", "mlflow", "--dbname", "mlflow", input=dump)
    files.mkdir()
    subprocess.run(["tar", "-C", files, "-xf", "-"], input=archive, check=True)
    for name in ("mlflow", "node"):
        deployment.bring_up(name)
    assert registry() == before and before[0]["history"]
    assert deployment.get("/alarms", **KEY).json() == alarms
    assert deployment.post("/predictions/dcnfyolo", smoke_photo(), **KEY).json()["smoke"]


def test_the_projects_environments_agree_with_the_packages():
    declared = {
        line.replace("[auth]", "")
        for line in tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]["dependencies"]
    }
    environment = yaml.safe_load((REPOSITORY / "mlflow_projects/python_env.yaml").read_text())
    assert set(environment["dependencies"]) <= declared


def test_the_wheel_runs_trains_and_predicts_outside_the_checkout(tmp_path, synthetic):
    subprocess.run(
        [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, REPOSITORY],
        check=True,
        capture_output=True,
    )
    [wheel] = tmp_path.glob("*.whl")
    files = zipfile.ZipFile(wheel).infolist()
    assert sum(file.file_size for file in files if "/starters/" in file.filename) <= 25_000_000
    assert not [
        file.filename for file in files if re.search(r"model_store|\.pyc$|\.(jpe?g|mp4)$", file.filename)
    ]

    subprocess.run(
        [sys.executable, "-m", "venv", "--without-pip", environment := tmp_path / "venv"], check=True
    )
    python = environment / "bin/python"
    subprocess.run(
        [sys.executable, "-m", "pip", "--python", python, "install", "-q", "--no-deps", "--no-index", wheel],
        check=True,
    )
    # Borrow the dependencies. Their own .pth files are not read, so the checkout stays out.
    (next(environment.glob("lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    assert str(environment) in subprocess.check_output(
        [python, "-c", "import plumeline; print(plumeline.__file__)"], text=True
    )

    with Stack(tmp_path / "home", [environment / "bin/plumeline"]) as stack:
        stack.run(
            "train",
            "dcnfyolo",
            "--data",
            synthetic,
            "--from",
            "1",
            "--epochs",
            1,
            "--image-size",
            96,
            "-P",
            "int8=false",
        )
        (photo := tmp_path / "photo.jpg").write_bytes(smoke_photo())
        assert stack.json("predict", "dcnfyolo", photo, "--ref", "challenger")["model"]["version"] == 3
        assert stack.get("/alarms").json()["alarms"] == []  # which takes the migrations
        with open_page(stack.dashboard) as visitor:
            visitor.sees("Is there smoke?")
