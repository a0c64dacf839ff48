"""One node is put through each fault in turn, on a machine without `kill` and with a GPU named by UUID."""

import io
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
from PIL import Image
from support.media import png_declaring, quadrants, saved, smoke_photo, write_clip
from support.registering import copy_version
from support.servers import BIN, Load, Stack, capped, eventually

MODEL, PHOTO = "dcnfyolo", smoke_photo()
PREDICT = f"/predictions/{MODEL}"
WORKER, JVM = "model_service_worker", "org.pytorch.serve"


@pytest.fixture(scope="module")
def sabotage(tmp_path_factory):
    (ran := tmp_path_factory.mktemp("sabotage") / "ran").mkdir()
    return ran.parent


@pytest.fixture(scope="module")
def settings(sabotage):
    paths = [str(Path(__file__).parents[1] / "support/sabotage"), os.environ.get("PYTHONPATH")]
    return {
        "PYTHONPATH": os.pathsep.join(filter(None, paths)),
        "PYTHON_TEST_SABOTAGE": sabotage,
        "PATH": BIN,
        "CUDA_VISIBLE_DEVICES": "MIG-5c89852c-d268-c3f3-1b07-005d5ae1dc3f",
        "PLUMELINE_MODELS": MODEL,
        "PLUMELINE_WORKERS": 2,
        "PLUMELINE_QUIET_SECONDS": 1,
        "PLUMELINE_MAX_REQUESTS": 8,
        "PLUMELINE_REQUEST_MEMORY": 1024,
    }


@pytest.fixture
def worker(stack):
    """The only one, once the node is at rest."""
    eventually(lambda: len(stack.process.family(WORKER)) == 1 and stack.post(PREDICT, PHOTO).ok)
    return stack.process.family(WORKER)[0]


@contextmanager
def flag(file):
    file.touch()
    try:
        yield
    finally:
        file.unlink()


@contextmanager
def suspended(processes):
    for process in processes:
        process.suspend()
    try:
        yield
    finally:
        for process in filter(psutil.Process.is_running, processes):
            process.resume()


def in_flight(stack):
    return sum(loaded["in_flight"] for loaded in stack.status()["loaded"])


def test_a_worker_on_a_cpu_holds_no_pytorch_and_mlflow_is_one_process(stack, worker):
    libraries = " ".join(region.path for region in worker.memory_maps())
    assert "libopenvino" in libraries and "libtorch" not in libraries
    assert len(stack.process.family("mlflow", "server")) == 1


class TestWorkers:
    def test_one_that_does_not_load_or_breaks_fails_no_request(self, stack, worker, sabotage):
        with Load(stack) as load:
            with flag(sabotage / "no-load"):
                eventually((sabotage / "load-failed").exists)
                load.more(100)
            eventually(lambda: {str(worker.pid)} < {file.name for file in (sabotage / "ran").iterdir()})
            with flag(sabotage / f"broken-{worker.pid}"):
                eventually(lambda: not worker.is_running())
                load.more(30)
        assert set(load.statuses) == {200}

    def test_with_none_left_the_reason_is_given_until_one_loads(self, stack, worker, sabotage):
        with flag(sabotage / "no-load"):
            worker.kill()
            assert stack.post(PREDICT, PHOTO).status_code == 503
            eventually(lambda: "CUDA out of memory" in stack.get("/ping").json()["message"])
        eventually(lambda: stack.post(PREDICT, PHOTO).ok)

    def test_a_deleted_store_is_filled_again(self, stack, worker):
        for part in (WORKER, JVM):
            shutil.rmtree(stack.home / "model_store")
            stack.process.kill(part)
            eventually(lambda: stack.post(PREDICT, PHOTO).ok)

    def test_a_stopped_one_is_replaced_though_nobody_asks(self, stack, worker):
        worker.suspend()
        eventually(lambda: stack.get("/ping").status_code == 503, 5)
        successor = eventually(lambda: set(stack.process.family(WORKER)) - {worker}).pop()
        successor.suspend()  # while it starts
        eventually(lambda: not successor.is_running(), 60)
        eventually(lambda: stack.get("/ping").ok)

    def test_a_stuck_one_is_replaced_and_its_request_is_answered(self, stack, worker, sabotage):
        with flag(sabotage / f"stuck-{worker.pid}"), ThreadPoolExecutor(1) as pool:
            request = pool.submit(stack.post, PREDICT, PHOTO)
            eventually(lambda: stack.get("/ping").status_code == 503)
            assert request.result().ok and not worker.is_running()

    def test_a_slow_one_is_left_alone(self, stack, worker, sabotage):
        with ThreadPoolExecutor(1) as pool:
            with flag(sabotage / f"slow-{worker.pid}"):
                request = pool.submit(stack.post, PREDICT, PHOTO)
                for _ in range(10):  # longer than a frozen one is given, on a tenth of a core
                    with suspended([worker]):
                        time.sleep(0.9)
                    time.sleep(0.1)
            assert request.result().ok and worker.is_running()

    def test_a_frozen_jvm_is_a_503_until_another_has_started(self, stack, worker):
        [jvm] = stack.process.family(JVM)
        jvm.suspend()
        eventually(lambda: stack.get("/ping").status_code == 503, 5)
        assert stack.post(PREDICT, PHOTO).status_code == 503
        eventually(lambda: stack.post(PREDICT, PHOTO).ok)
        assert not jvm.is_running()

    def test_a_version_is_unloaded_and_can_come_back(self, stack, worker):
        [jvm] = stack.process.family(JVM)
        for version in (2, 1):
            stack.registry.set_alias(MODEL, "champion", version)
            eventually(lambda version=version: [v["version"] for v in stack.status()["loaded"]] == [version])
        assert jvm.is_running() and not worker.is_running()


