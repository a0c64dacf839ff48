import pytest

from plumeline.core.errors import InvalidRequest
from plumeline.evaluation.comparison import compare, without_seen
from plumeline.evaluation.gate import Limits, judge
from plumeline.evaluation.results import Evaluation, ImageResult
from plumeline.evaluation.scores import Scores


def evaluation(count=200, missed=(), flagged=(), latency=10, fingerprint="same", seen=()):
    """`count` images with smoke and as many without, right but for those named."""
    images = []
    for n in range(count):
        for name, truth, best in (
            (f"smoke{n}", 1, 0.01 if n in missed else 0.9),
            (f"clear{n}", 0, 0.6 if n in flagged else 0.1),
        ):
            found = {"confidences": [best], "claimed": [1], "correct": [truth]} if best > 0.5 else {}
            images.append(ImageResult(name=name, key=name, score=best, truth=truth, seen=n in seen, **found))
    metrics = Scores("boxes", images, 0.5).metrics() | {"latency_ms": latency}
    dataset = {"name": "d", "fingerprint": fingerprint, "images": len(images)}
    return Evaluation(
        task="boxes", dataset=dataset, precision="fp32", threshold=0.5, metrics=metrics, images=images
    )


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
        ({}, {"missed": range(20)}, ["AP50 goes from 1.000 to 0.9", "Found at 5% false alarms"]),
        ({}, {"flagged": range(8)}, ["Smoke-free images flagged goes from 0.000 to 0.040"]),
        ({}, {"latency": 900}, ["over the budget of 500 ms"]),
        ({"count": 10}, {"count": 10}, ["too little data"]),
        (
            {"count": 24, "missed": range(6)},
            {"count": 24, "missed": range(6, 12)},
            ["too little data", "too little data"],
        ),
        ({"missed": range(190)}, {"seen": range(190)}, ["380 more were left out"]),
    ],
)
def test_the_gate(champion, candidate, refusals):
    pair = without_seen(evaluation(**champion), evaluation(**candidate))
    verdict = judge(compare("dcnfyolo", (1, 2), *pair), Limits())
    refused = [check.sentence for check in verdict.checks if not check.passed]
    assert verdict.passed == (not refusals)
    assert all(part in sentence for part, sentence in zip(refusals, refused, strict=True))
