"""Evaluating versions on a pinned set, and printing the outcome."""

from collections.abc import Sequence

from plumeline.cli import output
from plumeline.core.errors import PlumelineError
from plumeline.core.settings import load_settings
from plumeline.evaluation.comparison import overlap_warnings
from plumeline.lifecycle.pins import evaluate_on_pin
from plumeline.registry.pins import Pin
from plumeline.registry.versions import Registry
from plumeline.schema.metric_names import MAIN_METRIC, TITLES, written


def report_on_pin(registry: Registry, model: str, pin: Pin, versions: Sequence[int]) -> None:
    """A failure is only told: the gate evaluates whatever is missing before it decides."""
    try:
        with output.tracking("Predicting") as track:
            evaluations = evaluate_on_pin(load_settings(), registry, model, pin, versions, track)
    except PlumelineError as error:
        output.warn(f"The pinned set {pin.dataset.name} will be evaluated at the next promotion. {error}")
        return
    for version, found in zip(versions, evaluations, strict=True):
        shown = (MAIN_METRIC[found.task], "image_recall", "false_alarm_rate")
        figures = "; ".join(f"{TITLES[name]} {written(found.metrics[name])}" for name in shown)
        output.say(f"Version {version} on the pinned set {pin.dataset.name}: {figures}.")
        for warning in overlap_warnings(version, found.seen, found.same_view, len(found.images)):
            output.warn(warning)
