import itertools

from support.looks import Recording

from plumeline.cameras.config.model import Camera, Destination
from plumeline.cameras.delivery import messages
from plumeline.cameras.health import Health


class Life:
    def __init__(self, **settings):
        self.camera, self.health = Camera(source="demo:clear", **settings), Health(since=0)
        self.now, self.changes, self._digests = 0, [], map(str, itertools.count())

    def go(self, what, seconds, step=10):
        """The events of that stretch."""
        tries = {
            "new": lambda: self.health.saw(self.camera, self.now, next(self._digests), None),
            "same": lambda: self.health.saw(self.camera, self.now, "same", None),
            "dark": lambda: self.health.saw(self.camera, self.now, "black", "Too dark."),
            "nothing": lambda: self.health.idle(self.camera, self.now),
        }
        changes = []
        for _ in range(seconds // step):
            self.now += step
            changes.append(tries.get(what, lambda: self.health.failed(self.now, what, "Down."))())
        self.changes += filter(None, changes)
        return [change.type.removeprefix("camera.") for change in changes if change]


def test_each_trouble_is_told_once_and_so_is_its_end():
    life = Life(every=10)
    assert life.go("new", 100) == []
    for trouble, state in [
        ("offline", "offline"), ("unanswered", "unanswered"), ("same", "stalled"), ("nothing", "stalled"),
    ]:  # fmt: skip
        assert (life.go(trouble, 3600), life.health.state) == (["offline"], state)
        assert life.go("new", 100) == ["ok"]
    assert (life.go("dark", 3600), life.health.state) == (["blind"], "blind")
    assert life.go("new", 100) == ["ok"]


def test_an_api_that_hangs_is_told_of_after_one_try():
    life = Life(every=10)
    life.go("new", 100)
    assert not life.health.failed(life.now + 29, "unanswered", "Refused.", waited=29)
    life.go("new", 100)
    assert life.health.failed(life.now + 30, "unanswered", "No answer.", waited=30).type == "camera.offline"


def test_hiccups_and_a_flickering_dusk_are_not_told():
    life = Life(every=10)
    for _ in range(20):
        assert not life.go("new", 10) + life.go("offline", 20) + life.go("new", 10) + life.go("dark", 20)
    assert life.go("dark", 30) == ["blind"]
    for _ in range(20):
        assert not life.go("offline", 10) + life.go("dark", 10) + life.go("new", 20) + life.go("dark", 10)


def test_failures_of_several_kinds_add_up():
    life = Life()
    assert life.go("new", 10) + life.go("offline", 10) + life.go("dark", 10) + life.go("offline", 10)


def test_a_camera_that_renews_its_picture_every_five_minutes_is_not_stalled():
    life = Life()
    assert not life.go("new", 10) + life.go("nothing", 20)
    for _ in range(20):
        assert not life.go("new", 10) + life.go("nothing", 290)
    assert life.go("nothing", 700) == ["offline"]


def test_nights_page_nobody_but_a_covered_lens_does(database):
    life, phone = Life(every=60), Destination(apprise="json://127.0.0.1")
    status = Recording(database).recorder.status()

    def paged():
        return [sent.type for change in life.changes for sent in messages.of_camera([phone], change, status)]

    for night in ("dark", "nothing", "dark"):
        life.go("new", 10 * 3600, 60), life.go("dark", 60, 60), life.go(night, 14 * 3600, 60)
    assert len(life.changes) == 5 and paged() == []
    life.go("dark", 48 * 3600, 60), life.go("new", 60, 60)
    assert paged() == ["camera.offline", "camera.ok"]


def test_a_camera_that_comes_back_at_night_is_ok_by_morning_for_those_who_heard():
    life = Life(every=10)
    assert life.go("offline", 60) + life.go("dark", 60) + life.go("new", 60) == ["offline", "blind", "ok"]
    assert "camera.offline" in life.changes[-1].ends
