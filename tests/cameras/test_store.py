import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import update
from support.looks import HERE, Recording

from plumeline.cameras.config.model import Destination, Keep
from plumeline.cameras.store import tables
from plumeline.cameras.store.alarms import Alarms
from plumeline.cameras.store.cameras import Cameras
from plumeline.cameras.store.database import Database, StoreUnavailable
from plumeline.cameras.store.leases import Lease, share_out
from plumeline.cameras.store.outbox import Outbox
from plumeline.cameras.store.retention import prune
from plumeline.core.errors import InvalidRequest, NotFound
from plumeline.core.settings import load_settings
from plumeline.processes.ports import free_ports
from plumeline.schema.cameras import utc

HOOK = Destination(webhook="http://127.0.0.1/hook")


def change(database, table, **values):
    with database.transaction() as connection:
        connection.execute(update(table).values(values))


def test_the_migrations_make_the_tables(database):
    with database.transaction() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": "camera_schema"})
        assert compare_metadata(context, tables.metadata) == []


def test_a_database_out_of_reach_is_an_error_without_its_password():
    url = f"postgresql://me:hunter2@127.0.0.1:{free_ports(1)[0]}/cameras"
    with pytest.raises(StoreUnavailable, match="refused") as failure:
        Alarms(Database(load_settings(database=url))).page()
    assert "hunter2" not in str(failure.value)


def test_an_alarm_keeps_the_pictures_before_its_onset_at_its_confirmation_and_after(database):
    Recording(database, start=1000).fire()
    [alarm] = Alarms(database).all()
    assert (alarm.onset, alarm.confirmed, alarm.end, alarm.closed) == tuple(
        map(utc, (1020, 1040, 1070, 1110))
    )
    assert [Alarms(database).picture(alarm.id, moment).time for moment in alarm.pictures] == [
        1010,
        1040,
        1070,
    ]
    assert (alarm.region, alarm.model.version) == (HERE, 1)


@pytest.mark.parametrize("sightings", [1, 2, 3, 9])
def test_a_dead_watchers_camera_goes_on_where_it_was_and_the_dead_one_writes_no_more(database, sightings):
    first = Recording(database, destinations=[HOOK])
    first.look(HERE, times=sightings)
    change(database, tables.watchers, until=0)
    assert Cameras(database).page().cameras[0].state == "unwatched"
    second = Recording(database, start=first.time, destinations=[HOOK])
    second.look(HERE, times=max(1, 3 - sightings))
    assert not first.look(HERE, times=3)
    [alarm] = Alarms(database).all()
    assert alarm.end == utc(second.time) and "before" in alarm.pictures
    assert Outbox(database).claim(HOOK.key).type == "alarm.opened"
    assert not Outbox(database).claim(HOOK.key)


def test_of_watchers_that_claim_at_once_one_wins(database):
    with ThreadPoolExecutor(6) as pool:
        claims = list(pool.map(lambda _: Lease(database, "a").claim("ridge", None), range(6)))
    assert sum(claim is not None for claim in claims) == 1


@given(st.integers(1, 5), st.integers(0, 40))
def test_cameras_are_shared_evenly(watchers, cameras):
    names = [f"camera{n}" for n in range(cameras)]
    shares = share_out({f"watcher{n}": names for n in range(watchers)})
    assert sorted(shares) == sorted(names)
    assert max(Counter(shares.values()).values(), default=0) < cameras / watchers + 1


def test_one_name_for_two_sources_is_found(database):
    Lease(database, "north.yaml").renew({"gate": "rtsp://north", "mast": "rtsp://mast"}, [], [])
    south = Lease(database, "south.yaml").renew({"gate": "rtsp://south", "mast": "rtsp://mast"}, [], [])
    assert south.clashing == {"gate"}


def test_a_removed_camera_goes_and_its_alarm_closes_but_another_files_camera_stays(database):
    recording = Recording(database)
    recording.look(HERE, times=3)
    recording.lease.end()
    Lease(database, "other.yaml").renew({}, [], ["other.yaml"])
    assert Cameras(database).page().cameras
    recording.lease.renew({}, [], ["cameras.yaml"])
    assert not Cameras(database).page().cameras
    with pytest.raises(NotFound):
        Cameras(database).preview("ridge")
    change(database, tables.cameras, saved=time.time() - 1801)
    prune(database, Keep(), [HOOK])
    [alarm] = Alarms(database).all()
    told = Outbox(database).claim(HOOK.key)
    assert alarm.closed and (told.type, told.subject) == ("alarm.closed", alarm.id)