class TestCallers:
    def test_slow_senders_hold_no_places(self, stack, worker, tmp_path):
        clip = write_clip(tmp_path / "a.mp4", [quadrants()] * 6).read_bytes()
        slow = [stack.begin_upload(path, 2**25) for path in [PREDICT] * 32 + [f"/videos/{MODEL}"] * 4]
        for connection in slow:
            connection.send(b"x")
        assert stack.post(PREDICT, PHOTO).ok and stack.post(f"/videos/{MODEL}", clip).ok
        eventually(lambda: not in_flight(stack), 10)
        for connection in slow:
            connection.close()

    def test_a_crowd_is_refused_and_those_who_left_are_not_served(self, stack, worker, sabotage):
        looked, left = stack.counted("plumeline_images_total"), stack.counted(status="499")
        with ThreadPoolExecutor(1) as pool, flag(sabotage / "no-load"), flag(sabotage / f"slow-{worker.pid}"):
            crowd = [stack.begin_upload(PREDICT, len(PHOTO)) for _ in range(8)]
            for connection in crowd:
                connection.send(PHOTO)
            eventually(lambda: in_flight(stack) == 8)
            assert stack.post(PREDICT, PHOTO).headers["retry-after"] == "1"
            patient = pool.submit(stack.client.predict, MODEL, PHOTO)
            eventually(lambda: stack.counted(status="429") > 1)
            for connection in crowd:
                connection.close()
            eventually(lambda: stack.counted(status="499") >= left + 5)  # three had reached TorchServe
        assert patient.result().smoke
        eventually(lambda: stack.counted(status="499") == left + 8)
        assert stack.counted("plumeline_images_total") == looked + 1

    def test_a_caller_who_leaves_a_video_is_counted_so(self, stack, worker, tmp_path):
        clip = write_clip(tmp_path / "a.mp4", [quadrants()] * 600).read_bytes()
        left = stack.counted(status="499", route="videos", version="1")
        with stack.post(f"/videos/{MODEL}?fps=10", clip, stream=True) as response:
            next(response.iter_lines())
        eventually(lambda: stack.counted(status="499", route="videos", version="1") > left)

    def test_large_pictures_take_turns_under_a_cap(self, stack, worker):
        picture = saved(Image.open(io.BytesIO(PHOTO)).resize((6000, 6000)).convert("P"), "PNG")
        door = psutil.Process(stack.process.popen.pid)
        with capped(door, 700), ThreadPoolExecutor(3) as pool:  # enough for one overlay, and not for two
            replies = list(pool.map(stack.post, [f"{PREDICT}?format=overlay&tile=false"] * 3, [picture] * 3))
        assert [reply.status_code for reply in replies] == [200] * 3
        assert (
            "PLUMELINE_REQUEST_MEMORY" in stack.post(PREDICT, png_declaring(10950, 10950)).json()["message"]
        )

    def test_a_hung_registry_holds_up_only_those_who_need_it(self, stack, worker, tmp_path):
        others = [copy_version(stack.registry, MODEL, tmp_path / str(number)) for number in range(2)]
        clip = write_clip(tmp_path / "a.mp4", [quadrants()] * 6).read_bytes()
        refs = [*others, *range(100, 108)]
        with ThreadPoolExecutor(len(refs)) as pool, suspended(stack.process.family("mlflow", "server")):
            waiting = [pool.submit(stack.post, f"{PREDICT}/{ref}", PHOTO) for ref in refs]
            time.sleep(1)
            assert stack.post(f"{PREDICT}?format=overlay", PHOTO).ok
            assert stack.post(f"/videos/{MODEL}", clip).ok
            assert not any(request.done() for request in waiting)
        assert [request.result().status_code for request in waiting] == [200] * 2 + [404] * 8


def test_up_on_a_copy_of_a_running_home_leaves_the_original_alone(stack, tmp_path):
    before = [*stack.process.family("mlflow", "server"), *stack.process.family(JVM)]
    with Stack(shutil.copytree(stack.home, tmp_path / "copy"), PLUMELINE_MODELS=MODEL) as copy:
        assert copy.post(PREDICT, PHOTO).ok
    assert all(process.is_running() for process in before)
    assert stack.post(f"{PREDICT}/2", PHOTO).ok


def test_the_device_is_announced_and_cuda_does_not_fall_back(stack, tmp_path):
    assert "Serving on the CPU. " in stack.process.log.read_text()
    insisting = Stack(tmp_path / "home", PLUMELINE_DEVICE="cuda", CUDA_VISIBLE_DEVICES="")
    assert "no GPU can be used" in insisting.run(*insisting.arguments, status=2).stderr
