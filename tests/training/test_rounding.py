import torch
from torch import nn

from plumeline.training.rounding import STEPS, round_kernels


def steps_of(conv):
    return conv.weight / conv.weight.abs().amax((1, 2, 3), keepdim=True) * STEPS


@torch.no_grad()
def test_kernels_land_on_the_grid_with_less_error_than_plain_rounding():
    torch.manual_seed(0)
    network = nn.Sequential(nn.Conv2d(3, 16, 3), nn.Conv2d(16, 16, 3, groups=16), nn.Conv2d(16, 8, 1))
    *calibration, unseen = nn.functional.interpolate(torch.rand(9, 3, 8, 8), 64, mode="bilinear")[:, None]
    first, depthwise = network[0], network[1].weight.clone()
    expected, largest = first(unseen), first.weight.abs().amax((1, 2, 3), keepdim=True)
    plain = nn.functional.conv2d(unseen, steps_of(first).round() * largest / STEPS, first.bias)

    round_kernels(network, calibration)

    assert (first(unseen) - expected).norm() < 0.6 * (plain - expected).norm()
    assert torch.equal(network[1].weight, depthwise)
    for conv in (first, network[2]):
        off_grid = (steps_of(conv) - steps_of(conv).round()).abs() > 1e-3
        assert off_grid.sum((1, 2, 3)).tolist() == [1] * conv.out_channels


def test_a_layer_that_meets_only_zeros_stays_finite():
    round_kernels(conv := nn.Conv2d(4, 4, 1), [torch.zeros(1, 4, 8, 8)])
    assert conv.weight.isfinite().all() and conv.weight.any()
