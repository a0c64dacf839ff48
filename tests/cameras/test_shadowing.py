"""A shadow's alarms beside the champion's, and the report on both."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest
from support.hills import BOX, picture
from support.looks import HERE, THERE, Recording, reply_of
from support.media import saved

from plumeline.cameras.config.model import Destination, Keep
from plumeline.cameras.export import export
from plumeline.cameras.frame import Frame
from plumeline.cameras.shadow_runner import ShadowRunner
from plumeline.cameras.store.alarms import Alarms
from plumeline.cameras.store.cameras import Cameras
from plumeline.cameras.store.retention import prune
from plumeline.cameras.store.tables import outbox
from plumeline.core.errors import NotFound, Overloaded, Unavailable
from plumeline.lifecycle.shadow_report import ShadowReport
from plumeline.schema.shadow import NodeTally, Tally

HOOK = [Destination(webhook="http://127.0.0.1:9/unused")]


def listed(database, by):
    return list(Alarms(database).all(by=by))


def told(database):
    with database.transaction() as connection:
        return [row.type for row in connection.execute(outbox.select())]


def test_an_alarm_of_the_shadows_alone_is_kept_for_review_and_reaches_nobody(database):
    recording = Recording(database, destinations=HOOK)
    recording.look(shadow=[])
    recording.look(times=7, shadow=[HERE])
    [camera] = Cameras(database).page().cameras
    assert camera.shadow.alarm and not camera.alarm and not camera.counts.alarms
    recording.look(times=8, shadow=[])
    [alarm] = listed(database, "one")
    assert (alarm.shadow, alarm.model.version, alarm.beside, alarm.threshold) == (True, 2, 1, 0.5)
    assert alarm.closed and alarm.pictures == ["before", "at", "after"]
    assert not listed(database, "champion") and not Alarms(database).counts() and not told(database)


def test_alarms_on_the_same_smoke_are_paired_whoever_is_first_and_others_are_not(database):
    recording = Recording(database, hold=600, destinations=HOOK)
    recording.look(HERE, times=4, shadow=[THERE])
    assert [alarm.shadow for alarm in listed(database, "one")].count(True) == 1
    assert len(listed(database, "one")) == 2
    recording.look(HERE, THERE, times=4, shadow=[HERE, THERE])
    sent, silent = listed(database, "champion"), listed(database, "shadow")
    assert not listed(database, "one") and told(database) == ["alarm.opened"] * 2
    assert {(one.id, one.twin) for one in sent} == {(one.twin, one.id) for one in silent}


@pytest.mark.parametrize(("missed", "is_blamed"), [(0, True), (2, False)])
def test_a_shadow_that_missed_pictures_is_not_said_to_have_missed_the_smoke(database, missed, is_blamed):
    recording = Recording(database)
    recording.look(shadow=[])
    recording.look(HERE, times=missed)
    recording.look(HERE, times=4, shadow=[])
    assert len(listed(database, "champion")) == 1 and bool(listed(database, "one")) == is_blamed
    assert Cameras(database).page().cameras[0].shadow.missed == missed


def test_a_shadow_that_starts_during_a_fire_is_not_said_to_be_late(database):
    recording = Recording(database, hold=600)
    recording.look(HERE, times=6)
    recording.look(HERE, times=4, shadow=[HERE])
    [sent], [silent] = listed(database, "champion"), listed(database, "shadow")
    assert (sent.twin, sent.beside) == (silent.id, None) and not listed(database, "one")
    now = datetime.now(UTC)
    report = ShadowReport.of(
        "dcnfyolo", [NodeTally(id="", node="", champion=1, shadow=2, since=now, until=now)]
    )
    report.add_alarms(Alarms(database).side_by_side("dcnfyolo", 1, 2))
    assert (report.alarms_together, report.lead_seconds) == (1, None)


def test_a_shadows_alarm_outlasts_its_watcher_and_ends_with_the_shadow(database):
    first = Recording(database, destinations=HOOK)
    first.look(times=4, shadow=[HERE])
    first.lease.end()
    second = Recording(database, start=first.time, destinations=HOOK)
    second.look(times=4, shadow=[HERE])
    second.recorder.end_shadow(second.time)
    second.save()
    [alarm] = listed(database, "shadow")
    assert alarm.closed and not told(database) and not Cameras(database).page().cameras[0].shadow


def test_a_noisy_shadow_pushes_out_no_real_alarm(database):
    recording, store = Recording(database), Alarms(database)
    recording.fire()
    recording.look(times=6, shadow=[THERE])
    recording.look(times=8, shadow=[])
    [real] = store.all()
    size = sum(len(store.picture(real.id, moment).jpeg) for moment in real.pictures)
    prune(database, Keep.model_construct(days=30, gigabytes=1.2 * size / 1e9))
    assert listed(database, None) == [real]


def test_a_twin_that_nobody_reviewed_does_not_hold_back_an_export(database, tmp_path):
    recording, store = Recording(database), Alarms(database)
    recording.look(shadow=[])
    recording.look(HERE, times=7, shadow=[HERE])
    store.review(next(store.all()).id, "false", "me", None)
    assert export(store, tmp_path / "out").pictures.total() == 3


def test_no_failure_of_the_shadows_ends_its_task_and_the_node_hears_of_what_was_dropped(database):
    recording, looks, drops = Recording(database), [], []
    recording.recorder.shadow_looked = lambda look, reply: looks.append(look)
    recording.look(times=11, shadow=[])
    del recording.recorder.shadow_looked
    outcomes = [Overloaded("Dropped."), ValueError("Not JSON."), NotFound("None.")]
    outcomes += [reply_of(version=2)] * 5

    class Asker:
        async def ask_shadow(self, camera, image, champion, dropped):
            drops.append(dropped)
            if isinstance(outcome := outcomes.pop(0), Exception):
                raise outcome
            return outcome

    async def run():
        runner = ShadowRunner(recording.recorder, Asker(), save=None)
        for look in looks:
            runner.offer(look)
        await asyncio.wait([asyncio.create_task(runner.run())], timeout=0.05)

    asyncio.run(run())
    assert recording.recorder.status().shadow.looks == 5 and drops == [3] + [0] * 7


@pytest.mark.parametrize(("failures", "is_closed"), [(8, True), (3, False)])
def test_the_alarms_of_a_shadow_that_stays_silent_are_closed(database, monkeypatch, failures, is_closed):
    monkeypatch.setattr("plumeline.cameras.shadow_runner._PATIENCE_SECONDS", 60)
    recording = Recording(database)
    recording.look(times=4, shadow=[HERE])

    class Asker:
        async def ask_shadow(self, *_):
            raise Unavailable("It does not load.")

    async def run():
        runner = ShadowRunner(recording.recorder, Asker(), save=lambda: None)
        recording.recorder.shadow_looked = lambda look, reply: runner.offer(look)
        recording.look(times=failures, shadow=[])
        await asyncio.wait([asyncio.create_task(runner.run())], timeout=0.05)

    asyncio.run(run())
    recording.save()
    [alarm] = listed(database, "shadow")
    assert bool(alarm.closed) == is_closed


def test_the_report_sums_nodes_beside_one_champion_and_counts_the_alarms(database):
    def tally(champion, age, **counts):
        then = datetime.now(UTC) - timedelta(minutes=age)
        return NodeTally(
            id="",
            node="",
            champion=champion,
            shadow=2,
            since=then,
            until=then,
            running=True,
            tally=Tally(**counts),
        )

    report = ShadowReport.of(
        "dcnfyolo",
        [
            tally(7, 9, both=99),
            tally(1, 5, both=2, neither=5, dropped=3),
            tally(1, 0, shadow_only=3, shadow_errors=1),
        ],
    )
    assert (report.compared, report.agreement, report.dropped, report.nodes) == (10, 0.7, 3, 1)
    recording, store = Recording(database, hold=600), Alarms(database)
    recording.look(times=5, shadow=[HERE, THERE])
    recording.look(HERE, times=5, shadow=[HERE])
    store.review(listed(database, "one")[0].id, "false", "me", None)
    assert not store.side_by_side("dcnfyolo", 7, 2) and not store.side_by_side("bepanet", 1, 2)
    report.add_alarms(store.side_by_side("dcnfyolo", 1, 2))
    pictures, alarms = report.notes()
    assert (
        "70.0% of 10 pictures" in pictures and "50.0%, against 20.0%" in pictures and "1 error," in pictures
    )
    assert "both raised 1 alarm" in alarms and report.lead_seconds > 0 and "sooner" in alarms
    assert "The shadow alone raised 1 (1 false), and the champion alone 0." in alarms


def test_a_new_shadow_has_the_cameras_memory_without_which_faint_smoke_raises_no_alarm(database):
    recording = Recording(database)
    for number in range(13):
        recording.time += 60
        boxes = [BOX] if number >= 10 else []
        frame = Frame.from_file(saved(picture(number, 0.5 if boxes else 0)), 0, recording.time)
        look = recording.recorder.looked(recording.time, frame, reply_of(*boxes, confidence=0.4), 0)
        if boxes:
            recording.recorder.shadow_looked(look, reply_of(BOX, confidence=0.4, version=2))
    recording.save()
    [sent], [silent] = listed(database, "champion"), listed(database, "shadow")
    assert (sent.confirmed, sent.twin) == (silent.confirmed, silent.id)
