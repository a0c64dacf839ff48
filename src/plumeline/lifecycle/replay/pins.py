"""Pinning footage, and replaying it."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial
from itertools import chain

from plumeline.core.errors import InvalidDataset
from plumeline.core.settings import Settings
from plumeline.datasets.footage import check_onset
from plumeline.evaluation.cache import Tracker
from plumeline.evaluation.replays import Replay
from plumeline.lifecycle.pins import fetched, store_pin
from plumeline.lifecycle.replay.footage_set import FootageSet
from plumeline.lifecycle.replay.playing import Player
from plumeline.lifecycle.replay.replayer import Replayer
from plumeline.registry.pins import AnyPin, FootagePin, Pins
from plumeline.registry.versions import Registry


def check_pinnable(footage: FootageSet) -> None:
    """What would fail every promotion is refused now. A video is played until it reaches its onset."""
    for recording in footage.recordings:
        player = Player(recording, footage.settings_of(recording).every)
        with closing(player.frames()) as frames:
            if not (first := next((played for played in frames if played.frame), None)):
                why = " ".join(["Mend it, or remove its row.", *player.notes])
                raise InvalidDataset(
                    f"No promotion could pass: nothing can be read of {recording.path}. {why}"
                )
            if recording.is_video:
                for played in chain([first], frames):
                    if played.time >= (recording.onset or 0):
                        break
        if player.length is not None:
            check_onset(recording.path, recording.onset, player.length)


def pin_footage(registry: Registry, model: str, footage: FootageSet, name: str | None) -> AnyPin:
    check_pinnable(footage)
    return store_pin(Pins(registry, model), footage.record, name, footage.pack)


def replay_on_pin(
    settings: Settings,
    registry: Registry,
    model: str,
    pin: FootagePin,
    versions: Sequence[int],
    track: Tracker,
) -> list[Replay]:
    with fetched(Pins(registry, model), pin, partial(FootageSet.unpack, name=pin.footage.name)) as footage:
        replayer = Replayer(settings, registry, footage, track)
        replays = replayer.replay([(model, version) for version in versions])
    replayer.record(replays)
    return replays
