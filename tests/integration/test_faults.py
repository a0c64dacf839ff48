import os
import shutil
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.media import smoke_photo
from support.registering import copy_version
from support.servers import Load, Node, Stack, eventually

MODEL, PHOTO = "dcnfyolo", smoke_photo()
WORKER, JVM = "model_service_worker", "org.pytorch.serve"


def one_line(done):
    [line] = done.stderr.splitlines()
    return line


def test_a_killed_worker_fails_no_request(stack):
    with Load(stack, pause=0) as load:
        stack.process.kill(WORKER)
        load.more(30)
    assert set(load.statuses) == {200}


def test_an_input_that_kills_workers_is_not_tried_for_ever(stack):
    slow = smoke_photo((1500, 1500))
    with ThreadPoolExecutor(1) as pool:
        eventually(lambda: stack.get("/ping").ok)
        request = pool.submit(stack.post, f"/predictions/{MODEL}?tile=120", slow)
        while not request.done():
            for worker in stack.process.family(WORKER):
                if stack.status()["ready"] and worker.cpu_percent(0.1) > 20:
                    worker.kill()
    assert request.result().status_code == 500 and "died twice" in request.result().json()["message"]
    eventually(lambda: stack.get("/ping").ok)


def test_a_killed_jvm_is_a_503_until_it_is_back(stack):
    with Load(stack) as load:
        stack.process.kill(JVM)
        assert "restarting" in eventually(lambda: stack.get("/ping").json().get("message"))
        assert stack.get("/live").ok
        eventually(lambda: stack.get("/ping").ok)
        load.more()
    assert set(load.statuses) == {200, 503}
    assert len(stack.process.family(WORKER)) == 2


def test_with_mlflow_down_predictions_go_on_promotions_fail_and_a_node_restarts(stack, tmp_path):
    with Node(tmp_path, stack.mlflow):
        pass
    with Load(stack) as load, ThreadPoolExecutor(1) as pool:
        stack.process.kill("mlflow", "server")

        def during_the_outage():
            assert "MLflow is not answering" in one_line(stack.run("promote", MODEL, 2, status=2))
            with Node(tmp_path, stack.mlflow) as node:
                assert node.post(f"/predictions/{MODEL}", PHOTO).json()["model"]["version"] == 1
            assert stack.get("/ping").ok and stack.get("/models").json()["registry_problem"]

        outage = pool.submit(during_the_outage)
        eventually(lambda: stack.process.kill("mlflow", "server") or outage.done(), 200)
        outage.result()
    assert set(load.statuses) == {200}
    eventually(lambda: not stack.get("/models").json()["registry_problem"])


def test_a_full_disk_is_a_clear_error_and_the_champion_goes_on(stack, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if (
        not shutil.which("mount")
        or subprocess.run(["mount", "-t", "tmpfs", "-o", "size=100m", "tmpfs", disk]).returncode
    ):
        pytest.skip("mounting a small disk needs root")
    try:
        with (
            Node(tmp_path / "node", stack.mlflow, PLUMELINE_MODEL_STORE=disk / "store", TMPDIR=disk) as node,
            Load(node) as load,
        ):
            subprocess.run(["dd", "if=/dev/zero", f"of={disk}/filler", "bs=4k"], capture_output=True)
            stack.registry.set_alias(MODEL, "champion", 2)
            assert "No space left" in eventually(lambda: node.status()["failure"])["reason"]
            refused = node.post(f"/videos/{MODEL}", bytes(50_000))
            assert refused.status_code == 503 and "No space left" in refused.json()["message"]
            assert node.get("/ping").ok and set(load.versions) == {1}
            (disk / "filler").unlink()
            eventually(lambda: load.versions[2])
        assert set(load.statuses) == {200}
    finally:
        subprocess.run(["umount", disk], check=True)
        stack.registry.set_alias(MODEL, "champion", 1)


def test_mistakes_get_one_line_that_says_what_to_do(stack, tmp_path):
    assert "already running" in one_line(stack.run("up", status=2))
    (tmp_path / "a.jpg").write_bytes(PHOTO)
    assert "dcnfyolo or bepanet" in one_line(stack.run("predict", "yolo", tmp_path, status=2))
    other = Stack(tmp_path / "home")
    for option in ("--api-port", "--mlflow-port", "--dashboard-port"):
        with socket.create_server(("127.0.0.1", other.arguments[other.arguments.index(option) + 1])):
            assert f"is in use. Stop what holds it, or choose another with {option}" in one_line(
                other.run(*other.arguments, status=2)
            )
    other.environment |= {"PLUMELINE_URL": other.url, "MLFLOW_TRACKING_URI": other.mlflow}
    assert "not an MLflow address" in one_line(
        Stack(other.home, MLFLOW_TRACKING_URI="localhost:5000").run("models", status=2)
    )
    assert "not as Plumeline does" in one_line(
        Stack(other.home, PLUMELINE_URL=stack.dashboard).run("predict", MODEL, tmp_path, status=2)
    )
    assert "not an address such as" in one_line(
        Stack(other.home, PLUMELINE_URL=stack.url.removeprefix("http://")).run(
            "predict", MODEL, tmp_path, status=2
        )
    )
    assert Stack(stack.home, http_proxy=other.url, no_proxy="").json("models")["models"][0]["live"]
    for command in (["predict", MODEL, tmp_path / "a.jpg"], ["models"]):
        assert "Start it with plumeline up" in one_line(other.run(*command, status=2))


def test_after_kill_9_in_mid_rollout_the_next_start_cleans_up_and_serves(stack, tmp_path):
    version, store, killed = (
        copy_version(stack.registry, MODEL, tmp_path),
        stack.home / "model_store",
        stack.process,
    )
    stack.registry.set_alias(MODEL, "champion", version)
    archive = eventually(lambda: next(store.glob(f"{MODEL}-{version}-*"), None))
    killed.popen.kill()
    os.truncate(archive / "model.onnx", 1000)
    (store / ".partial-left").mkdir()
    assert killed.family()
    stack.start()
    assert not killed.family() and not (store / ".partial-left").exists()
    assert stack.client.predict(MODEL, PHOTO).model.version == version
    assert [move["to"] for move in stack.history()].count(version) == 1


def test_after_kill_9_in_mid_registration_the_starters_are_completed(tmp_path):
    first = Stack(tmp_path / "home")
    killed = first.spawn(*first.arguments).wait_for("Registering the starter")
    try:
        eventually(lambda: list(first.home.rglob("model.onnx")))
        killed.kill("-m plumeline starters")
        killed.popen.kill()
        with first:
            for overview in first.json("models")["models"]:
                assert (len(overview["versions"]), overview["aliases"], overview["live"]) == (
                    2,
                    {"challenger": 2, "champion": 1},
                    1,
                )
    finally:
        killed.stop()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_stopping_finishes_requests_in_flight_and_leaves_nothing_behind(stack, number):
    before = stack.json("models")
    connection = stack.begin_upload(f"/predictions/{MODEL}", len(PHOTO))
    stack.get("/live")
    stack.process.popen.send_signal(number)
    eventually(lambda: socket.socket().connect_ex(("127.0.0.1", int(stack.url.rpartition(":")[2]))))
    connection.send(PHOTO)
    assert connection.getresponse().status == 200
    assert (
        stack.process.popen.wait(60) == 0
        and not stack.process.family()
        and "Traceback" not in stack.process.log.read_text()
    )
    assert stack.start().json("models") == before
