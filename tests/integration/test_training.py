import json
import shutil
import subprocess

import mlflow.pyfunc
import pytest
from safetensors.torch import load_file
from support.browser import open_page
from support.datasets import put, yolo
from support.media import smoke_photo
from support.photographs import write_photographs
from support.servers import BIN, REPOSITORY, eventually, program

from plumeline.registry.runs import Run

PHOTO = smoke_photo()
QUICK = {"epochs": 1, "image_size": 96, "int8": "false", "pretrained": "false"}


def as_parameters(**values):
    return [part for name, value in (QUICK | values).items() for part in ("-P", f"{name}={value}")]


def newest(stack, model):
    return stack.registry.versions(model)[0]


def with_tracking(stack, command):
    done = subprocess.run(
        list(map(str, command)),
        env=stack.environment | {"MLFLOW_TRACKING_URI": stack.mlflow},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize(("model", "metric"), [("dcnfyolo", "ap50"), ("bepanet", "miou")])
def test_train_register_serve_and_compare(stack, synthetic, tmp_path, model, metric):
    champion = stack.registry.state(model).champion
    stack.run(
        "train",
        model,
        "--data",
        synthetic,
        "--from",
        "champion",
        "--epochs",
        2,
        "--image-size",
        160,
        "-P",
        f"int8={model == 'dcnfyolo'}",
    )
    version = newest(stack, model)
    assert version.aliases == ["challenger"] and stack.registry.state(model).champion == champion
    assert "non-commercial" in version.description and version.spec.preferred.metrics[metric] > 0.2

    run, logged = Run(stack.registry, version.run_id), stack.registry.client.get_run(version.run_id)
    assert (logged.info.status, logged.data.tags["mlflow.source.type"]) == ("FINISHED", "PROJECT")
    assert (
        list(run.curve("loss")) == [1, 2]
        and logged.data.metrics["export_error"] < 0.01
        and run.recipe()["from"] == str(champion)
    )
    assert ("int8_ap50" in logged.data.metrics) == (model == "dcnfyolo")
    assert all(
        run.read(f"evaluation/{name}")
        for name in ("pr_curves.png", "confusion_matrix.png", "validation.json")
    )
    stack.registry.download(model, version.number, tmp_path)
    assert any(key.endswith(".vqk") for key in load_file(tmp_path / "weights.safetensors")) == (
        model == "dcnfyolo"
    )

    served = stack.client.predict(model, PHOTO, "challenger")
    assert served.model.version == version.number and served.threshold == 0.5
    [loaded] = mlflow.pyfunc.load_model(f"models:/{model}@challenger").predict([PHOTO])
    assert loaded["score"] == pytest.approx(served.score, abs=1e-3)
    assert stack.json("evaluate", model, "challenger", "--data", synthetic)["metrics"][
        metric
    ] == pytest.approx(version.spec.preferred.metrics[metric], abs=1e-3)
    assert "never evaluated on the same dataset" in stack.run("promote", model, "challenger", status=1).stdout
    assert (
        f"Version {version.number} was trained on 32"
        in stack.run("compare", model, 1, "challenger", "--data", synthetic, "--split", "train").stderr
    )

    with open_page(f"{stack.dashboard}/compare?model={model}") as page:
        page.upload("photo.jpg", PHOTO)
        page.sees(f"Version {champion} · smoke", f"Version {version.number} · ", "Where they disagree")


def test_a_teacher_of_the_other_task_labels_frames_and_boxed_pictures(stack, synthetic, tmp_path):
    boxed = write_photographs(write_photographs(tmp_path / "boxed", range(3), True, "train"), [9], True)
    write_photographs(frames := tmp_path / "frames", range(10, 14), True, "train")
    shutil.rmtree(frames / "train/labels")
    shutil.copy(synthetic / "val/images/000000.jpg", frames)
    (frames / "broken.jpg").write_bytes(b"no picture")

    def taught(model, teacher, folder):
        arguments = "--data", synthetic, "--teacher", teacher, "--unlabelled", folder, *as_parameters()
        return stack.run("train", model, *arguments).stdout

    printed = taught("dcnfyolo", "bepanet/champion", frames)
    assert "Model-labelled: 4 with smoke" in printed and "36 training and 8 validation" in printed
    assert "1 that show a view that is in the validation" in printed and "1 that cannot be read" in printed
    student = newest(stack, "dcnfyolo")
    assert Run(stack.registry, student.run_id).recipe()["teacher"] == "bepanet/1"
    assert "non-commercial" in student.description
    printed = taught("bepanet", "dcnfyolo/1", boxed)
    assert "of which 3 have boxes" in printed and "35 training" in printed


def test_a_teacher_of_the_same_model_can_see_every_batch(stack, synthetic):
    arguments = "train", "dcnfyolo", "--data", synthetic, *as_parameters(distil="true"), "--teacher"
    assert "also sees every batch" in stack.run(*arguments, "1").stdout
    refused = stack.run(*arguments, "bepanet/1", status=2)
    assert "needs a --teacher that is a version of dcnfyolo" in refused.stderr


@pytest.fixture(scope="module")
def git_url(tmp_path_factory):
    folder = tmp_path_factory.mktemp("git")
    for name in ("src", "mlflow_projects"):
        subprocess.run(["cp", "-r", REPOSITORY / name, folder], check=True)
    for arguments in (
        ["init", "-q"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=test@example.test", "commit", "-qm", "Test"],
    ):
        subprocess.run([program("git"), *arguments], cwd=folder, check=True)
    return folder.as_uri()


def test_mlflow_run_from_a_git_url(stack, synthetic, git_url):
    model = "bepanet"
    before = newest(stack, model).number
    with_tracking(
        stack,
        [
            BIN / "mlflow",
            "run",
            f"{git_url}#mlflow_projects/{model}",
            "--env-manager",
            "local",
            *as_parameters(data=synthetic, lr="1e-3"),
        ],
    )
    assert newest(stack, model).number == before + 1 and newest(stack, model).spec.image_size == 96


def test_two_processes_under_torchrun_register_one_version(stack, synthetic):
    before, script = newest(stack, "dcnfyolo").number, REPOSITORY / "mlflow_projects/dcnfyolo/train.py"
    options = [
        part
        for name, value in (QUICK | {"epochs": 2, "batch_size": 4, "accumulate_to": 16}).items()
        for part in (f"--{name}", value)
    ]
    printed = with_tracking(
        stack,
        [
            BIN / "torchrun",
            "--nproc-per-node",
            2,
            "--master-addr",
            "127.0.0.1",
            script,
            "--data",
            synthetic,
            *options,
        ],
    )
    assert newest(stack, "dcnfyolo").number == before + 1 and printed.count("Epoch 2:") == 1


def test_training_survives_kill_9_and_an_mlflow_outage(stack, synthetic):
    before, arguments = (
        newest(stack, "bepanet").number,
        ["train", "bepanet", "--data", synthetic, *as_parameters(epochs=12)],
    )
    killed = stack.spawn(*arguments).wait_for("Epoch 2:")
    killed.popen.kill()
    eventually(lambda: not killed.family())

    resumed = stack.spawn(*arguments).wait_for("Resuming after epoch")
    eventually(lambda: stack.process.kill("mlflow", "server") or resumed.popen.poll() is not None, 200)
    assert "Epoch 12:" in resumed.log.read_text() and "run the same command again" in resumed.log.read_text()
    assert "Epoch 1:" not in resumed.log.read_text() and "Traceback" not in resumed.log.read_text()

    eventually(lambda: not stack.get("/models").json()["registry_problem"])
    assert "Resuming after epoch 12" in stack.run(*arguments).stdout
    version = newest(stack, "bepanet")
    assert version.number == before + 1 and list(Run(stack.registry, version.run_id).curve("loss")) == list(
        range(1, 13)
    )
    assert not list((stack.home / "training").iterdir())


def test_a_diverged_run_fails_and_registers_nothing(stack, synthetic):
    before = newest(stack, "dcnfyolo").number
    assert (
        "diverged"
        in stack.run(
            "train", "dcnfyolo", "--data", synthetic, *as_parameters(lr=1e30, epochs=5), status=2
        ).stderr
    )
    assert newest(stack, "dcnfyolo").number == before


def test_bad_labels_stop_a_run_before_its_first_epoch(stack, tmp_path):
    done = stack.run(
        "train", "dcnfyolo", "--data", put(tmp_path, yolo(1, "train", "a", "0 40 32 40 32")), status=2
    )
    assert "a.txt:1" in done.stderr and "Epoch" not in done.stdout


def test_only_a_models_very_first_version_becomes_champion_by_itself(stack, synthetic):
    stack.registry.client.delete_registered_model("bepanet")
    stack.run("train", "bepanet", "--data", synthetic, *as_parameters())
    assert newest(stack, "bepanet").aliases == ["challenger", "champion"]
    assert [move["kind"] for move in stack.history("bepanet")] == ["first"]
    eventually(
        lambda: (
            96
            in [
                v["image_size"]
                for v in stack.status("bepanet")["loaded"]
                if v["version"] == stack.status("bepanet")["live"] == 1
            ]
        )
    )
    assert (
        json.loads(stack.post("/predictions/bepanet", PHOTO).text)["threshold"]
        == newest(stack, "bepanet").spec.preferred.threshold
    )
