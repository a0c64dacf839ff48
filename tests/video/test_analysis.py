import pytest
from hypothesis import given
from hypothesis import strategies as st

from plumeline.core.errors import CannotSee
from plumeline.schema.prediction import ModelId, Prediction, Reply
from plumeline.video.analysis import ClipAnalysis

MODEL = ModelId(name="dcnfyolo", version=1)
BOX = (10, 10, 50, 50)
FRAMES = {
    "S": (0.9, None),  # smoke
    "f": (0.3, None),  # faint smoke
    ".": (0, None),
    "#": (0, "too_dark"),
    "?": (0.3, "too_dark"),  # blind, with a faint guess
    "N": (0.9, "too_dark"),  # smoke found in the dark
}


def analysed(story, ignore=()):
    analysis = ClipAnalysis(MODEL, 0.5, ignore)
    lines = []
    for number, letter in enumerate(story):
        score, blind = FRAMES[letter]
        reply = Reply(
            model=MODEL,
            image={"width": 64, "height": 64},
            smoke=score > 0,
            score=score,
            threshold=analysis.confidence,
            time=0,
            predictions=[Prediction.from_xyxy(BOX, score)] if score else [],
            blind=blind,
        )
        lines.append(analysis.add(reply, number / 2, number, latency=0))
    return lines, analysis.summary()


def spans(story):
    return [(alarm.onset, alarm.end) for alarm in analysed(story)[1].alarms]


@pytest.mark.parametrize(
    ("story", "expected"),
    [
        ("SSS##########S", [(0, 6.5)]),
        ("SSS##########....S", [(0, 8.5)]),
        ("SSS.....SSS", [(0, 1), (4, 5)]),
        ("SS????????", []),
        ("SSS????", [(0, 1)]),
        ("NNN", [(0, 1)]),
    ],
)
def test_blind_frames_neither_confirm_nor_end_an_alarm(story, expected):
    assert spans(story) == expected


@given(st.text("Sf.#?", min_size=1, max_size=60))
def test_blind_frames_change_nothing_in_the_others(story):
    lines, summary = analysed(story)
    without, plain = analysed(story.replace("#", "").replace("?", ""))
    assert [line.alarm for line in lines if not line.blind] == [line.alarm for line in without]
    assert len(summary.alarms) == len(plain.alarms)


@given(st.text("Sf.#?N", min_size=1, max_size=60))
def test_each_frame_is_seen_or_in_one_listed_stretch(story):
    lines, summary = analysed(story)
    listed = [sum(s.start <= line.time <= s.end for s in summary.blind) for line in lines]
    assert listed == [letter in "#?" for letter in story] == [line.cannot_see for line in lines]
    assert (summary.frames, summary.blind_frames) == (len(story), sum(listed))


@pytest.mark.parametrize(("story", "ignore"), [("#?##", ()), ("#NN#", [BOX])])
def test_a_clip_that_is_blind_throughout_is_an_error(story, ignore):
    with pytest.raises(CannotSee, match="whole video is too dark"):
        analysed(story, ignore)[1].answered()


def test_a_clip_too_short_for_an_alarm_says_so():
    assert "too few frames" in analysed("SS")[1].notes[0]
    assert not analysed("...")[1].notes


@pytest.mark.parametrize(("story", "noted"), [("....SS", True), ("...SSS", False), ("..SS..", False)])
def test_smoke_that_comes_too_late_for_an_alarm_is_noted(story, noted):
    _, summary = analysed(story)
    assert any("too late" in note for note in summary.notes) == noted
