"""The memory and the tracker together, on drawn pictures, with a stand-in for the model's confidence."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter
from support.hills import BOX, SIZE, picture
from support.looks import reply_of

from plumeline.datasets import plumes
from plumeline.schema.video_lines import FrameLine
from plumeline.video.analysis import ClipAnalysis
from plumeline.video.memory import Memory
from plumeline.video.thumbnail import thumbnail_of

CLEAR = 12
HORIZON = (150, 60, 170, 76)
STORED = TypeAdapter(Memory)
seeded = settings(max_examples=8, derandomize=True, deadline=None)


def seen(memory, time, pixels, box=BOX, **options):
    height, width = pixels.shape[:2]
    reply = reply_of(np.multiply(box, width / SIZE[0]).tolist(), size=(width, height), **options)
    return memory.see(time, reply, thumbnail_of(pixels)).predictions[0].novelty


def novelties(pictures, every=60, box=BOX):
    memory = Memory()
    return [seen(memory, number * every, pixels, box) for number, pixels in enumerate(pictures)]


def clear(count=CLEAR, start=0, **options):
    return [picture(number, **options) for number in range(start, start + count)]


def smoky(count, **options):
    return clear(count, start=100, opacity=0.5, **options)


def analysed(pictures, confidences, box=BOX, every=60, threshold=0.5):
    analysis = ClipAnalysis(reply_of().model, threshold)
    lines = []
    for number, (pixels, confidence) in enumerate(zip(pictures, confidences, strict=True)):
        reply = reply_of(*[box] if confidence else [], confidence=confidence, threshold=0.02)
        lines.append(analysis.add(reply, number * every, number, 0, thumbnail_of(pixels)))
    return lines, analysis.summary()


def first_alarm(*arguments, **options):
    return next((line.frame for line in analysed(*arguments, **options)[0] if line.alarm), None)


@pytest.mark.parametrize(("every", "frames"), [(0.04, 2), (1, 2), (10, 1), (300, 1)])
def test_a_change_is_new_once_it_has_lasted(every, frames):
    found = novelties(clear() + smoky(6), every)
    assert found == [None] * 8 + ["familiar"] * 4 + [None] * frames + ["new"] * (6 - frames)


def test_smoke_that_showed_before_the_model_saw_it_alarms_at_its_first_sighting():
    assert first_alarm(clear() + smoky(4), [0] * (CLEAR + 1) + [0.6] * 3) == CLEAR + 1


def test_faint_sightings_add_up_only_where_something_is_new():
    faint = [0] * CLEAR + [0.12] * 8
    assert first_alarm(clear() + smoky(8), faint) == CLEAR + 3
    assert first_alarm(clear(CLEAR + 8), faint) is None


def test_a_model_that_wavers_over_an_unchanged_place_raises_no_alarm():
    assert first_alarm(clear(30), [0] * CLEAR + [0.7, 0.7, 0.7, 0.7, 0, 0] * 3) is None


def test_what_passes_through_is_not_new():
    assert "new" not in novelties(clear() + (smoky(1) + clear(1, start=50)) * 4)


def test_what_darkens_the_ground_takes_three_sightings_as_it_may_be_a_shadow():
    assert novelties(clear() + clear(4, start=50, opacity=-0.3))[CLEAR:] == [None] * 4


def darkened(pixels, box, factor):
    left, top, right, bottom = box
    pixels[top:bottom, left:right] = pixels[top:bottom, left:right] * factor
    return pixels


def test_what_darkens_the_sky_is_new_as_no_shadow_falls_there():
    plume = [darkened(pixels, HORIZON, 0.8) for pixels in clear(3, start=50)]
    assert novelties(clear() + plume, box=HORIZON)[CLEAR:] == [None, "new", "new"]


def test_a_bird_is_not_new_in_a_sky_that_had_changed_before_it():
    veiled = [darkened(pixels, (130, 50, 190, 85), 0.96) for pixels in clear(3, start=50)]
    darkened(veiled[-1], (156, 64, 164, 72), 0.3)
    assert "new" not in novelties(clear() + veiled, box=HORIZON)


def test_a_change_all_over_the_picture_makes_no_place_new():
    blotches = 1 + 0.2 * plumes.fractal_noise(np.random.default_rng(1), SIZE, 24, 2)
    assert "new" not in novelties(clear() + clear(6, start=50, gain=blotches))


def test_a_fire_that_burns_from_the_first_frame_alarms_in_the_third():
    assert first_alarm(smoky(4), [0.55] * 4) == 2


@pytest.mark.parametrize("box", [BOX, (20, 40, 300, 230)], ids=["narrow", "broad"])
@pytest.mark.parametrize("every", [1, 300])
def test_a_fire_that_grows_slowly_never_becomes_familiar(box, every):
    growing = [picture(number, number / 150, box) for number in range(60)]
    assert "familiar" not in novelties(growing, every, box)[20:]


def test_a_moving_camera_takes_three_sightings():
    flight = [picture(number, 0.5 * (number >= CLEAR), shift=(3 * number, 0)) for number in range(CLEAR + 4)]
    assert first_alarm(flight, [0] * CLEAR + [0.55] * 4) == CLEAR + 2


@seeded
@given(
    seed=st.integers(0, 50),
    gain=st.floats(0.6, 1.25),
    shift=st.tuples(st.floats(-3, 3), st.floats(-3, 3)),
    size=st.sampled_from([SIZE, (640, 480), (256, 192)]),
)
def test_exposure_sway_and_resolution_are_not_new_and_hide_no_fire(seed, gain, shift, size):
    upset = {"seed": seed, "gain": gain, "shift": shift, "size": size}
    found = novelties(clear(seed=seed) + clear(3, start=50, **upset) + smoky(2, **upset))
    assert "new" not in found[:-1] and found[-1] == "new"


def test_dawn_is_not_new_and_hides_no_fire():
    dawn = [picture(number, gain=0.25 + number / 30) for number in range(22)]
    found = novelties(dawn + smoky(2), every=120)
    assert "new" not in found[:-1] and found[-1] == "new"


@pytest.mark.parametrize("other", [{"seed": 1}, {"shift": (60, 0)}, {"size": (320, 180)}])
def test_another_view_is_learnt_afresh(other):
    found = novelties(clear() + clear(start=50, **other))[CLEAR:]
    assert found == [None] * 10 + ["familiar"] * 2


def test_a_bird_on_the_lens_and_blind_frames_cost_no_memory():
    memory = Memory()
    for number, pixels in enumerate(clear() + clear(2, seed=1)):
        seen(memory, number, pixels)
    assert not any(seen(memory, 20 + number, picture(0, gain=0.05), blind="too_dark") for number in range(9))
    assert seen(memory, 30, picture(50)) == "familiar"
    assert seen(memory, 30 + 8 * 3600, picture(51)) is None


@seeded
@given(seed=st.integers(0, 50), restart=st.integers(0, CLEAR + 2))
def test_a_stored_memory_goes_on_where_it_was(seed, restart):
    memory, found = Memory(), []
    for number, pixels in enumerate(clear(seed=seed) + smoky(3, seed=seed)):
        if number == restart:
            memory = STORED.validate_json(STORED.dump_json(memory))
        found.append(seen(memory, 60 * number, pixels))
    assert found[CLEAR:] == [None, "new", "new"] and "new" not in found[:CLEAR]
    assert len(STORED.dump_json(memory)) < 80_000


@pytest.mark.parametrize("threshold", [0.3, 0.5, 0.8])
def test_lines_give_the_alarms_of_a_higher_threshold_without_their_pictures(threshold):
    story = clear() + smoky(8), [0] * 8 + [0.6] * 4 + [0.3, 0.3, 0.4, 0.4, 0.6, 0.7, 0.9, 0.9]
    again = ClipAnalysis(reply_of().model, threshold)
    for line in analysed(*story, threshold=0.01)[0]:
        again.add(FrameLine.model_validate_json(line.to_json()), line.time, line.frame, 0)
    assert again.summary().alarms == analysed(*story, threshold=threshold)[1].alarms != []


@settings(seeded, max_examples=40)
@given(
    size=st.tuples(*[st.sampled_from([1, 2, 7, 33, 240, 3000])] * 2).filter(lambda size: min(size) < 3000),
    edges=st.tuples(*[st.sampled_from([0, 0.001, 0.5, 1])] * 4),
    contrast=st.sampled_from([0, 1, 5]),
    step=st.sampled_from([-100, 0, 60]),
)
def test_no_shape_box_or_clock_breaks_it(size, edges, contrast, step):
    pixels = picture(0, gain=contrast, size=size)
    box = np.sort(np.reshape(edges, (2, 2)) * size, axis=0).ravel().tolist()
    memory = Memory()
    for number in range(10):
        reply = memory.see(number * step, reply_of(box, size=size), thumbnail_of(pixels))
        assert reply.predictions[0].novelty != "new"
    assert STORED.validate_json(STORED.dump_json(memory)).background.frames == memory.background.frames
