from dataclasses import replace

import pytest
from support.cameras import view
from support.hills import BOX, picture
from support.looks import HERE, Recording, reply_of
from support.media import saved

from plumeline.cameras.frame import Frame
from plumeline.cameras.store.alarms import Alarms


@pytest.mark.parametrize(
    "ignore", [[[0, 0, 640, 300]], [[0, 0, 319, 239]], [[0, 0, 200, 240], [150, 0, 320, 240]]]
)
def test_a_camera_whose_zones_cover_its_whole_picture_is_not_ok(database, ignore):
    recording = Recording(database, ignore=ignore)
    recording.look(size=(960, 720))
    assert recording.recorder.status().state == "ok"
    recording.look(HERE, times=3)
    status = recording.recorder.status()
    assert status.state == "offline" and "cover all of its 320×240" in status.reason
    assert status.note == status.reason


def test_nor_is_a_folder_with_such_zones_which_is_idle_between_its_pictures(database):
    recording = Recording(database, ignore=[[0, 0, 640, 300]])
    recording.look(size=(960, 720))
    recording.look()
    recording.recorder.idle(recording.time + 1)
    assert recording.recorder.status().state == "offline"


def test_zones_that_were_set_for_another_resolution_are_noted_until_they_are_edited(database):
    recording = Recording(database, ignore=[[0, 0, 100, 100]])
    recorder = recording.recorder
    recording.look(size=(640, 480))
    assert not recorder.status().note
    recording.look(times=2)
    assert "from 640×480 to 320×240" in recorder.status().note
    recorder.camera = recorder.camera.model_copy(update={"ignore": [(0, 0, 50, 50)]})
    recording.look()
    assert not recorder.status().note


@pytest.mark.parametrize("sightings", [2, 5])
def test_a_fire_is_one_alarm_across_a_change_of_resolution(database, sightings):
    recording = Recording(database)
    recording.look(HERE, times=sightings)
    recording.look(tuple(3 * edge for edge in HERE), times=2, size=(960, 720))
    recording.look(HERE)
    recording.look(tuple(3 * edge for edge in HERE), times=3, size=(960, 720))
    [alarm] = Alarms(database).all()
    assert alarm.region == pytest.approx([edge * alarm.image.width / 320 for edge in HERE])
    assert alarm.confirmed.timestamp() == pytest.approx(alarm.onset.timestamp() + 20, abs=0.01)


@pytest.mark.parametrize("repeats_its_picture", [True, False])
def test_an_hour_in_which_a_camera_is_frozen_closes_no_alarm(database, repeats_its_picture):
    recording = Recording(database, hold=1800, every=10)
    recording.look(HERE, times=3)
    frozen = Frame.from_file(saved(view()), 0)
    for _ in range(60):
        recording.time += 60
        if repeats_its_picture:
            recording.recorder.looked(recording.time, replace(frozen, time=recording.time), reply_of(), 0.1)
        else:
            recording.recorder.idle(recording.time)
    recording.look(times=5)
    recording.look(HERE, times=3)
    [alarm] = Alarms(database).all()
    assert not alarm.closed


def test_the_memory_outlasts_a_takeover_and_a_promotion_and_faint_smoke_is_marked_in_its_picture(database):
    def look(recording, number, reply):
        recording.time += 60
        pixels = picture(number, 0.5 if reply.smoke else 0)
        recording.recorder.looked(recording.time, Frame.from_file(saved(pixels), 0, recording.time), reply, 0)
        recording.save()

    first = Recording(database)
    for number in range(10):
        look(first, number, reply_of())
    first.lease.release("ridge")
    second = Recording(database, start=first.time)
    for number in range(10, 13):
        look(second, number, reply_of(BOX, confidence=0.4, version=2))
    [alarm] = Alarms(database).all()
    assert (alarm.peak, alarm.threshold) == (0.4, 0.5)
    assert [found.xyxy for found in Alarms(database).picture(alarm.id, "at").reply.predictions] == [BOX]
