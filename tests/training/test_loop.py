import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support.datasets import FORMATS, MASK, masks, put, write_format
from support.media import saved
from torch.testing import assert_close

from plumeline.core.errors import InvalidRequest, TrainingFailed
from plumeline.datasets.loading import Source, load_dataset
from plumeline.models.catalog import MODELS
from plumeline.networks.build import build
from plumeline.training.augment import Augmenter
from plumeline.training.cluster import Cluster
from plumeline.training.depthwise import QuickDepthwise, use_quick_depthwise
from plumeline.training.loop import Trainer
from plumeline.training.optimisation import make_optimizer, set_rates
from plumeline.training.recipe import configure


class Killed(Exception):
    pass


def trainer_for(model, data, folder, preset="fast", **options):
    architecture, recipe = configure(
        model, preset, {"image_size": 96, "epochs": 1, "pretrained": False} | options
    )
    splits = load_dataset(Source(data), MODELS[model].task).splits
    torch.manual_seed(recipe.seed)
    return Trainer(
        build(architecture), architecture, recipe, splits["train"], splits["val"], folder, Cluster()
    )


def fit(trainer, on_epoch=lambda state: None):
    trainer.fit(lambda progress: None, on_epoch)
    return trainer.state


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.slow
def test_each_format_trains_an_epoch(tmp_path, form):
    for model in ["dcnfyolo"] if "boxes" in form else MODELS:
        (folder := tmp_path / model).mkdir()
        [epoch] = fit(trainer_for(model, write_format(tmp_path / "data", form), folder)).history
        assert 0 < epoch["loss"] < math.inf


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.slow
def test_the_papers_recipe_trains_an_epoch(tmp_path, model):
    trainer = trainer_for(model, write_format(tmp_path / "data", "masks"), tmp_path, "paper")
    assert 0 < fit(trainer).history[0]["loss"] < math.inf


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.slow
def test_the_loss_falls(tmp_path, synthetic, model):
    history = fit(trainer_for(model, synthetic, tmp_path, epochs=8, validate_every=8, augment=False)).history
    assert history[-1]["loss"] < 0.8 * history[0]["loss"]


@pytest.mark.slow
def test_a_resumed_run_ends_where_an_unbroken_one_does(tmp_path, synthetic):
    def die(state):
        raise Killed

    for name in ("whole", "broken"):
        (tmp_path / name).mkdir()
    fit(whole := trainer_for("dcnfyolo", synthetic, tmp_path / "whole", epochs=2))
    with pytest.raises(Killed):
        fit(trainer_for("dcnfyolo", synthetic, tmp_path / "broken", epochs=2), die)
    resumed = trainer_for("dcnfyolo", synthetic, tmp_path / "broken", epochs=2)
    assert resumed.state.epoch == 1
    assert fit(resumed).history == whole.state.history
    assert_close(resumed.network.state_dict(), whole.network.state_dict())


@pytest.mark.slow
def test_a_frozen_stem_keeps_its_weights_and_statistics(tmp_path, synthetic):
    trainer = trainer_for("bepanet", synthetic, tmp_path, pretrained=True)
    before = {key: value.clone() for key, value in trainer.network.backbone.body.state_dict().items()}
    fit(trainer)
    after = trainer.network.backbone.body.state_dict()
    unchanged = {key for key in before if torch.equal(before[key], after[key])}
    assert unchanged >= {
        key for key in before if key.startswith(("conv_stem", "bn1", "blocks.0", "blocks.1"))
    }
    assert not unchanged & {"blocks.2.0.conv_pw.weight", "blocks.2.0.bn1.running_mean"}


@pytest.mark.slow
def test_a_time_budget_ends_the_run_and_its_schedule(tmp_path, synthetic):
    state = fit(trainer_for("bepanet", synthetic, tmp_path, epochs=1000, minutes=1e-6))
    assert (state.epoch, state.updates) == (1, 1) and "val_miou" in state.history[0]
    assert state.history[0]["lr"] == pytest.approx(2e-5)


@pytest.mark.slow
def test_a_run_that_stops_improving_stops_early(tmp_path, synthetic):
    state = fit(trainer_for("bepanet", synthetic, tmp_path, epochs=50, patience=1, lr=1e-12))
    assert state.epoch == state.best_epoch + 1 < 50


