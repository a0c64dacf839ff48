import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter
from support.looks import HERE, THERE, reply_of

from plumeline.cameras.alarming import Alarming
from plumeline.cameras.config.model import Camera

CAMERA = Camera(source="demo:clear")
STORED = TypeAdapter(Alarming)
SMOKE, CLEAR = reply_of(HERE), reply_of()


def story(replies, every=1, camera=CAMERA):
    alarming = Alarming()
    events = [event for n, reply in enumerate(replies) for event in alarming.look(camera, n * every, reply)]
    return [(event.kind, event.id) for event in events if event.kind != "updated"]


@pytest.mark.parametrize("every", [1, 10, 60, 300])
def test_a_fire_that_fades_for_twenty_minutes_is_one_alarm_at_any_pace(every):
    lull = [CLEAR] * (1200 // every)
    replies = [SMOKE] * 3 + lull + [SMOKE] + lull + [SMOKE] * 3 + lull * 2
    assert story(replies, every) == [("opened", 1), ("closed", 1)]
    assert story(replies + [SMOKE] * 3, every)[-1] == ("opened", 2)


def test_a_plume_in_two_parts_is_one_alarm_and_a_fire_elsewhere_another():
    assert story([reply_of(HERE, (155, 20, 220, 60))] * 5) == [("opened", 1)]
    assert story([SMOKE] * 3 + [reply_of(HERE, THERE)] * 3) == [("opened", 1), ("opened", 2)]


def test_a_cloud_that_crossed_the_picture_hides_no_fire_on_its_path():
    cloud = [reply_of((x, 0, x + 40, 40)) for x in range(0, 280, 10)]
    assert story(cloud + [reply_of((130, 5, 160, 35))] * 3) == [("opened", 1), ("opened", 2)]


def test_a_promotion_to_another_threshold_keeps_the_alarm():
    later = reply_of(HERE, confidence=0.3, version=2, threshold=0.2)
    assert story([SMOKE] * 2 + [later] * 9 + [SMOKE] * 3) == [("opened", 1)]


def test_neither_a_night_nor_an_outage_closes_an_alarm():
    assert story([SMOKE] * 3 + [reply_of(blind="too_dark")] * 200 + [CLEAR] * 5, 300) == [("opened", 1)]
    alarming = Alarming()
    for time, reply in enumerate([SMOKE] * 3 + [CLEAR] * 9):
        alarming.look(CAMERA, time, reply)
    alarming.pause()
    assert not alarming.look(CAMERA, 86400, CLEAR) and alarming.fires


def test_a_clock_that_is_set_back_neither_splits_an_alarm_nor_keeps_it_open():
    alarming = Alarming()
    looks = [(1e6 + n, SMOKE) for n in range(3)] + [(0, SMOKE)] + [(60 * n, CLEAR) for n in range(1, 32)]
    events = [event for time, reply in looks for event in alarming.look(CAMERA, time, reply)]
    assert [event.kind for event in events] == ["opened", "updated", "closed"]
    assert events[-1].alarm.end >= events[-1].alarm.onset


def test_the_cameras_own_threshold_and_zones_count():
    assert not story([SMOKE] * 5, camera=Camera(source="demo:clear", confidence=0.95))
    assert not story([SMOKE] * 5, camera=Camera(source="demo:clear", ignore=[HERE]))


BOXES = st.sampled_from([HERE, THERE, (150, 20, 250, 70), (0, 200, 30, 240)])
REPLIES = st.builds(
    lambda boxes, confidence, blind: reply_of(*boxes, confidence=confidence, blind=blind),
    st.lists(BOXES, max_size=3, unique=True),
    st.sampled_from([0.3, 0.9, 0.9]),
    st.sampled_from([None] * 5 + ["blurred"]),
)


@given(st.lists(REPLIES, max_size=50), st.sampled_from([0, 5, 1800]))
def test_storing_the_state_after_each_look_changes_nothing(replies, hold):
    camera, steady, resumed, stories = Camera(source="demo:clear", hold=hold), Alarming(), Alarming(), {}
    for time, reply in enumerate(replies + [CLEAR] * 6):
        time *= 3 + hold / 5
        events = steady.look(camera, time, reply)
        resumed = STORED.validate_json(STORED.dump_json(resumed))
        assert resumed.look(camera, time, reply) == events
        for event in events:
            stories[event.id] = stories.get(event.id, "") + event.kind[0]
    assert all(re.fullmatch("ou*c", told) for told in stories.values())
