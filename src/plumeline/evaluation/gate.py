"""Whether a candidate may replace the champion."""

from dataclasses import dataclass

from pydantic import BaseModel

from plumeline.core.catalog import task_of
from plumeline.core.defaults import GATE_LATENCY_MS, GATE_MARGIN
from plumeline.core.metric_names import LOWER_IS_BETTER, MAIN_METRIC, TITLES
from plumeline.evaluation.comparison import Comparison, Difference

_MIN_IMAGES = 20
"""Of each kind, with smoke and without."""
_DOUBT = 0.1
"""The interval must rule out a loss this much beyond the margin."""


@dataclass(frozen=True)
class Limits:
    margin: float = GATE_MARGIN
    latency_ms: float = GATE_LATENCY_MS


class Check(BaseModel):
    passed: bool
    sentence: str


class Verdict(BaseModel):
    checks: list[Check]
    comparison: Comparison | None = None

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)

    @property
    def report(self) -> tuple[str, ...]:
        return tuple(f"{'Passed' if check.passed else 'Refused'}: {check.sentence}" for check in self.checks)


def _not_worse(change: Difference, margin: float) -> Check:
    assert change.difference is not None and change.interval is not None
    sign = 1 if change.metric in LOWER_IS_BETTER else -1
    loss, worst = sign * change.difference, max(sign * end for end in change.interval)
    told = f"{TITLES[change.metric]} goes from {change.first:.3f} to {change.second:.3f}"
    if loss > margin + 1e-9:
        return Check(passed=False, sentence=f"{told}, worse by more than the margin of {margin:g}.")
    if worst > margin + _DOUBT:
        return Check(
            passed=False,
            sentence=f"{told}, but there is too little data to tell: it may be worse by {worst:.2f}.",
        )
    return Check(passed=True, sentence=f"{told}.")


def within_budget(latency_ms: float | None, limits: Limits) -> Check:
    if latency_ms is None:
        return Check(passed=False, sentence="Its latency was never measured. Give --data.")
    passed = latency_ms <= limits.latency_ms
    sentence = (
        f"It takes {latency_ms:.1f} ms an image, "
        f"{'within' if passed else 'over'} the budget of {limits.latency_ms:g} ms."
    )
    return Check(passed=passed, sentence=sentence)


def judge(comparison: Comparison, limits: Limits) -> Verdict:
    """`comparison` has the champion first, and holds no image that either version was trained on."""
    smoky, clear = comparison.smoke_images, comparison.smoke_free_images
    counts = f"{smoky} images with smoke and {clear} without"
    if left_out := comparison.dataset.images - smoky - clear:
        counts += f" ({left_out} more were left out, because a version was trained on them)"
    if min(smoky, clear) < _MIN_IMAGES:
        sentence = (
            f"There is too little data to tell: {counts}. "
            f"The gate needs {_MIN_IMAGES} of each. Give a larger --data; --negatives adds its val subfolder "
            "or else a fifth of its photos, and --split all takes every image."
        )
        checks = [Check(passed=False, sentence=sentence)]
    else:
        guarded = (MAIN_METRIC[task_of(comparison.model)], "recall_at_5pct", "false_alarm_rate")
        checks = [Check(passed=True, sentence=f"Compared with version {comparison.first} on {counts}.")]
        checks += [_not_worse(comparison.differences[name], limits.margin) for name in guarded]
    return Verdict(
        checks=[*checks, within_budget(comparison.differences["latency_ms"].second, limits)],
        comparison=comparison,
    )
