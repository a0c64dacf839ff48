"""What is printed about a version that has just been trained or imported."""

from plumeline.cli import output
from plumeline.cli.evaluate import open_registry
from plumeline.cli.pinned import failure_told, report_on_pictures
from plumeline.evaluation.results import Evaluation
from plumeline.evaluation.thresholds import suspicious_negatives
from plumeline.registry.pins import Pin, Pins
from plumeline.schema.spec import OperatingPoint, Spec

_NAMED_IMAGES = 20


def _explain_threshold(point: OperatingPoint, evaluation: Evaluation) -> None:
    basis = "the best F1, because the smoke-free images are too few or too like smoke to set a rate by"
    if point.false_alarm_target:
        basis = f"{point.false_alarm_target:.0%} false alarms"
    output.say(f"Served in {evaluation.precision} at threshold {point.threshold:.3f}, chosen for {basis}.")
    if suspicious := suspicious_negatives(evaluation.images, point):
        output.say(
            f"{len(suspicious)} smoke-free images score like smoke, and did not decide the threshold. "
            "Check that they show none:"
        )
        for image in suspicious[:_NAMED_IMAGES]:
            output.say(f"  {image.name} ({image.score:.2f})")


def summarise(number: int, spec: Spec, evaluation: Evaluation | None) -> None:
    model = spec.model
    if evaluation:
        output.metrics_table(spec.preferred.metrics)
        _explain_threshold(spec.preferred, evaluation)
    else:
        output.say(f"Served at threshold {spec.preferred.threshold:.3f}. With --data, one is chosen for it.")
    aliases = "champion and challenger" if number == 1 else "challenger"
    output.say(f"Registered {model} version {number} as {aliases}.")
    registry = open_registry()
    for pin in Pins(registry, model).all():
        if isinstance(pin, Pin):  # footage may take hours, and waits for a promotion
            with failure_told(pin):
                report_on_pictures(registry, model, pin, [number])
