"""Pinning footage, and replaying it."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial

from plumeline.core.errors import InvalidDataset
from plumeline.core.settings import Settings
from plumeline.evaluation.cache import Tracker
from plumeline.evaluation.replays import Replay
from plumeline.lifecycle.pins import fetched, store_pin
from plumeline.lifecycle.replay.footage_set import FootageSet
from plumeline.lifecycle.replay.playing import Player
from plumeline.lifecycle.replay.replayer import Replayer
from plumeline.registry.pins import AnyPin, FootagePin, Pins
from plumeline.registry.versions import Registry


def pin_footage(registry: Registry, model: str, footage: FootageSet, name: str | None) -> AnyPin:
    for recording in footage.recordings:
        player = Player(recording, footage.settings_of(recording).every)
        with closing(player.frames()) as frames:
            if not any(played.frame for played in frames):
                why = " ".join(["Mend it, or remove its row.", *player.notes])
                raise InvalidDataset(
                    f"No promotion could pass: nothing can be read of {recording.path}. {why}"
                )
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
        return [replay for replay, _ in replayer.replay([(model, version) for version in versions])]
