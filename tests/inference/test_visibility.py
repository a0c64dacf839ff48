from unittest.mock import Mock

import cv2
import numpy as np
import pytest
from support.media import captioned, flat, grainy, quadrants, saved

from plumeline.core.errors import CannotSee
from plumeline.datasets.synthetic import example
from plumeline.inference.predictor import Predictor
from plumeline.inference.visibility import blindness
from plumeline.media import images
from plumeline.schema.prediction import Prediction, Reply
from plumeline.schema.spec import Spec
from plumeline.training.recipe import configure

SCENE = example((640, 480), with_smoke=False)
SKY = np.linspace((90, 140, 220), (190, 210, 235), 480)[:, None].repeat(640, 1).astype(np.uint8)


def judged(pixels):
    picture = images.decode(saved(pixels, quality=90))
    return blindness(picture.pixels, picture.size)


def blurred(pixels, sigma):
    return cv2.GaussianBlur(pixels, (0, 0), sigma)


def night_street():
    street = flat((12, 12, 20))
    for x, y in np.random.default_rng(0).integers((0, 120), (620, 400), (25, 2)):
        street[y : y + 16, x : x + 12] = 240, 200, 120
    return grainy(street, 4)


def car_park():
    asphalt = flat(110)
    asphalt[:, 40::120] = 230
    return grainy(asphalt, 2)


BLIND = {
    "black": (flat(0), "too_dark"),
    "a tenth of the light": (SCENE // 10, "too_dark"),
    "dark and noisy": (grainy(SCENE // 10, 12), "too_dark"),
    "white": (flat(255), "too_bright"),
    "overexposed": (255 - (255 - SCENE) // 20, "too_bright"),
    "grey": (grainy(flat(128), 1), "blank"),
    "no signal": (flat((0, 90, 255)), "blank"),
    "snow": (grainy(flat(110), 40), "noise"),
    "a capped lens at high gain": (grainy(flat(45), 15), "noise"),
    "blur 4": (blurred(SCENE, 4), "blurred"),
    "blur 15 with noise": (grainy(blurred(SCENE, 15), 3), "blurred"),
}
SEEN = {
    "day": SCENE,
    "dusk": SCENE // 3,
    "night street": night_street(),
    "fog": SCENE // 6 + 150,
    "sky": grainy(SKY, 2),
    "a horizon alone": np.vstack([SKY[:300], flat((30, 60, 90), height=180)]),
    "noisy": grainy(SCENE, 15),
    "slightly soft": blurred(SCENE, 1.5),
    "small": images.shrink(SCENE, 96),
    "a strip": example((8000, 200)),
    "thin lines on asphalt": car_park(),
    "flat shapes": quadrants(),
}


@pytest.mark.parametrize("dress", [np.asarray, captioned])
@pytest.mark.parametrize("name", BLIND)
def test_a_blind_picture_gives_its_reason_even_under_a_caption(name, dress):
    pixels, reason = BLIND[name]
    assert judged(dress(pixels)) == reason


@pytest.mark.parametrize("dress", [np.asarray, captioned])
@pytest.mark.parametrize("name", SEEN)
def test_an_ordinary_picture_is_answered(name, dress):
    assert judged(dress(SEEN[name])) is None


@pytest.mark.parametrize("image_size", [96, 224, 384])
def test_the_verdict_is_the_same_for_a_version_of_any_input_size(image_size):
    predictor = Predictor(
        Spec(architecture=configure("dcnfyolo", "fast", {})[0], image_size=image_size), Mock()
    )
    for pixels, reason in [*BLIND.values(), *((pixels, None) for pixels in SEEN.values())]:
        assert predictor.prepare(saved(pixels, quality=90), confidence=0.5, tile=0).blind == reason


def framed(pixels, rows, columns, level=0):
    return np.pad(pixels, ((rows, rows), (columns, columns), (0, 0)), constant_values=level)


def fisheye(pixels):
    return pixels * cv2.circle(np.zeros_like(pixels), (320, 240), 240, (1, 1, 1), -1)


BORDERS = {
    "side bars": lambda pixels: framed(pixels, 0, 107),
    "side bars under a caption": lambda pixels: captioned(framed(pixels, 0, 107)),
    "a thin border": lambda pixels: framed(pixels, 4, 4),
    "bars all round": lambda pixels: framed(pixels, 60, 100),
    "a fisheye": fisheye,
}


@pytest.mark.parametrize("border", BORDERS)
def test_a_border_changes_no_verdict(border):
    for name in ("white", "overexposed", "grey", "blur 15 with noise"):
        pixels, reason = BLIND[name]
        assert judged(BORDERS[border](pixels)) == reason, name
    assert judged(BORDERS[border](SCENE)) is None


@pytest.mark.parametrize("page", [0, 255])
def test_a_phone_screenshot_is_judged_by_its_picture(page):
    assert judged(captioned(framed(SCENE[100:400], 540, 0, page))) is None
    assert judged(framed(blurred(SCENE, 12), 450, 0, page)) == "blurred"


def test_large_lettering_on_a_dead_screen_is_no_picture():
    screen = cv2.putText(flat(0), "NO VIDEO", (20, 280), cv2.FONT_HERSHEY_SIMPLEX, 4, (255, 255, 255), 8)
    assert judged(screen) == "too_dark"


@pytest.mark.parametrize("size", [(1, 1), (16, 12), (4000, 8)])
def test_a_few_pixels_are_too_small(size):
    assert judged(images.resize(SCENE, size)) == "too_small"


def test_smoke_in_a_blind_picture_is_reported_and_a_higher_threshold_never_clears_it():
    reply = Reply(
        model={"name": "dcnfyolo", "version": 1},
        image={"width": 64, "height": 64},
        smoke=True,
        score=0.6,
        threshold=0.01,
        time=0,
        predictions=[Prediction.from_xyxy((0, 0, 9, 9), 0.6)],
        blind="too_dark",
    )
    assert reply.at(0.5).answered().smoke
    with pytest.raises(CannotSee, match="too dark"):
        reply.at(0.7).answered()