def test_a_camera_that_is_removed_and_put_back_keeps_its_alarm(database):
    first = Recording(database)
    first.look(HERE, times=3)
    first.lease.renew({}, [], ["cameras.yaml"])
    prune(database, Keep())
    Recording(database, start=first.time).look(HERE, times=3)
    [alarm] = Alarms(database).all()
    assert not alarm.closed and Cameras(database).page().cameras[0].alarm


def test_messages_on_one_subject_keep_their_order_and_a_refused_one_holds_up_no_other(database):
    recording, outbox = Recording(database, destinations=[HOOK]), Outbox(database)
    recording.fire(), recording.fire()
    refused, told = outbox.claim(HOOK.key), []
    while message := outbox.claim(HOOK.key):
        told.append((message.subject == refused.subject, message.type))
        outbox.settle(message, True)
    assert told == [(False, "alarm.opened"), (False, "alarm.closed")]
    change(database, tables.outbox, due=0)  # as when its sender was killed
    assert outbox.claim(HOOK.key).id == refused.id


def test_the_second_of_two_reviewers_is_told_of_the_first_and_the_watcher_undoes_neither(database):
    recording, alarms = Recording(database), Alarms(database)
    recording.look(HERE, times=3)
    [alarm] = alarms.all()
    alarms.review(alarm.id, "false", "first", seen=None)
    alarms.review(alarm.id, "false", "agreeing", seen=None)
    with pytest.raises(InvalidRequest, match="first has just marked this alarm false"):
        alarms.review(alarm.id, "smoke", "second", seen=None)
    recording.look(HERE, times=3)
    assert (alarms.get(alarm.id).verdict, alarms.get(alarm.id).reviewer) == ("false", "first")
    assert alarms.picture(alarm.id, "after").after_review


def test_ten_thousand_alarms_are_paged_by_index_with_none_lost_or_repeated(database):
    Recording(database).fire()
    with database.transaction() as connection:
        row = connection.execute(tables.alarms.delete().returning(tables.alarms)).one()._asdict()
        rows = [row | {"id": f"{n:05}", "camera": f"c{n % 4}", "confirmed": n} for n in range(10_000)]
        connection.execute(tables.alarms.insert(), rows)
        for which in ("camera = 'c1'", "verdict IS NULL", "1"):
            query = f"SELECT * FROM camera_alarms WHERE {which} AND id < '5' ORDER BY id DESC LIMIT 9"
            [step] = connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {query}").all()
            assert "USING INDEX" in step.detail
    alarms = Alarms(database)
    assert [alarm.id for alarm in alarms.all()] == [row["id"] for row in reversed(rows)]
    assert [alarm.id for alarm in alarms.all("c1", utc(9990))] == ["09997", "09993"]


def test_retention_goes_by_age_and_size_and_spares_what_is_open_or_not_yet_exported(database):
    recording, alarms = Recording(database, start=time.time() - 40 * 86400), Alarms(database)
    for hours in (0, 1, 1, 35 * 24, 1):
        recording.fire(hours_later=hours)
    recording.look(HERE, times=3)
    still_open, newer, older, old, reviewed, exported = (alarm.id for alarm in alarms.all())
    for alarm in (reviewed, exported):
        alarms.review(alarm, "false", "someone", seen=None)
    alarms.mark_exported(alarms.get(exported), "train")

    def left():
        return [alarm.id for alarm in alarms.all()]

    assert prune(database, Keep()) is None
    assert left() == [still_open, newer, older, reviewed]
    size = sum(len(alarms.picture(a.id, moment).jpeg) for a in alarms.all() for moment in a.pictures)
    prune(database, Keep(gigabytes=(size - 1) / 1e9))
    assert left() == [still_open, newer, reviewed]
    assert "alarms export" in prune(database, Keep(gigabytes=1e-9))
    assert left() == [still_open, reviewed]
    with pytest.raises(NotFound):
        alarms.picture(old)