@pytest.mark.slow
def test_a_diverged_run_fails(tmp_path, synthetic):
    with pytest.raises(TrainingFailed, match="diverged"):
        fit(trainer_for("dcnfyolo", synthetic, tmp_path, epochs=5, lr=1e30))


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"epochs": "abc"}, "epochs"),
        ({"image_size": "100"}, "multiple of 32"),
        ({"dice": "1"}, "no parameter dice"),
        ({"ppm": "false"}, "no parameter ppm"),
    ],
)
def test_a_bad_parameter_is_named(options, named):
    with pytest.raises(InvalidRequest, match=named):
        configure("dcnfyolo", "fast", options)


@pytest.mark.parametrize(
    ("model", "progress", "warmth", "rates", "momentum"),
    [
        ("dcnfyolo", 0, 0, {0, 0.1}, 0.8),
        ("dcnfyolo", 0, 1, {0.01}, 0.937),
        ("dcnfyolo", 1, 1, {1e-4}, 0.937),
        ("bepanet", 2 / 50, 1, {9.025e-5}, 0.9),
    ],
)
def test_the_papers_schedules(model, progress, warmth, rates, momentum):
    recipe = configure(model, "paper", {})[1]
    optimizer = make_optimizer(torch.nn.Conv2d(1, 1, 1), recipe)
    set_rates(optimizer, recipe, progress, warmth)
    assert {round(group["lr"], 10) for group in optimizer.param_groups} == rates
    assert [(g["momentum"], g["weight_decay"]) for g in optimizer.param_groups] == [
        (momentum, recipe.weight_decay),
        (momentum, 0),
    ]


@pytest.mark.parametrize(
    ("kernel", "stride", "dilation"), [(3, 2, 1), (5, 1, 1), (5, 2, 1), (3, 1, 2), (5, 1, 2), (5, 1, 4)]
)
@pytest.mark.parametrize("size", [(12, 16), (7, 9)])
def test_the_quick_depthwise_gradients_are_pytorchs(kernel, stride, dilation, size):
    conv = torch.nn.Conv2d(
        8, 8, kernel, stride, kernel // 2 * dilation, dilation, groups=8, bias=False
    ).double()
    x = torch.randn(2, 8, *size, dtype=torch.double, requires_grad=True)
    expected = torch.autograd.grad(conv(x).square().sum(), (x, conv.weight))
    use_quick_depthwise(conv)
    assert isinstance(conv, QuickDepthwise)
    assert_close(torch.autograd.grad(conv(x).square().sum(), (x, conv.weight)), expected)


@pytest.fixture(scope="module")
def white_boxes(tmp_path_factory):
    root = put(
        tmp_path_factory.mktemp("white"), masks(saved(np.dstack([MASK * 255] * 3), "PNG"), "train", "a")
    )
    return load_dataset(Source(root)).samples


@given(st.integers(0, 9999), st.sampled_from(["fast", "paper"]))
def test_augmented_labels_stay_on_their_pixels(white_boxes, seed, preset):
    recipe = configure("dcnfyolo", preset, {"colour": 0, "haze": 0, "degrade": 0})[1]
    canvas = Augmenter(white_boxes, recipe, True).draw(
        white_boxes[0], (192, 160), 192, np.random.default_rng(seed)
    )
    white = canvas.pixels[..., 0] > 200
    assert len(canvas.boxes) and (white != canvas.mask).mean() < 0.05
    for left, top, right, bottom in canvas.boxes.round().astype(int):
        assert white[top:bottom, left:right].mean() > 0.7


@pytest.mark.slow
def test_a_checkpoint_from_a_cpu_resumes_where_gradients_are_scaled(tmp_path, synthetic, monkeypatch):
    fit(trainer_for("bepanet", synthetic, tmp_path))
    scaler = torch.amp.GradScaler
    monkeypatch.setattr(torch.amp, "GradScaler", lambda kind, enabled: scaler(kind))
    assert trainer_for("bepanet", synthetic, tmp_path).state.epoch == 1
