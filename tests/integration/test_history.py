"""One winner for each move, a record of it whatever fails, and versions that outlive their runs."""

import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.media import smoke_photo
from support.proxy import FaultyProxy
from support.registering import blind, copy_version, register_in_run
from support.servers import BIN, Node, eventually

from plumeline.core.errors import InvalidRequest, RegistryUnavailable
from plumeline.core.settings import load_settings
from plumeline.evaluation.gate import Limits
from plumeline.lifecycle.overview import overview_of
from plumeline.lifecycle.promote import Promoter
from plumeline.lifecycle.recorded import records_of
from plumeline.registry import claims
from plumeline.registry.event_log import EventLog
from plumeline.registry.history import History
from plumeline.registry.runs import Run, evaluation_runs
from plumeline.registry.versions import Registry
from plumeline.schema.history import Event

MODEL = "dcnfyolo"


@pytest.fixture(scope="module")
def settings():
    return {"PLUMELINE_MODELS": MODEL}


@pytest.fixture(scope="module")
def copies(stack, tmp_path_factory):
    return [copy_version(stack.registry, MODEL, tmp_path_factory.mktemp("copy")) for _ in range(3)]


def promoter(registry):
    return Promoter(load_settings(), registry, MODEL)


def moves(stack):
    return overview_of(stack.registry, MODEL, None).history


def promote(stack, version):
    """Without the gate, and until it has served."""
    history = History(stack.registry, stack.registry.state(MODEL))
    if stack.registry.state(MODEL).champion != version:
        history.move("promote", version, history.observe())
    eventually(lambda: history.moves()[-1].served or time.sleep(0.3))


def attempt(move):
    try:
        move()
    except InvalidRequest as error:
        return str(error)
    return "won"


def test_of_promotions_and_a_rollback_at_once_exactly_one_wins_and_is_recorded(stack, copies):
    promote(stack, 1)
    promote(stack, 2)
    for _ in range(4):
        known, champion = len(moves(stack)), stack.registry.state(MODEL).champion
        versions = [version for version in (2, *copies) if version != champion]
        histories = [History(stack.registry, stack.registry.state(MODEL)) for _ in range(len(versions) + 1)]
        seen, wishes = histories[0].observe(), [*(("promote", v) for v in versions), ("rollback", 1)]
        if champion == 1:
            wishes.pop()
        with ThreadPoolExecutor(len(wishes)) as pool:
            racers = [
                pool.submit(attempt, lambda h=history, w=wish, s=seen: h.move(*w, s, by=f"user {w[1]}"))
                for history, wish in zip(histories, wishes, strict=False)
            ]
        outcomes = [racer.result() for racer in racers]
        assert outcomes.count("won") == 1
        kind, winner = wishes[outcomes.index("won")]
        assert all(f"user {winner} made version {winner}" in told for told in outcomes if told != "won")
        assert stack.registry.state(MODEL).champion == winner
        assert [(m.kind, m.previous, m.to, m.by) for m in moves(stack)[known:]] == [
            (kind, champion, winner, f"user {winner}")
        ]
    assert not stack.registry.client.search_registered_models("name LIKE 'plumeline-move%'")


def test_a_rollback_holds_only_for_the_champion_that_it_was_asked_of(stack, copies):
    promote(stack, 1)
    promote(stack, 2)
    first, second = promoter(stack.registry), promoter(stack.registry)
    stale = first.propose_rollback()
    promote(stack, copies[0])
    assert f"made version {copies[0]} the champion" in attempt(lambda: first.roll_back(stale))

    rollback = second.propose_rollback()
    assert [attempt(lambda: second.roll_back(rollback))[:7] for _ in range(2)] == ["won", "Nothing"]
    assert [(move.kind, move.previous, move.to) for move in moves(stack)[-2:]] == [
        ("promote", 2, copies[0]),
        ("rollback", copies[0], 2),
    ]


class TestOutages:
    def test_a_move_keeps_its_record_when_mlflow_fails_right_after_it(self, stack, copies):
        promote(stack, 1)
        requests = []

        def down_once_the_alias_has_moved(method, path):
            moved = ("POST", "alias") in requests
            requests.append((method, path.rpartition("/")[2]))
            return 503 if moved else None

        with FaultyProxy(stack.mlflow, down_once_the_alias_has_moved) as proxy:
            mover = promoter(Registry(proxy.url))
            with pytest.raises(RegistryUnavailable, match="became the champion, on the record"):
                mover.promote(mover.propose(str(copies[1]), Limits(latency_ms=0)), "urgent", True, "someone")
        last = eventually(lambda: (last := moves(stack)[-1]).served and last)
        assert (last.kind, last.to, last.forced) == ("promote", copies[1], True)
        assert (last.reason, last.by) == ("urgent", "someone")

    def test_a_move_that_never_reached_the_alias_is_not_history(self, stack, copies, monkeypatch):
        promote(stack, 1)
        before = moves(stack)
        with FaultyProxy(stack.mlflow, lambda _, path: 503 if path.endswith("/alias") else None) as proxy:
            mover = promoter(Registry(proxy.url))
            with pytest.raises(RegistryUnavailable, match="may or may not"):
                mover.promote(mover.propose(str(copies[0]), Limits()))
        assert moves(stack) == before
        monkeypatch.setattr(claims, "_ABANDONED_SECONDS", 2)
        promote(stack, copies[1])
        assert [move.to for move in moves(stack)[len(before) :]] == [copies[1]]

    @pytest.mark.parametrize(("call", "status"), [("/artifacts?", 504), ("/weights.safetensors", 503)])
    def test_files_that_cannot_be_fetched_are_an_error_and_not_a_broken_version(
        self, stack, copies, status, call
    ):
        promote(stack, 1)
        promote(stack, 2)
        places = [stack.registry.client.get_model_version(MODEL, n).source.rpartition("/")[2] for n in "12"]

        def fault(_, path):
            return status if call in path and any(place in path for place in places) else None

        with FaultyProxy(stack.mlflow, fault) as proxy:
            mover = promoter(Registry(proxy.url))
            for ask in (lambda: mover.propose(str(copies[0]), Limits()), mover.propose_rollback):
                with pytest.raises(RegistryUnavailable, match="Check its database, its artifact store"):
                    ask()

    def test_a_node_follows_the_alias_when_the_history_is_out_of_reach(self, stack, copies, tmp_path):
        with (
            FaultyProxy(stack.mlflow, lambda _, path: 500 if "/runs/" in path else None) as proxy,
            Node(tmp_path, proxy.url) as node,
        ):
            stack.registry.set_alias(MODEL, "champion", copies[2])
            eventually(lambda: node.status()["live"] == copies[2])


