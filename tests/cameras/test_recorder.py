import pytest
from support.cameras import view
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
