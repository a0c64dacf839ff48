"""Looks without a camera or a model, recorded and stored as a watcher would."""

import time

from plumeline.cameras.config.model import Camera
from plumeline.cameras.frame import Frame
from plumeline.cameras.recorder import Recorder
from plumeline.cameras.store.cameras import Cameras, Changes
from plumeline.cameras.store.leases import Lease
from plumeline.schema.prediction import Prediction, Reply
from support.cameras import view
from support.media import saved

HERE, THERE = (80, 30, 160, 190), (240, 10, 300, 60)


def reply_of(*boxes, confidence=0.9, version=1, threshold=0.5, blind=None, size=(320, 240)):
    return Reply(
        model={"name": "dcnfyolo", "version": version},
        image={"width": size[0], "height": size[1]},
        smoke=bool(boxes),
        score=confidence if boxes else 0,
        threshold=threshold / 2,
        default_threshold=threshold,
        time=0,
        predictions=[Prediction.from_xyxy(box, confidence) for box in boxes],
        blind=blind,
    )


class Recording:
    def __init__(self, database, name="ridge", start=None, destinations=(), **settings):
        self.database, self.lease = database, Lease(database, "cameras.yaml")
        self.time = time.time() - 3600 if start is None else start
        standing = self.lease.renew({name: "demo:clear"}, [], [])
        claim = self.lease.claim(name, standing.free[name])
        camera = Camera(**{"source": "demo:clear", "hold": 0} | settings)
        self.recorder = Recorder(name, camera, claim, self.time, lambda: destinations)

    def look(self, *boxes, times=1, size=(320, 240), shadow=None):
        """`shadow` is what version 2 finds, if it sees these pictures."""
        for _ in range(times):
            self.time += 10
            frame = Frame.from_file(saved(view(HERE in boxes, size)), 0, self.time)
            look = self.recorder.looked(self.time, frame, reply_of(*boxes, size=size), 0.1)
            if shadow is not None:
                self.recorder.shadow_looked(look, reply_of(*shadow, version=2, size=size))
        return self.save()

    def save(self):
        changes, self.recorder.changes = self.recorder.changes, Changes()
        state = self.recorder.status(), self.recorder.checkpoint.model_dump_json()
        return Cameras(self.database).save(self.lease.id, *state, changes)

    def fire(self, *boxes, hours_later=0):
        """A whole alarm, from the picture before it to its closing."""
        self.time += 3600 * hours_later
        self.look()
        self.look(*boxes or [HERE], times=6)
        self.look(times=4)
