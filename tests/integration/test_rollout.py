import json
import signal
import threading

import pytest
from support.media import quadrants, smoke_photo, write_clip
from support.registering import blind, copy_version, corrupt, register
from support.servers import Load, Node, eventually
from support.versions import make_version

from plumeline.core.errors import BrokenVersion
from plumeline.core.settings import load_settings
from plumeline.evaluation.gate import Limits
from plumeline.lifecycle.promote import Promoter
from plumeline.registry.history import History
from plumeline.registry.runs import Run
from plumeline.schema.spec import Spec

MODEL, PHOTO = "dcnfyolo", smoke_photo()


@pytest.fixture(scope="module")
def settings():
    return {"PLUMELINE_MAX_LOADED": 1, "PLUMELINE_MAX_STORED": 4}


@pytest.fixture(autouse=True)
def version_1_is_live(stack):
    go_live(stack, 1)


def move(stack, version):
    """As MLflow's own UI or API would."""
    stack.registry.client.set_registered_model_alias(MODEL, "champion", str(version))


def last_move(stack):
    return History(stack.registry, stack.registry.state(MODEL)).moves()[-1]


def go_live(stack, version):
    move(stack, version)
    eventually(
        lambda: (
            (status := stack.status())["live"] == status["aliases"].get("champion") == version
            and not status["failure"]
        )
    )
    eventually(lambda: (last := last_move(stack)).to == version and last.served)


def fail(stack, version):
    move(stack, version)
    return eventually(
        lambda: (failure := stack.status()["failure"]) and failure["version"] == version and failure["reason"]
    )


def test_ten_moves_under_four_clients_lose_no_request(stack, tmp_path):
    third, broken = (
        copy_version(stack.registry, MODEL, tmp_path / name, change)
        for name, change in (("a", None), ("b", corrupt))
    )
    moves, known = [2, 1, third, 2, broken, 1, third, 1, 2, 1], len(stack.history())
    with Load(stack) as load:
        for version in moves:
            if version == broken:
                assert "model.onnx is missing or corrupt" in fail(stack, version) and stack.get("/ping").ok
            else:
                go_live(stack, version)
            load.more()
            assert stack.client.predict(MODEL, PHOTO).model.version == (2 if version == broken else version)
    assert set(load.statuses) == {200} and set(load.versions) == {1, 2, third}
    eventually(lambda: [loaded["version"] for loaded in stack.status()["loaded"]] == [1])
    eventually(lambda: len(stack.process.family("model_service_worker")) == 2)
    recorded = [(m["kind"], m["to"], m["served"]) for m in stack.history()[known:]]
    assert recorded == [("observed", version, version != broken) for version in moves]


def foreign(stack, folder):
    with Run.started(stack.registry, MODEL, "someone else's") as run:
        run.log_text("raise SystemExit", "model/handler.py")
        source = f"{stack.registry.client.get_run(run.id).info.artifact_uri}/model"
        return int(stack.registry.client.create_model_version(MODEL, source, run.id).version)


def unloadable(stack, folder):
    return copy_version(
        stack.registry,
        MODEL,
        folder,
        lambda files: [
            *(f.write_bytes(b"junk") for f in files.glob("*.[ox][nm]*")),
            Spec.read(files).seal(files),
        ],
    )


def not_a_number(stack, folder):
    make_version(folder, MODEL, spoil=True)
    return register(stack.registry, MODEL, folder)


def wrong_task(stack, folder):
    return copy_version(stack.registry, "bepanet", folder, into=MODEL)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (foreign, "not made by Plumeline"),
        (wrong_task, "must predict boxes"),
        (unloadable, "does not load"),
        (not_a_number, "not a number"),
    ],
)
def test_a_bad_version_never_takes_traffic_and_everyone_is_told_why(stack, tmp_path, make, words):
    version = make(stack, tmp_path / "version")
    assert words in fail(stack, version)
    assert stack.get("/ping").ok and stack.client.predict(MODEL, PHOTO).model.version == 1
    assert words in stack.run("models", MODEL).stdout
    with pytest.raises(BrokenVersion, match=words):
        stack.client.predict(MODEL, PHOTO, version)


def test_a_new_node_falls_back_to_the_last_good_champion_and_both_follow_a_promotion(stack, tmp_path):
    go_live(stack, 2)
    fail(stack, copy_version(stack.registry, MODEL, tmp_path / "version", corrupt))
    with Node(tmp_path / "node", stack.mlflow) as node:
        assert node.status()["live"] == 2 and "corrupt" in node.status()["failure"]["reason"]
        known = len(stack.history())
        go_live(stack, 1)
        eventually(lambda: node.status()["live"] == 1)
        stack.run("promote", MODEL, 2, "--force", "--reason", "two nodes")
        eventually(lambda: node.status()["live"] == stack.status()["live"] == 2)
    assert [(m["kind"], m["to"]) for m in stack.history()[known:]] == [("observed", 1), ("promote", 2)]


