import pytest
import torch

from plumeline.datasets.loading import Source, load_dataset
from plumeline.models.catalog import MODELS
from plumeline.networks.build import build
from plumeline.training.cluster import Cluster
from plumeline.training.loop import Trainer
from plumeline.training.recipe import configure

SMALL = {"image_size": 96, "epochs": 2, "pretrained": False, "batch_size": 4}


def network_of(model, preset="fast", seed=0, **options):
    torch.manual_seed(seed)
    return build(configure(model, preset, options)[0])


@pytest.mark.parametrize("model", MODELS)
def test_imitation_is_least_at_the_teachers_own_output(model):
    network = network_of(model)
    loss = network.make_loss(96, hard_negatives=0.1)
    output, other = (network(torch.rand(2, 3, 96, 128)) for _ in range(2))
    taught = network.finish(output).detach()
    assert loss.imitation(output, taught) < loss.imitation(other, taught)


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS)
def test_a_student_learns_a_transformers_tokens_and_the_teacher_stays(model, synthetic, tmp_path):
    architecture, recipe = configure(model, "fast", SMALL)
    splits = load_dataset(Source(synthetic), MODELS[model].task).splits
    teacher = network_of(model, "accurate")
    before = {name: value.clone() for name, value in teacher.state_dict().items()}

    def started():
        samples = splits["train"][:8], splits["val"]
        return Trainer(network_of(model), architecture, recipe, *samples, tmp_path, Cluster(), teacher)

    trainer = started()
    batch, losses = trainer.batches[0], []
    trainer.distillation.tokens.register_forward_hook(lambda *seen: losses.append(seen[2].item()))
    for _ in range(6):
        trainer.step(*batch)
    assert losses[-1] < 0.9 * losses[0]
    assert all(torch.equal(value, before[name]) for name, value in teacher.state_dict().items())

    trainer.fit(lambda _: None, lambda _: None)
    resumed = started().distillation.state_dict()
    assert all(torch.equal(resumed[name], value) for name, value in trainer.distillation.state_dict().items())
    assert all(name.startswith("tokens.guess") for name in resumed)
