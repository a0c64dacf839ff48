import csv

import pytest
from hypothesis import given
from hypothesis import strategies as some

from plumeline.core.errors import CannotSee, Unavailable
from plumeline.schema.prediction import ImageSize, ModelId, Prediction, Reply
from plumeline.video.analysis import ClipAnalysis

from logic.findings import clip_finding, photo_finding, who_alarmed_first
from logic.highlights import disagreements, widest
from logic.refs import Ref
from logic.reports import Report, summary_csv
from logic.trial import Answers, ClipResult

BOXES, OUTLINE, THIRD = Ref("dcnfyolo"), Ref("bepanet"), Ref("baseline")
LEFT, RIGHT = (0, 0, 40, 40), (60, 0, 100, 40)
MODEL = ModelId(name="dcnfyolo", version=1)


def reply(box=None, score=0.9):
    found = [Prediction.from_xyxy(box, score)] if box else []
    size = ImageSize(width=100, height=100)
    facts = {"smoke": bool(box), "score": score if box else 0.1, "threshold": 0.5, "time": 0}
    return Reply(model=MODEL, image=size, predictions=found, **facts)


def watched(*seconds, box=LEFT, score=0.9):
    """Twenty seconds, with smoke in the given ranges."""
    analysis = ClipAnalysis(MODEL, 0.5)
    smoky = {second for stretch in seconds for second in stretch}
    lines = [analysis.add(reply(box if n in smoky else None, score), n, n, 0) for n in range(20)]
    return ClipResult(lines, analysis.summary(), None)


def of_clip(boxes, outline):
    return clip_finding(Answers({BOXES: boxes, OUTLINE: outline}, {}))


def test_bottles_and_then_a_fire_are_smoke_from_when_both_alarmed():
    finding = of_clip(watched(range(3, 6), range(12, 20)), watched(range(12, 20)))
    assert (finding.tone, finding.headline, finding.time) == ("smoke", "Smoke from 0:12.0", 12)
    assert "without agreement: DCNFYOLO from 0:03.0." in finding.detail


@pytest.mark.parametrize("other", [watched(range(14, 20)), watched(range(3, 8), box=RIGHT)])
def test_alarms_at_other_times_or_places_are_no_agreement(other):
    finding = of_clip(watched(range(3, 8)), other)
    assert finding.headline == "Possibly smoke from 0:03.0" and "different times or places" in finding.detail


@given(some.lists(some.sets(some.integers(0, 19)), min_size=2, max_size=2))
def test_agreement_is_claimed_only_while_both_have_an_alarm_on(seconds):
    results = [watched(one) for one in seconds]
    finding = of_clip(*results)
    if finding.tone == "smoke":
        for result in results:
            assert any(onset <= finding.time <= end for onset, end in result.summary.alarm_spans())
    assert (finding.tone == "clear") == (not any(seconds))


def test_a_model_that_could_not_look_is_never_counted_as_clear():
    failures = {OUTLINE: Unavailable("It is loading.")}
    for finding in (
        photo_finding(Answers({BOXES: reply()}, failures)),
        clip_finding(Answers({BOXES: watched()}, failures)),
    ):
        assert finding.headline == "Only partly checked" and "BEPA-Net could not check it" in finding.detail
    assert photo_finding(Answers({BOXES: reply()}, {OUTLINE: CannotSee("Too dark.")})).tone == "problem"
    assert "Only DCNFYOLO raised" in clip_finding(Answers({BOXES: watched(range(9))}, failures)).detail


@pytest.mark.parametrize(
    ("boxes", "words"),
    [
        ([LEFT], "The model found it."),
        ([LEFT, RIGHT], "Both models found smoke, though in different places."),
        ([LEFT, LEFT, LEFT], "All 3 models found it."),
        ([LEFT, None, LEFT], "DCNFYOLO and baseline found smoke, and BEPA-Net did not. Have a look."),
        ([None, None, None], "No model sees smoke in this picture."),
    ],
)
def test_a_photos_sentence_fits_any_number_of_models(boxes, words):
    replies = dict(zip((BOXES, OUTLINE, THIRD), map(reply, boxes), strict=False))
    assert photo_finding(Answers(replies, {})).detail == words


def test_a_version_is_first_only_if_another_followed():
    lag = "Smoke must last to raise an alarm, and it began at 0:00.0."
    alone = who_alarmed_first({"Version 1": watched(range(9)), "Version 2": watched()})
    assert (alone.headline, alone.detail) == (
        "Version 1 alarmed at 0:02.0",
        f"Version 2 never alarmed. {lag}",
    )
    ahead = who_alarmed_first({"Version 1": watched(range(5, 9)), "Version 2": watched(range(9))})
    assert (ahead.headline, ahead.detail) == (
        "Version 2 alarmed first at 0:02.0",
        f"Version 1 alarmed at 0:07.0. {lag}",
    )


def test_only_verdicts_and_places_are_disagreements_and_verdicts_come_first():
    assert disagreements([watched(range(20)), watched(range(20), score=0.6)]) == []
    results = [watched([1, 18]), watched([1], box=RIGHT)]
    assert [moment[0].time for moment in widest(disagreements(results), results)] == [18, 1]


def test_the_table_of_verdicts_has_every_upload_and_runs_no_formula():
    photo, clip = Answers({BOXES: reply(LEFT)}, {}), Answers({BOXES: watched(range(3, 8))}, {})
    reports = [
        Report("=a.jpg", photo_finding(photo), False, replies=photo.results),
        Report("b.mp4", clip_finding(clip), False, results=clip.results),
    ]
    rows = csv.DictReader(summary_csv(reports).splitlines())
    assert [(row["file"], row["verdict"], row["alarms"], row["dcnfyolo threshold"]) for row in rows] == [
        ("'=a.jpg", "Smoke found", "", "0.5"),
        ("b.mp4", "Smoke from 0:03.0", "DCNFYOLO 0:03.0 to 0:07.0", "0.5"),
    ]
