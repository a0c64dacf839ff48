import math
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plumeline.schema.prediction import Prediction
from plumeline.schema.video_lines import Alarm, Summary
from plumeline.video.alarms import AlarmTracker, lowest_confidence, worth

HERE, THERE = (10, 10, 50, 50), (200, 10, 240, 50)


def alarms_for(frames, fps=2, ignore=()):
    tracker = AlarmTracker(0.5, ignore)
    events = [event for number, frame in enumerate(frames) for event in tracker.update(number / fps, frame)]
    return list({event.id: event.alarm for event in events}.values())


def steady(confidences, box=HERE):
    return [[Prediction.from_xyxy(box, confidence)] if confidence else [] for confidence in confidences]


@pytest.mark.parametrize(
    ("confidences", "expected"),
    [
        ([], []),
        ([0.9], []),
        ([0.9, 0.9, 0, 0, 0.9, 0.9, 0, 0, 0.9], []),
        ([0.4] * 9, []),
        ([0.6, 0.3, 0.3] * 5, []),
        ([0.9, 0.3, 0.3, 0.3, 0.3], []),
        ([0, 0.6, 0.7, 0.8, 0.6], [(0.5, 1.5, 2.0)]),
        ([0.9, 0, 0.9, 0.9], [(0, 1.5, 1.5)]),
        ([0.9] * 3 + [0.3] * 8, [(0, 1.0, 5.0)]),
        ([0.9] * 3 + [0.2] * 8, [(0, 1.0, 1.0)]),
        ([0.9] * 3 + [0] * 3 + [0.9], [(0, 1.0, 3.0)]),
        ([0.9] * 3 + [0] * 6 + [0.9] * 3, [(0, 1.0, 1.0), (4.5, 5.5, 5.5)]),
    ],
)
def test_only_what_persists_raises_an_alarm(confidences, expected):
    assert [(a.onset, a.confirmed, a.end) for a in alarms_for(steady(confidences))] == expected


@pytest.mark.parametrize("fps", [1 / 60, 2, 30])
def test_persistence_counts_sightings_at_any_pace(fps):
    assert not alarms_for(steady([0.9] * 2), fps)
    assert alarms_for(steady([0.9] * 3), fps)[0].confirmed == 2 / fps


def test_glare_that_jumps_about_is_not_linked():
    assert not alarms_for([[Prediction.from_xyxy((100 * n, 0, 100 * n + 40, 40), 0.9)] for n in range(10)])


def test_a_growing_plume_is_one_alarm_with_its_peak_region_and_growth():
    frames = [
        [Prediction.from_xyxy((10, 10, 10 + side, 10 + side), 0.5 + side / 400, coverage=side / 1000)]
        for side in (20, 40, 80, 160)
    ]
    [alarm] = alarms_for(frames)
    assert (alarm.peak, alarm.region, alarm.growth) == (0.9, (10, 10, 170, 170), 8)


def test_an_ignored_zone_silences_only_itself():
    frames = [a + b for a, b in zip(steady([0.9] * 4), steady([0.8] * 4, THERE), strict=True)]
    assert len(alarms_for(frames)) == 2
    assert [alarm.region for alarm in alarms_for(frames, ignore=[(0, 0, 60, 60)])] == [THERE]


@pytest.mark.parametrize(("second", "alarms"), [((0, 0, 25, 200), 1), ((70, 0, 200, 100), 0)])
def test_zones_count_by_their_union(second, alarms):
    assert len(alarms_for(steady([0.9] * 4, (0, 0, 100, 100)), ignore=[(0, 0, 30, 100), second])) == alarms


def test_a_plume_that_outgrows_its_zone_counts():
    assert alarms_for(steady([0.9] * 4, (0, 0, 300, 300)), ignore=[(0, 0, 60, 60)])


def test_the_alarms_of_several_regions_join_into_spans():
    times = [(7, 9), (0, 5), (1, 2), (4, 6), (7, 9)]
    alarms = [Alarm(onset=a, confirmed=a, end=b, peak=1, region=(0, 0, 1, 1)) for a, b in times]
    summary = Summary(model={"name": "bepanet", "version": 1}, frames=20, threshold=0.5, alarms=alarms)
    assert summary.alarm_spans() == [(0, 6), (7, 9)]


@given(st.lists(st.tuples(*[st.sampled_from([0, 0.3, 0.9, 0.9])] * 2), max_size=60))
def test_each_alarm_opens_is_updated_and_closes_under_one_id(scores):
    tracker, stories = AlarmTracker(0.5), {}
    for time, (here, there) in enumerate([*scores, *[(0, 0)] * 4]):
        for event in tracker.update(time, steady([here])[0] + steady([there], THERE)[0]):
            stories[event.id] = stories.get(event.id, "") + event.kind[0]
        assert tracker.on == any(not story.endswith("c") for story in stories.values())
    assert list(stories) == list(range(1, len(stories) + 1))
    assert all(re.fullmatch("ou*c", story) for story in stories.values())


def test_a_camera_that_stays_blind_cannot_pile_up_alarms(monkeypatch):
    monkeypatch.setattr("plumeline.video.alarms._MOST_TRACKS", 5)
    tracker, kinds = AlarmTracker(0.5), []
    for time in range(60):
        [found] = steady([0.9], (100 * (time // 3), 0, 100 * (time // 3) + 40, 40))
        kinds += [event.kind for event in tracker.update(time, found, blind=True)]
    assert (kinds.count("opened"), kinds.count("closed")) == (20, 15)


def first_confirmed(sightings):
    frames = [
        [found.model_copy(update={"novelty": novelty}) for found in steady([confidence])[0]]
        for confidence, novelty in sightings
    ]
    return min((alarm.confirmed for alarm in alarms_for(frames, fps=1)), default=math.inf)


@pytest.mark.parametrize(
    ("confidence", "novelty", "frames"),
    [
        (0.5, "new", 1),
        (0.26, "new", 1),
        (0.24, "new", 2),
        (0.11, "new", 3),
        (0.09, "new", math.inf),
        (0.5, None, 3),
        (0.49, None, math.inf),
        (0.5, "familiar", 9),
        (0.91, "familiar", 3),
        (0.49, "familiar", math.inf),
    ],
)
def test_novelty_sets_how_many_sightings_it_takes(confidence, novelty, frames):
    assert first_confirmed([(confidence, novelty)] * 30) + 1 == frames


@settings(derandomize=True)
@given(st.lists(st.tuples(st.floats(0, 1), st.sampled_from(["new", None])), max_size=30))
def test_an_alarm_is_never_later_unless_its_place_is_familiar(sightings):
    assert first_confirmed(sightings) <= first_confirmed([(confidence, None) for confidence, _ in sightings])


@settings(derandomize=True)
@given(st.lists(st.tuples(st.floats(0.5, 1), st.sampled_from(["new", "familiar", None])), min_size=9))
def test_nine_sightings_raise_an_alarm_whatever_the_memory_says(sightings):
    assert first_confirmed(sightings) < 9


@settings(derandomize=True)
@given(st.floats(0, 1), st.floats(0, 1))
def test_nothing_below_the_lowest_confidence_counts(threshold, confidence):
    found = Prediction.from_xyxy(HERE, confidence).model_copy(update={"novelty": "new"})
    assert 0 <= worth(found, threshold) <= 3 + 1e-9
    assert confidence >= lowest_confidence(threshold) or not worth(found, threshold)
