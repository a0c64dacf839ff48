import numpy as np
import pytest
from support.datasets import write_format
from support.versions import make_version
from torch.nn import functional as F

from plumeline.datasets.loading import Source, load_dataset
from plumeline.models.catalog import MODELS
from plumeline.networks.build import build
from plumeline.networks.transformer import TransformerBackbone
from plumeline.training.cluster import Cluster
from plumeline.training.export import check_graph
from plumeline.training.loop import Trainer
from plumeline.training.recipe import configure

pytestmark = pytest.mark.slow


def trainer_for(model, data, folder, **options):
    small = {"backbone": "vit_tiny_patch16_224", "image_size": 128, "epochs": 2, "pretrained": False}
    architecture, recipe = configure(model, "accurate", small | options)
    splits = load_dataset(Source(data), MODELS[model].task).splits
    return Trainer(
        build(architecture), architecture, recipe, splits["train"], splits["val"], folder, Cluster()
    )


@pytest.mark.parametrize(("model", "frozen"), [("dcnfyolo", None), ("bepanet", None), ("bepanet", False)])
def test_on_a_cpu_the_transformer_is_frozen_and_meets_each_picture_once(tmp_path, monkeypatch, model, frozen):
    trainer = trainer_for(model, write_format(tmp_path / "data", "masks"), tmp_path, freeze_backbone=frozen)
    before = {name: value.clone() for name, value in trainer.network.named_parameters()}
    passes, tokens = [], TransformerBackbone.tokens
    monkeypatch.setattr(TransformerBackbone, "tokens", lambda *given: passes.append(1) or tokens(*given))
    trainer.fit(lambda progress: None, lambda state: None)
    changed = {name for name, value in trainer.network.named_parameters() if not value.equal(before[name])}
    assert any(".mix." in name for name in changed)
    assert any(".body." in name for name in changed) == (frozen is False)
    if frozen is None:
        assert len(passes) == len({s.digest for s in [*trainer.batches.augmenter.samples, *trainer.val]})


def test_cropped_and_mirrored_tokens_stay_on_their_pixels(tmp_path, synthetic, monkeypatch):
    monkeypatch.setattr(TransformerBackbone, "tokens", lambda _, images: F.avg_pool2d(images, 16))
    batches = trainer_for("bepanet", synthetic, tmp_path, image_size=160, shift=0.3).batches
    for index in range(len(batches)):
        (pixels, tokens), _ = batches[index]
        expected, shown = F.avg_pool2d(pixels.permute(0, 3, 1, 2) / 255, 16), tokens != 0
        assert shown.float().mean() > 0.5
        np.testing.assert_allclose(tokens[shown].float(), expected[shown], atol=0.01)


@pytest.mark.parametrize("model", MODELS)
def test_an_accurate_version_exports_at_any_size(tmp_path, model):
    assert check_graph(tmp_path, make_version(tmp_path, model, "accurate", 128)) < 0.01
