"""Running versions on a pinned set, and printing the outcome."""

from collections.abc import Sequence

from plumeline.cli import output
from plumeline.core.errors import PlumelineError
from plumeline.core.settings import load_settings
from plumeline.evaluation.comparison import overlap_warnings
from plumeline.evaluation.replays import caveats
from plumeline.lifecycle.pins import evaluate_on_pin, replay_on_pin
from plumeline.lifecycle.replay.replayer import by_name
from plumeline.registry.pins import AnyPin, FootagePin, Pin
from plumeline.registry.versions import Registry
from plumeline.schema.metric_names import MAIN_METRIC, TITLES, written


def _report_on_pictures(registry: Registry, model: str, pin: Pin, versions: Sequence[int]) -> None:
    with output.tracking("Predicting") as track:
        evaluations = evaluate_on_pin(load_settings(), registry, model, pin, versions, track)
    for version, found in zip(versions, evaluations, strict=True):
        shown = (MAIN_METRIC[found.task], "image_recall", "false_alarm_rate")
        figures = "; ".join(f"{TITLES[name]} {written(found.metrics[name])}" for name in shown)
        output.say(f"Version {version} on the pinned set {pin.dataset.name}: {figures}.")
        for warning in overlap_warnings(version, found.seen, found.same_view, len(found.images)):
            output.warn(warning)


def _report_on_footage(registry: Registry, model: str, pin: FootagePin, versions: Sequence[int]) -> None:
    with output.tracking("Replaying") as track:
        replays = by_name(replay_on_pin(load_settings(), registry, model, pin, versions, track))
    for name, replay in replays.items():
        figures = "; ".join(f"{title} {text}" for title, text in replay.overall.row().items() if text)
        output.say(f"{name} on the pinned footage {pin.footage.name}: {figures}.")
    for caveat in caveats(replays):
        output.warn(caveat)


def report_on_pin(registry: Registry, model: str, pin: AnyPin, versions: Sequence[int]) -> None:
    """A failure is only told: the gate evaluates whatever is missing before it decides."""
    try:
        if isinstance(pin, Pin):
            _report_on_pictures(registry, model, pin, versions)
        elif versions:
            _report_on_footage(registry, model, pin, versions)
    except PlumelineError as error:
        output.warn(f"The pinned set {pin.record.name} will be evaluated at the next promotion. {error}")
