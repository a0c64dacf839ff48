"""Whether a candidate may replace the champion. Missing evidence is a refusal."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from plumeline.core.defaults import GATE_LATENCY_MS, GATE_MARGIN
from plumeline.evaluation.comparison import Comparison, Difference, Pair, compare, narrowed
from plumeline.evaluation.evidence import MIN_IMAGES, Evidence, is_generated, kinds
from plumeline.evaluation.thresholds import BLIND
from plumeline.models.catalog import task_of
from plumeline.schema.metric_names import LOWER_IS_BETTER, MAIN_METRIC, TITLES
from plumeline.schema.prediction import with_odds
from plumeline.schema.spec import DatasetRecord, Spec

_DOUBT = 0.1
"""The interval must rule out a loss this much beyond the margin."""
_MORE_DATA = (
    "Give a larger --data; --negatives adds its val subfolder or else a fifth of its photos, "
    "and --split all takes every image."
)


@dataclass(frozen=True)
class Limits:
    margin: float = GATE_MARGIN
    latency_ms: float = GATE_LATENCY_MS


class Check(BaseModel):
    passed: bool
    sentence: str


class Verdict(BaseModel):
    checks: list[Check] = []
    notes: list[str] = []
    """What the checks do not show."""
    comparison: Comparison | None = None
    """On the first dataset."""

    @property
    def passed(self) -> bool:
        return bool(self.checks) and all(check.passed for check in self.checks)

    @property
    def report(self) -> tuple[str, ...]:
        checks = [f"{'Passed' if check.passed else 'Refused'}: {check.sentence}" for check in self.checks]
        return (*checks, *(f"Note: {note}" for note in self.notes))

    def accept(self, sentence: str) -> None:
        self.checks.append(Check(passed=True, sentence=sentence))

    def refuse(self, sentence: str) -> None:
        self.checks.append(Check(passed=False, sentence=sentence))


def check_alone(verdict: Verdict, candidate: Spec, limits: Limits) -> None:
    """The checks that need no champion: that it is not blind, and its latency."""
    for precision, point in candidate.precisions.items():
        if (found := point.metrics.get("image_recall")) is not None and found < BLIND:
            verdict.refuse(
                f"At its threshold of {point.threshold:.3f} in {precision}, it finds {found:.0%} "
                "of the smoke images that it was validated on."
            )
    measured = verdict.comparison and verdict.comparison.differences["latency_ms"].second
    latency = measured or candidate.preferred.metrics.get("latency_ms")
    if latency is None:
        verdict.refuse("Its latency was never measured. Give --data.")
    elif latency > limits.latency_ms:
        verdict.refuse(f"It takes {latency:.1f} ms an image, over the budget of {limits.latency_ms:g} ms.")
    else:
        verdict.accept(f"It takes {latency:.1f} ms an image, within the budget of {limits.latency_ms:g} ms.")


def _losses(change: Difference) -> tuple[float, float, float]:
    """How much worse the candidate is: at the least, as measured, and at the most."""
    assert change.difference is not None and change.interval is not None
    sign = 1 if change.metric in LOWER_IS_BETTER else -1
    least, most = sorted(sign * end for end in change.interval)
    return least, sign * change.difference, most


def _threshold_in_words(threshold: float, odds: float) -> str:
    own = f" ({with_odds(threshold, 1 / odds):.3f} on its network's own scale)" if odds != 1 else ""
    return f"{threshold:.3f}{own}"


class Gate:
    """Judges the candidate on each dataset by itself. Any of them can refuse it.

    Besides, real pictures must vouch for it twice: that it finds smoke, and that it flags no more without.
    """

    def __init__(
        self, model: str, versions: tuple[int, int], champions_data: Sequence[DatasetRecord], limits: Limits
    ) -> None:
        """`versions` has the champion first. `champions_data` starts with the data that validated it."""
        self._model = model
        self._versions = versions
        self._champions_data = champions_data
        self._margin = limits.margin
        self._needs_real = not all(dataset.generated for dataset in champions_data)
        self._verdict = Verdict()
        self._vouched: set[str] = set()

    def _in_doubt(self, evidence: Evidence, sentence: str) -> None:
        """A dataset that was asked for must convince. One that merely happens to be on record need not."""
        if evidence.role == "recorded":
            self._verdict.notes.append(sentence)
        else:
            self._verdict.refuse(sentence)

    def _guard(self, evidence: Evidence, change: Difference, enough_images: bool) -> bool:
        """Check one metric, and tell whether it is shown to be no worse."""
        if change.difference is None or change.interval is None:
            return False
        least, measured, most = _losses(change)
        told = (
            f"{TITLES[change.metric]} goes from {change.first:.3f} to {change.second:.3f} "
            f"on {evidence.dataset.label}"
        )
        if (measured if enough_images else least) > self._margin + 1e-9:
            self._verdict.refuse(f"{told}, worse by more than the margin of {self._margin:g}.")
        elif enough_images and most > self._margin + _DOUBT:
            self._in_doubt(
                evidence, f"{told}, but there is too little data to tell: it may be worse by {most:.2f}."
            )
        elif enough_images:
            allowed = (
                f", which only the margin of {self._margin:g} allows" if measured > GATE_MARGIN + 1e-9 else ""
            )
            self._verdict.accept(f"{told}{allowed}.")
            return True
        return False

    def _why_it_cannot_vouch(self, evidence: Evidence, pairs: list[Pair]) -> str | None:
        if not self._needs_real:
            return None
        origins = set(map(is_generated, pairs))
        if True in origins:
            return (
                f"The pictures of {evidence.title} are generated, so they cannot vouch against a champion "
                "that was measured on real ones."
            )
        if None in origins and evidence.dataset.fingerprint != self._champions_data[0].fingerprint:
            return (
                f"The results on {evidence.title} come from a release that did not record whether pictures "
                "are generated. Give it as --data."
            )
        return None

    def _counted(self, evidence: Evidence) -> tuple[list[Pair], str]:
        """The images to judge on, and a description of them."""
        pairs = evidence.unseen()
        left_out = {"because a version was trained on them": len(evidence.candidate.images) - len(pairs)}
        real = [pair for pair in pairs if not is_generated(pair)]
        if self._needs_real and max(kinds(real)) >= MIN_IMAGES:
            left_out["because they are generated"] = len(pairs) - len(real)
            pairs = real
        counts = "{} images with smoke and {} without".format(*kinds(pairs))
        reasons = [f" ({count} more were left out, {why})" for why, count in left_out.items() if count]
        return pairs, counts + "".join(reasons)

    def _compare(self, evidence: Evidence, pairs: list[Pair]) -> Comparison:
        champion = narrowed(evidence.champion, [ours for ours, _ in pairs])
        candidate = narrowed(evidence.candidate, [theirs for _, theirs in pairs])
        comparison = compare(self._model, self._versions, champion, candidate)
        self._verdict.comparison = self._verdict.comparison or comparison
        self._verdict.notes += [f"On {evidence.dataset.name}: {line}" for line in comparison.warnings()]
        if evidence.chose_candidate:
            self._verdict.notes.append(
                f"{evidence.chose_candidate} of the images in {evidence.title} also chose version "
                f"{self._versions[1]}'s checkpoint or threshold, which flatters it."
            )
        return comparison

    def _weigh(self, evidence: Evidence) -> None:
        pairs, counts = self._counted(evidence)
        if objection := self._why_it_cannot_vouch(evidence, pairs):
            self._verdict.notes.append(objection)
            if evidence.role == "recorded" and any(map(is_generated, pairs)):
                return
        comparison = self._compare(evidence, pairs)
        enough_smoke, enough_clear = (count >= MIN_IMAGES for count in kinds(pairs))
        if enough_smoke or enough_clear:
            champion, candidate = self._versions
            ours, theirs = map(_threshold_in_words, comparison.thresholds, evidence.odds)
            self._verdict.accept(
                f"Compared on {evidence.title}: {counts}. Version {champion} has threshold "
                f"{ours}, and version {candidate} has {theirs}."
            )
        else:
            self._in_doubt(evidence, f"There is too little data to tell on {evidence.title}: {counts}.")

        changes = comparison.differences
        placed = self._guard(evidence, changes[MAIN_METRIC[task_of(self._model)]], enough_smoke)
        found = self._guard(evidence, changes["image_recall"], enough_smoke)
        self._guard(evidence, changes["recall_at_5pct"], enough_smoke and enough_clear)
        quiet = self._guard(evidence, changes["false_alarm_rate"], enough_clear)
        if found and (changes["image_recall"].second or 0) < BLIND:
            self._verdict.notes.append(f"Neither version finds the smoke in {evidence.title}.")
        elif placed and found and not objection:
            self._vouched.add("with smoke")
        if quiet and not objection:
            self._vouched.add("without smoke")

    def judge(self, evidence: Sequence[Evidence]) -> Verdict:
        verdict, (champion, candidate) = self._verdict, self._versions
        for one in evidence:
            self._weigh(one)
        unvouched = [kind for kind in ("with smoke", "without smoke") if kind not in self._vouched]
        if not evidence:
            verdict.refuse(
                f"Versions {champion} and {candidate} were never evaluated on the same dataset, so there is "
                "no way to tell. Give --data, pin a dataset, or run plumeline compare first."
            )
        elif unvouched and all(check.passed for check in verdict.checks):
            pictures = "real pictures" if self._needs_real else "pictures"
            verdict.refuse(
                f"There is too little data to tell: nothing vouches for it on {pictures} "
                f"{' or '.join(unvouched)}. The gate needs {MIN_IMAGES} of each. {_MORE_DATA}"
            )
        checked = {one.dataset.fingerprint for one in evidence}
        if unchecked := [d.label for d in self._champions_data if d.fingerprint not in checked]:
            verdict.notes.append(
                f"Unchecked: version {champion} was also measured on {', '.join(unchecked)}, and version "
                f"{candidate} was not, so it may be worse on those scenes. "
                "If you have pictures of them, plumeline data pin makes them part of every promotion."
            )
        return verdict
