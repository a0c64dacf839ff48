import torch

from plumeline.networks.build import build
from plumeline.networks.weights import save_weights
from plumeline.schema.spec import WEIGHTS, OperatingPoint, Spec
from plumeline.training.export import export_graph
from plumeline.training.recipe import configure


def unsettled(architecture):
    """A network whose zero-initialised parts and statistics all hold something, as after training."""
    torch.manual_seed(0)
    network = build(architecture)
    with torch.no_grad():
        for parameter in network.parameters():
            parameter += 0.02 * torch.randn_like(parameter)
        for module in network.modules():
            if isinstance(module, torch.nn.BatchNorm2d):
                module.momentum = 1.0
        network.train()(torch.rand(4, 3, 128, 128))
    return network.eval()


def make_version(folder, model, preset="fast", image_size=128, spoil=False, **options):
    architecture, _ = configure(model, preset, options)
    network = unsettled(architecture)
    if spoil:
        next(network.parameters()).data.fill_(float("nan"))
        for module in network.modules():
            if isinstance(module, torch.nn.Conv2d) and module.bias is not None:
                module.bias.data.fill_(float("nan"))
    spec = Spec(
        architecture=architecture, image_size=image_size, precisions={"fp32": OperatingPoint(threshold=0.3)}
    )
    folder.mkdir(parents=True, exist_ok=True)
    save_weights(network, folder / WEIGHTS)
    export_graph(folder, spec)
    return spec.seal(folder)
