import pytest

from plumeline.core.errors import InvalidRequest
from plumeline.evaluation.comparison import compare
from plumeline.evaluation.evidence import Evidence
from plumeline.evaluation.gate import Gate, Limits, Verdict, check_alone
from plumeline.evaluation.results import Evaluation, ImageResult
from plumeline.evaluation.scores import Scores
from plumeline.models.dcnfyolo import DetectorArchitecture
from plumeline.schema.spec import DatasetRecord, OperatingPoint, Spec

SPEC = Spec(
    architecture=DetectorArchitecture(),
    image_size=96,
    precisions={"fp32": {"threshold": 0.5, "metrics": {"latency_ms": 1}}},
)
OWN = DatasetRecord(name="own", fingerprint="own", images=1)


def evaluation(
    count=200, missed=(), flagged=(), latency=10, fingerprint="same", seen=(), threshold=0.5, clear=None,
    frames=1, **facts,
):  # fmt: skip
    """`count` images with smoke and as many without, right but for those named, with `frames` to a scene."""
    images = []
    for kind, truth, number in (("smoke", 1, count), ("clear", 0, count if clear is None else clear)):
        for n in range(number):
            best = (0.01 if n in missed else 0.9) if truth else (0.6 if n in flagged else 0.1)
            found = {"confidences": [best], "claimed": [1], "correct": [truth]} if best > 0.5 else {}
            found |= {"seen": n in seen, "scene": n // frames, "generated": False} | facts
            images.append(ImageResult(name=f"{kind}{n}", key=f"{kind}{n}", score=best, truth=truth, **found))
    metrics = Scores("boxes", images, threshold).metrics() | {"latency_ms": latency}
    dataset = {"name": fingerprint, "fingerprint": fingerprint, "images": len(images)}
    return Evaluation(
        task="boxes", dataset=dataset, precision="fp32", threshold=threshold, metrics=metrics, images=images
    )


def evidence(role="given", champion=(), candidate=(), chose=0, **both):
    pair = [evaluation(**both | dict(own)) for own in (champion, candidate)]
    return Evidence(role, pair[0].dataset, *pair, chose)


def verdict_on(*pieces, champions_data=(OWN,)):
    verdict = Gate("dcnfyolo", (1, 2), champions_data, Limits()).judge(pieces)
    check_alone(verdict, SPEC, Limits())
    return verdict


def assert_refusals(verdict, refusals):
    refused = [check.sentence for check in verdict.checks if not check.passed]
    assert verdict.passed == (not refusals)
    assert all(part in sentence for part, sentence in zip(refusals, refused, strict=True))


def test_a_comparison_names_the_images_and_brackets_the_difference():
    result = compare("dcnfyolo", (1, 2), evaluation(missed=range(40)), evaluation(flagged=[7]))
    change = result.differences["image_recall"]
    assert change.difference == pytest.approx(0.2) and change.interval == pytest.approx(
        (0.145, 0.255), abs=0.015
    )
    assert (len(result.fixed), result.broken) == (40, ["clear7"])


def test_the_bootstrap_is_paired():
    same = evaluation(missed=range(100))
    assert compare("dcnfyolo", (1, 2), same, same).differences["ap50"].interval == (0, 0)


def test_different_datasets_are_never_compared():
    with pytest.raises(InvalidRequest, match="different datasets"):
        compare("dcnfyolo", (1, 2), evaluation(), evaluation(fingerprint="other"))


def test_overlap_with_training_images_is_told():
    result = compare("dcnfyolo", (1, 2), evaluation(), evaluation(seen=range(5)))
    assert result.warnings() == ["Version 2 was trained on 10 of these 400 images, which flatters it."]


@pytest.mark.parametrize(
    ("champion", "candidate", "refusals"),
    [
        ({}, {}, []),
        ({"missed": range(30)}, {}, []),
        ({}, {"missed": range(2)}, []),
        (
            {},
            {"missed": range(20)},
            ["AP50 goes from 1.000 to 0.9", "Smoke images found", "Found at 5% false alarms"],
        ),
        ({}, {"flagged": range(8)}, ["Smoke-free images flagged goes from 0.000 to 0.040"]),
        ({}, {"threshold": 0.95}, ["Smoke images found goes from 1.000 to 0.000"]),
        ({"threshold": 0.95}, {"threshold": 0.96}, ["nothing vouches for it on real pictures with smoke"]),
        ({"seen": range(190), "same_view": True}, {"same_view": True}, []),
        ({}, {"latency": 900}, ["over the budget of 500 ms"]),
        ({"count": 10}, {"count": 10}, ["too little data"]),
        (
            {"count": 24, "missed": range(6)},
            {"count": 24, "missed": range(6, 12)},
            ["too little data"] * 3,
        ),
        ({"missed": range(190)}, {"seen": range(190)}, ["380 more were left out"]),
    ],
)
def test_the_gate(champion, candidate, refusals):
    assert_refusals(verdict_on(evidence("given", champion, candidate)), refusals)


LOSS = ["AP50 goes from", "Smoke images found goes from"]


@pytest.mark.parametrize(
    ("others", "refusals"),
    [
        ([{"role": "pinned", "count": 40, "clear": 0}], []),
        ([{"role": "pinned", "count": 40, "clear": 0, "candidate": {"missed": range(13)}}], LOSS),
        ([{"role": "pinned", "count": 40, "candidate": {"seen": range(40)}}], ["too little data"]),
        ([{"role": "recorded", "clear": 0, "candidate": {"missed": range(13)}}], LOSS),
        ([{"role": "recorded", "count": 10, "candidate": {"missed": [0]}}], []),
        ([{"role": "recorded", "count": 10, "candidate": {"missed": range(8)}}], LOSS),
        ([{"role": "recorded", "generated": True, "candidate": {"missed": range(99)}}], []),
    ],
)
def test_a_gain_on_one_dataset_cannot_hide_a_loss_on_another(others, refusals):
    gain = evidence(champion={"missed": range(100)})
    assert_refusals(verdict_on(gain, *(evidence(**other, fingerprint="b") for other in others)), refusals)


def test_smoke_and_smoke_free_pictures_may_come_from_different_sets_but_both_are_needed():
    smoky, clear = evidence("pinned", clear=0), evidence("pinned", count=1, clear=50, fingerprint="b")
    assert verdict_on(smoky, clear).passed
    assert_refusals(verdict_on(smoky), ["real pictures without smoke"])
    assert_refusals(verdict_on(clear), ["real pictures with smoke"])


@pytest.mark.parametrize("role", ["given", "pinned", "recorded"])
def test_generated_pictures_vouch_only_against_a_champion_that_knows_no_others(role):
    made_up, own = evidence(role, generated=True), OWN.model_copy(update={"generated": True})
    verdict = verdict_on(made_up)
    assert_refusals(verdict, ["nothing vouches for it on real pictures"])
    assert "are generated, so they cannot vouch" in verdict.notes[0]
    assert verdict_on(made_up, champions_data=[own]).passed
    assert not verdict_on(made_up, champions_data=[own, OWN]).passed


def test_generated_smoke_cannot_vouch_beside_real_negatives():
    mixed = evidence()
    for image in mixed.candidate.images:
        image.generated = image.truth > 0
    assert_refusals(verdict_on(mixed), ["nothing vouches for it on real pictures with smoke."])


def test_results_of_unknown_origin_vouch_only_on_the_champions_own_data():
    assert not verdict_on(evidence("recorded", generated=None)).passed
    assert verdict_on(evidence("recorded", generated=None, fingerprint="own")).passed


def test_the_report_names_the_data_the_thresholds_and_what_it_cannot_show():
    report = "\n".join(verdict_on(evidence("pinned", candidate={"threshold": 0.7}, chose=400)).report)
    for words in (
        "Compared on the pinned set same (same): 200 images with smoke and 200 without",
        "Version 1 has threshold 0.500, and version 2 has 0.700",
        "400 of the images in the pinned set same (same) also chose version 2's checkpoint or threshold",
        "Unchecked: version 1 was also measured on own (own)",
    ):
        assert words in report


def test_a_version_that_is_blind_on_its_own_validation_data_is_refused():
    point = OperatingPoint(threshold=0.95, metrics={"image_recall": 0, "latency_ms": 1})
    check_alone(verdict := Verdict(), SPEC.model_copy(update={"precisions": {"fp32": point}}), Limits())
    assert_refusals(verdict, ["it finds 0% of the smoke images"])


def test_more_frames_of_the_same_scenes_do_not_narrow_an_interval():
    def width(scenes, frames):
        shape = {"count": scenes * frames, "frames": frames}
        pair = evaluation(**shape), evaluation(**shape, missed=range(scenes * frames // 5))
        low, high = compare("dcnfyolo", (1, 2), *pair).differences["image_recall"].interval
        return high - low

    assert width(10, 20) == pytest.approx(width(10, 1), abs=0.1) and width(10, 20) > 3 * width(200, 1)


def test_a_single_view_is_named():
    one = evaluation(frames=200)
    assert "show one view" in compare("dcnfyolo", (1, 2), one, one).warnings()[0]


def test_a_loss_that_only_a_wider_margin_allows_is_on_the_record():
    verdict = Gate("dcnfyolo", (1, 2), [OWN], Limits(margin=0.08)).judge(
        [evidence(candidate={"missed": range(10)})]
    )
    assert verdict.passed and "which only the margin of 0.08 allows" in verdict.report[1]
