import pytest
import torch
from safetensors.torch import load_file
from support.versions import unsettled
from torch.testing import assert_close
from torch.utils.flop_counter import FlopCounterMode

from plumeline.networks.build import build
from plumeline.networks.deploy import Served, load_network, rewritten
from plumeline.networks.layers.dsconv import DSConv, quantise
from plumeline.networks.weights import save_weights
from plumeline.training.recipe import configure

COMPONENTS = {
    "dcnfyolo": {"saconv": "SAConv", "dsconv": "DSConv", "eca": "ECA"},
    "bepanet": {"ppm": "PyramidPooling", "bem": "BoundaryEnhancement", "pam": "Offsets", "atrous": "dilated"},
}
EVERY = [(model, preset) for model in COMPONENTS for preset in ("fast", "paper")]


def architecture(model, preset, **options):
    return configure(model, preset, options)[0]


def parts_of(network):
    dilated = any(getattr(module, "dilation", 1) in ((2, 2), (4, 4)) for module in network.modules())
    return {type(module).__name__ for module in network.modules()} | ({"dilated"} if dilated else set())


@pytest.mark.parametrize(
    ("model", "options", "parameters"),
    [
        ("dcnfyolo", {}, 8_387_697),
        ("dcnfyolo", {"saconv": False, "eca": False}, 7_022_326),
        ("bepanet", {}, 29_289_284),
        ("bepanet", {"backbone": "resnet18", "width": 128}, 12_313_284),
    ],
)
def test_the_papers_networks_have_their_sizes(model, options, parameters):
    assert sum(p.numel() for p in build(architecture(model, "paper", **options)).parameters()) == parameters


@pytest.mark.parametrize(
    ("model", "side", "gmac"), [("dcnfyolo", 640, 9.53), ("bepanet", 256, 34.62 - 4.83 + 0.02)]
)
def test_the_papers_networks_have_their_costs(model, side, gmac):
    network = build(architecture(model, "paper")).eval()
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        network(torch.zeros(1, 3, side, side))
    assert counter.get_total_flops() / 2e9 == pytest.approx(gmac, abs=0.02)


@pytest.mark.parametrize(("model", "preset"), EVERY)
def test_each_preset_has_every_named_component(model, preset):
    assert set(COMPONENTS[model].values()) <= parts_of(build(architecture(model, preset)))


@pytest.mark.parametrize(
    ("model", "switch"), [(model, switch) for model in COMPONENTS for switch in COMPONENTS[model]]
)
def test_each_component_can_be_switched_off_alone(model, switch):
    network = build(architecture(model, "fast", **{switch: "false"})).eval()
    assert set(COMPONENTS[model].values()) - parts_of(network) == {COMPONENTS[model][switch]}
    assert Served(network)(torch.zeros(1, 96, 128, 3, dtype=torch.uint8)).isfinite().all()


@torch.no_grad()
@pytest.mark.parametrize(("model", "preset"), EVERY)
def test_the_export_rewrites_change_no_result(model, preset):
    network, pixels = (
        unsettled(architecture(model, preset)),
        torch.randint(256, (2, 96, 160, 3), dtype=torch.uint8),
    )
    assert_close(Served(rewritten(network))(pixels), Served(network)(pixels), atol=5e-3, rtol=5e-3)


@torch.no_grad()
def test_saconvs_norm_is_kept_where_folding_would_divide_by_zero():
    network, pixels = (
        unsettled(architecture("dcnfyolo", "fast")),
        torch.randint(256, (1, 96, 96, 3), dtype=torch.uint8),
    )
    network.backbone.to_p4.bottlenecks[0].convs[1].norm.weight[0] = 0
    assert_close(Served(rewritten(network))(pixels), Served(network)(pixels), atol=5e-3, rtol=5e-3)


def test_dsconv_weights_are_stored_in_four_bits_and_come_back_the_same(tmp_path):
    shape = architecture("dcnfyolo", "paper")
    save_weights(network := build(shape), file := tmp_path / "weights")
    stored = sum(value.nbytes for key, value in load_file(file).items() if key.endswith((".vqk", ".kds")))
    assert stored / 1e6 == pytest.approx(0.93, abs=0.005)
    pairs = [
        (a, b)
        for a, b in zip(network.modules(), load_network(shape, file).modules(), strict=True)
        if isinstance(a, DSConv)
    ]
    assert sum(before.weight.numel() for before, _ in pairs) == 1_658_880
    for before, after in pairs:
        assert torch.equal(quantise(before.weight)[0], quantise(after.weight)[0])
        assert_close(after.weight, before.quantised_weight(), rtol=1e-3, atol=1e-6)
