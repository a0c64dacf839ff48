"""The pool and the rollout, in one process."""

import asyncio
import threading
from contextlib import ExitStack

import pytest
from support.stand_ins import MODEL, until

from plumeline.core.errors import Overloaded, RegistryUnavailable, Unavailable


def live(node):
    return (slot := node.serves(MODEL).live) and slot.key.version


def test_the_old_champion_is_unloaded_only_when_its_last_request_ends(on_a_node):
    async def check(node, registry, runtime):
        with await node.lease(MODEL, None):
            registry.champion = 2
            await until(lambda: live(node) == 2)
            await asyncio.sleep(0.05)
            assert set(runtime.counts) == {1, 2}
        await until(lambda: set(runtime.counts) == {2})

    on_a_node(check)


def test_a_broken_champion_or_a_registry_that_is_down_changes_nothing(on_a_node):
    async def check(node, registry, runtime):
        registry.corrupt, registry.champion = {2}, 2
        await until(lambda: node.serves(MODEL).failure)
        registry.down = True
        await until(lambda: node.serves(MODEL).registry_problem)
        status = await node.status()
        assert status.ready and status.models[0].live == 1 and "corrupt" in status.models[0].failure.reason

    on_a_node(check)


def test_a_runtime_that_died_is_restarted_and_meanwhile_nothing_is_promised(on_a_node):
    async def check(node, registry, runtime):
        runtime.up = False
        with pytest.raises(Unavailable, match="restarting"):
            await node.lease(MODEL, None)
        await until(lambda: runtime.up and live(node) == 1)
        assert (await node.status()).ready and runtime.counts == {1: 1}

    on_a_node(check)


def test_other_versions_share_their_places_and_never_take_the_champions(on_a_node):
    async def check(node, registry, runtime):
        with await node.lease(MODEL, "2"), pytest.raises(Overloaded):
            await node.lease(MODEL, "3")
        with await node.lease(MODEL, "3"):
            assert set(runtime.counts) == {1, 3}

    on_a_node(check, max_loaded=1)


def test_a_champion_has_more_workers_only_while_it_is_busy(on_a_node):
    async def check(node, registry, runtime):
        with ExitStack() as requests:
            for _ in range(3):
                requests.enter_context(await node.lease(MODEL, None))
            await until(lambda: runtime.counts[1] == 2)
        await until(lambda: runtime.counts[1] == 1)

    on_a_node(check, quiet_seconds=1)


def test_a_report_is_about_the_version_that_was_loaded_even_if_the_alias_has_moved_on(on_a_node):
    async def check(node, registry, runtime):
        rollout, reports, load = node.serves(MODEL), [], runtime.load

        async def slow_load(key, folder):
            registry.corrupt, registry.champion = {3}, 3
            await rollout.refresh()
            await load(key, folder)

        rollout.reporter.tell, runtime.load, registry.champion = reports.append, slow_load, 2
        await until(lambda: rollout.failure)
        assert {report.state.champion for report in reports if report.served} - {1} == {2}

    on_a_node(check)


def test_a_champion_without_a_worker_is_loaded_again(on_a_node):
    async def check(node, registry, runtime):
        before, runtime.failure = node.serves(MODEL).live, "It does not load."
        assert not (await node.status()).ready
        await until(lambda: node.serves(MODEL).live not in (None, before))
        assert (await node.status()).ready

    on_a_node(check)


def test_the_first_request_for_an_alias_sees_a_move_that_no_poll_has_seen(on_a_node, monkeypatch):
    monkeypatch.setattr("plumeline.serving.node._POLL_SECONDS", 600)
    monkeypatch.setattr("plumeline.serving.rollout._FRESH_SECONDS", 600)

    async def check(node, registry, runtime):
        registry.others = {"challenger": 2}
        await node.serves(MODEL).refresh()
        registry.others = {"challenger": 3}
        with await node.lease(MODEL, "challenger") as lease:
            assert lease.slot.key.version == 3

    on_a_node(check)


def test_an_alias_that_a_hung_registry_cannot_be_asked_about_is_not_called_missing(on_a_node, monkeypatch):
    monkeypatch.setattr("plumeline.serving.rollout._PATIENCE_SECONDS", 0.05)
    monkeypatch.setattr("plumeline.serving.rollout._HUNG_SECONDS", 0.01)

    async def check(node, registry, runtime):
        state, resumed = registry.state, threading.Event()
        registry.state = lambda model: resumed.wait(20) and state(model)
        await until(lambda: node.serves(MODEL).reported_problem)
        with pytest.raises(RegistryUnavailable, match="slow to answer"):
            await node.lease(MODEL, "fresh")
        with await node.lease(MODEL, "2"):
            status = await node.status()
        resumed.set()
        assert status.ready and "slow to answer" in status.registry_problem

    on_a_node(check)


def test_a_stream_of_requests_for_an_alias_is_answered_without_asking_the_registry(on_a_node, monkeypatch):
    monkeypatch.setattr("plumeline.serving.node._POLL_SECONDS", 600)
    monkeypatch.setattr("plumeline.serving.rollout._FRESH_SECONDS", 600)

    async def check(node, registry, runtime):
        registry.others = {"challenger": 2}
        for _ in range(2):  # the first request finds the alias, and the second does not see it move
            with await node.lease(MODEL, "challenger") as lease:
                assert lease.slot.key.version == 2
            registry.others = {"challenger": 3}

    on_a_node(check)