@pytest.mark.parametrize("lost", ["version", "alias", "files"])
def test_a_champion_that_is_gone_needs_an_override(stack, copies, tmp_path, lost):
    client = stack.registry.client
    promote(stack, champion := copy_version(stack.registry, MODEL, tmp_path))
    if lost == "version":
        client.delete_model_version(MODEL, str(champion))
    elif lost == "alias":
        client.delete_registered_model_alias(MODEL, "champion")
    else:
        place = client.get_model_version(MODEL, str(champion)).source.rpartition("/")[2]
        next((stack.home / "artifacts").glob(f"*/models/{place}/**/model.onnx")).unlink()
    mover = promoter(stack.registry)
    proposal = mover.propose(str(copies[0]), Limits())
    assert "Refused: The champion is gone" in "".join(proposal.verdict.report)
    mover.promote(proposal, "it is gone", force=True)
    assert moves(stack)[-1].forced


def test_an_event_from_a_later_release_stops_nothing(stack, copies):
    promote(stack, 1)
    log = EventLog(stack.registry, stack.registry.state(MODEL))
    for text in ('{"format_version": 7, "kind": "shadow", "sequence": 99, "to": 2}', "not JSON"):
        log.append(text, "later")
    promote(stack, copies[0])
    assert stack.json("rollback", MODEL)["version"] == stack.status()["live"] == 1
    assert "2 history events cannot be read" in stack.run("models", MODEL).stdout


def test_evaluations_are_found_past_a_thousand_experiments(stack):
    state = stack.registry.state(MODEL)
    with Run.started(stack.registry, MODEL, "evaluation") as run:
        run.mark_evaluation(state, 2, dataset := stack.registry.version(state, 2).spec.validated_on)
    for number in range(1001):
        stack.registry.client.create_experiment(f"other {number}")
    assert evaluation_runs(stack.registry, state, 2)[dataset.fingerprint].run.id == run.id


def test_a_long_history_is_read_whole_and_then_from_its_archive(stack):
    state = stack.registry.state("bepanet")
    client, experiment = stack.registry.client, stack.registry.experiment("plumeline-history")
    for sequence in range(2, 62):
        event = Event(kind="promote", sequence=sequence, to=1 + (sequence + 1) % 2, reason="x" * 300)
        tags = {"plumeline.model": f"bepanet/{state.generation}", "plumeline.event": event.model_dump_json()}
        client.create_run(experiment, tags=tags)
    searches = []
    with FaultyProxy(stack.mlflow, lambda _, path: searches.append(path.endswith("runs/search"))) as proxy:
        for pages in (2, 1):
            searches.clear()
            assert len(History(Registry(proxy.url), state).moves()) == 61 and sum(searches) == pages
    archive = client.get_registered_model("plumeline-history-bepanet")
    assert max(map(len, archive.tags.values())) <= 5000


def test_versions_and_rollback_outlive_every_run(stack, copies, tmp_path):
    registry, client = Registry(stack.mlflow), stack.registry.client
    older = register_in_run(registry, MODEL, tmp_path / "older")
    worse = copy_version(registry, MODEL, tmp_path / "worse", blind)
    registry.set_alias(MODEL, "champion", older)
    eventually(lambda: "plumeline.copy" in client.get_model_version(MODEL, str(older)).tags)
    promote(stack, copies[0])
    before = moves(stack)

    for name in (MODEL, "plumeline-history", "plumeline-store"):
        client.delete_experiment(client.get_experiment_by_name(name).experiment_id)
    store = f"sqlite:///{stack.home}/mlflow.db"
    subprocess.run(
        [BIN / "mlflow", "gc", "--backend-store-uri", store, "--tracking-uri", stack.mlflow], check=True
    )

    assert moves(stack) == before
    assert records_of(registry, MODEL, [copies[0]])[0].recipe() == {}
    assert not promoter(registry).propose(str(worse), Limits()).verdict.passed
    assert stack.json("rollback", MODEL)["version"] == older
    with Node(tmp_path / "node", stack.mlflow) as node:
        assert node.post(f"/predictions/{MODEL}/{copies[0]}", smoke_photo()).json()["smoke"]
