"""Running versions on pinned pictures, and printing the outcome."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from plumeline.cli import output
from plumeline.core.errors import PlumelineError
from plumeline.core.settings import load_settings
from plumeline.evaluation.comparison import overlap_warnings
from plumeline.lifecycle.pins import evaluate_on_pin
from plumeline.registry.pins import AnyPin, Pin
from plumeline.registry.versions import Registry
from plumeline.schema.metric_names import MAIN_METRIC, TITLES, written


@contextmanager
def failure_told(pin: AnyPin) -> Iterator[None]:
    """It ends nothing: the gate evaluates whatever is missing before it decides."""
    try:
        yield
    except PlumelineError as error:
        output.warn(f"The pinned set {pin.record.name} will be evaluated at the next promotion. {error}")


def report_on_pictures(registry: Registry, model: str, pin: Pin, versions: Sequence[int]) -> None:
    with output.tracking("Predicting") as track:
        evaluations = evaluate_on_pin(load_settings(), registry, model, pin, versions, track)
    for version, found in zip(versions, evaluations, strict=True):
        shown = (MAIN_METRIC[found.task], "image_recall", "false_alarm_rate")
        figures = "; ".join(f"{TITLES[name]} {written(found.metrics[name])}" for name in shown)
        output.say(f"Version {version} on the pinned set {pin.dataset.name}: {figures}.")
        for warning in overlap_warnings(version, found.seen, found.same_view, len(found.images)):
            output.warn(warning)