def test_deleting_the_alias_or_the_version_leaves_serving_as_it_was(stack, tmp_path):
    go_live(stack, version := copy_version(stack.registry, MODEL, tmp_path))
    stack.registry.client.delete_model_version(MODEL, str(version))
    eventually(lambda: "champion" not in stack.status()["aliases"])
    assert stack.get("/ping").ok and stack.client.predict(MODEL, PHOTO).model.version == version


def test_other_versions_and_the_store_stay_within_their_caps(stack, tmp_path):
    versions = [2, *(copy_version(stack.registry, MODEL, tmp_path / name) for name in "ab")]
    for version in versions:
        assert stack.client.predict(MODEL, PHOTO, version).model.version == version
        assert {loaded["version"] for loaded in stack.status()["loaded"]} == {1, version}
    assert len(list((stack.home / "model_store").glob("*/MAR-INF"))) == 4


def test_one_version_sees_a_whole_clip_while_the_champion_changes(stack, tmp_path):
    clip = write_clip(tmp_path / "a.mp4", [quadrants()] * 900).read_bytes()
    stack.client.predict(MODEL, PHOTO, 2)  # so that the switch is quick
    response = stack.post(f"/videos/{MODEL}?fps=10", clip, stream=True)
    go_live(stack, 2)
    lines = [json.loads(line) for line in response.iter_lines()]
    assert {line["model"]["version"] for line in lines} == {1} and lines[-1]["frames"] == 900


class TestPromotion:
    def test_the_gate_refuses_a_worse_version_and_force_goes_on_the_record(self, stack, tmp_path):
        worse = copy_version(stack.registry, MODEL, tmp_path, blind)
        assert "Refused: AP50 goes from" in stack.run("promote", MODEL, worse, status=1).stdout
        assert "--reason" in stack.run("promote", MODEL, worse, "--force", status=2).stderr
        assert stack.registry.state(MODEL).champion == 1
        stack.run("promote", MODEL, worse, "--force", "--reason", "[bold]on purpose")
        assert stack.client.predict(MODEL, PHOTO).model.version == worse
        last = stack.history()[-1]
        assert (last["kind"], last["previous"], last["forced"], last["reason"]) == (
            "promote",
            1,
            True,
            "[bold]on purpose",
        )
        assert "@" in last["by"] and any(line.startswith("Refused") for line in last["gate"])
        assert "[bold]on purpose" in stack.run("models").stdout

    def test_latency_and_a_broken_version_stop_a_promotion(self, stack, tmp_path):
        assert "over the budget" in stack.run("promote", MODEL, 2, "--max-latency-ms", 0.01, status=1).stdout
        broken = copy_version(stack.registry, MODEL, tmp_path, corrupt)
        assert "corrupt" in stack.run("promote", MODEL, broken, "--force", "--reason", "no", status=2).stderr
        assert stack.registry.state(MODEL).champion == 1

    def test_two_rollbacks_go_two_back_and_skip_what_never_served(self, stack, tmp_path):
        first, broken, second = (
            copy_version(stack.registry, MODEL, tmp_path / str(n), c)
            for n, c in enumerate([None, corrupt, None])
        )
        assert stack.json("promote", MODEL, first)["passed"]
        fail(stack, broken)
        assert stack.json("promote", MODEL, second)["comparison"]["first"] == first
        for expected in (first, 1):
            assert (
                stack.json("rollback", MODEL)["version"]
                == expected
                == stack.client.predict(MODEL, PHOTO).model.version
            )

    def test_a_rollback_before_any_node_has_looked_is_still_confirmed(self, stack):
        promoter = Promoter(load_settings(), stack.registry, MODEL)
        proposal = promoter.propose("2", Limits())
        stack.process.popen.send_signal(signal.SIGSTOP)
        resume = threading.Timer(5, stack.process.popen.send_signal, [signal.SIGCONT])
        try:
            promoter.promote(proposal, "briefly", force=True, wait=False)
            rollback = promoter.propose_rollback()
        finally:
            resume.start()
        promoter.roll_back(rollback)
        assert [(move["kind"], move["to"]) for move in stack.history()[-2:]] == [
            ("promote", 2),
            ("rollback", 1),
        ]

    def test_compare_logs_its_report_and_reuses_its_predictions(self, stack, synthetic):
        report = stack.json("compare", MODEL, "champion", 2, "--data", synthetic, "--split", "all")
        change, cache = report["differences"]["ap50"], stack.home / "predictions"
        assert (
            change["interval"][0] <= change["difference"] <= change["interval"][1]
            and report["differences"]["latency_ms"]["second"] > 0
        )
        assert (
            json.loads(Run(stack.registry, report["run_id"]).read("comparison.json"))["fixed"]
            == report["fixed"]
        )
        written = {file: file.stat().st_ino for file in cache.iterdir()}
        refusal = stack.run("promote", MODEL, 2, "--data", synthetic, status=1)
        assert "too little data" in refusal.stdout
        assert len(written) == 2 and written == {file: file.stat().st_ino for file in cache.iterdir()}
