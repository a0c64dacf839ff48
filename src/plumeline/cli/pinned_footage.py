"""Replaying pinned footage, and printing the outcome."""

from collections.abc import Sequence

from plumeline.cli import output
from plumeline.core.settings import load_settings
from plumeline.evaluation.replays import caveats
from plumeline.lifecycle.replay.pins import replay_on_pin
from plumeline.lifecycle.replay.replayer import by_name
from plumeline.registry.pins import FootagePin
from plumeline.registry.versions import Registry


def report_on_footage(registry: Registry, model: str, pin: FootagePin, versions: Sequence[int]) -> None:
    with output.tracking("Replaying") as track:
        replays = by_name(replay_on_pin(load_settings(), registry, model, pin, versions, track))
    for name, replay in replays.items():
        figures = "; ".join(f"{title} {text}" for title, text in replay.overall.row().items() if text)
        output.say(f"{name} on the pinned footage {pin.footage.name}: {figures}.")
    for caveat in caveats(replays):
        output.warn(caveat)
