"""A model that shares its task with another needs only its definition and its network."""

import pytest
from support.media import smoke_photo
from support.toy import TOY

from plumeline.core.errors import BrokenVersion, InvalidRequest
from plumeline.datasets.loading import Source, load_dataset
from plumeline.inference.predictor import Predictor
from plumeline.models.catalog import MODELS
from plumeline.networks.build import build
from plumeline.schema.spec import Spec
from plumeline.training.cluster import Cluster
from plumeline.training.loop import Trainer
from plumeline.training.packaging import package
from plumeline.training.recipe import configure


def test_it_is_configured_trained_stored_and_answers_under_its_own_name(synthetic, tmp_path, monkeypatch):
    monkeypatch.setitem(MODELS, "toy", TOY)
    with pytest.raises(InvalidRequest, match="toy has no parameter dice"):
        configure("toy", "fast", {"dice": "1"})
    architecture, recipe = configure("toy", "fast", {"channels": "6"})
    dataset = load_dataset(Source(synthetic), TOY.task)
    splits, spec = dataset.splits, Spec(architecture=architecture, image_size=recipe.image_size)
    trainer = Trainer(
        build(architecture), architecture, recipe, splits["train"], splits["val"], tmp_path, Cluster()
    )
    (folder := tmp_path / "version").mkdir()
    package(
        trainer.fit(lambda _: None, lambda _: None), spec, recipe, dataset, [], folder, tmp_path / "report"
    )

    assert Spec.read(folder).architecture.channels == 6
    for device in (None, "cpu"):
        reply = Predictor.load(folder, 3, device).predict(smoke_photo(), 0)
        assert (reply.model.name, reply.model.version, reply.own_threshold) == ("toy", 3, 0.5)
        assert reply.predictions[0].rle

    monkeypatch.delitem(MODELS, "toy")
    with pytest.raises(BrokenVersion, match="there is no model 'toy'"):
        Spec.read(folder)
