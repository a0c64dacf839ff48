import pytest
import torch
from torch.nn import functional as F
from torch.testing import assert_close

from plumeline.networks.bepanet.network import Classifier
from plumeline.networks.layers.bem import BoundaryEnhancement
from plumeline.networks.layers.conv import resize_like
from plumeline.networks.layers.dsconv import DSConv, quantise
from plumeline.networks.layers.eca import ECA
from plumeline.networks.layers.pam import warp
from plumeline.networks.layers.ppm import adaptive_average
from plumeline.networks.layers.saconv import SAConv


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_a_fresh_saconv_is_a_convolution_with_the_standardised_kernel():
    conv, x = SAConv(1, 1), torch.randn(2, 1, 7, 7)
    conv.weight.data = torch.arange(1.0, 10).view(1, 1, 3, 3)
    standardised = torch.linspace(-1.46059, 1.46059, 9).view(1, 1, 3, 3)
    assert_close(conv(x), F.conv2d(x, standardised, padding=1), atol=1e-4, rtol=0)


def test_saconv_follows_its_definition():
    conv, x = SAConv(4, 4), torch.randn(2, 4, 9, 6)
    for parameter in conv.parameters():
        parameter.data.normal_(std=0.3)
    shifted, near = x + conv.context_before(x.mean((2, 3), keepdim=True)), conv.kernels()[0]
    switch = conv.switch(F.avg_pool2d(F.pad(shifted, (2,) * 4, mode="reflect"), 5, 1))
    u = switch * F.conv2d(shifted, near, padding=1) + (1 - switch) * F.conv2d(
        shifted, near + conv.delta, padding=3, dilation=3
    )
    assert_close(conv(x), u + conv.context_after(u.mean((2, 3), keepdim=True)), atol=1e-4, rtol=1e-4)


def test_dsconv_quantises_a_block():
    integers, scales = quantise(torch.tensor([0.70, -0.33, 0.12, 0.02]).view(1, 4, 1, 1))
    assert integers.flatten().tolist() == [7, -3, 1, 0]
    assert scales.item() == pytest.approx(0.101864, abs=1e-6)


def test_dsconv_gives_a_short_last_block_its_own_scale_and_a_zero_block_none():
    weight = torch.cat([torch.zeros(32), torch.full((8,), 0.7)]).view(1, 40, 1, 1)
    assert quantise(weight)[1].flatten().tolist() == pytest.approx([0, 0.1])


def test_dsconv_runs_the_quantised_kernel_and_passes_gradients_straight_through():
    conv, x = DSConv(8, 2, 3, bias=False), torch.randn(1, 8, 5, 5)
    kernel = conv.quantised_weight().requires_grad_()
    assert_close(conv(x), F.conv2d(x, kernel))
    (conv(x).sum() + F.conv2d(x, kernel).sum()).backward()
    assert_close(conv.weight.grad, kernel.grad)


@pytest.mark.parametrize(("channels", "kernel"), [(64, 3), (128, 5), (256, 5), (512, 5)])
def test_eca_sizes_its_kernel_and_halves_the_input_at_zero(channels, kernel):
    eca, x = ECA(channels), torch.randn(2, channels, 3, 3)
    eca.conv.weight.data.zero_()
    assert eca.conv.kernel_size == (kernel,)
    assert_close(eca(x), x / 2)


def test_bem_on_one_pixel():
    bem = BoundaryEnhancement(2)
    for parameter in bem.parameters():
        parameter.data.zero_()
    assert bem(torch.tensor([1.0, 3]).view(1, 2, 1, 1)).flatten().tolist() == pytest.approx(
        [0.9933, 2.9799], abs=1e-4
    )


@pytest.mark.parametrize(("dx", "expected"), [(0, [0, 1, 3, 4]), (1, [1, 3, 4, 4])])
def test_warp_of_a_row(dx, expected):
    offsets = torch.tensor([dx, 0.0]).view(1, 2, 1, 1).expand(1, 2, 1, 4)
    assert warp(torch.tensor([0.0, 4]).view(1, 1, 1, 2), offsets).flatten().tolist() == pytest.approx(
        expected
    )


@pytest.mark.parametrize("size", [(32, 32), (12, 44), (5, 7)])
@pytest.mark.parametrize("bins", [1, 2, 3, 6])
def test_averaging_matrices_equal_adaptive_pooling(size, bins):
    x = torch.randn(2, 3, *size)
    assert_close(adaptive_average(x, bins), F.adaptive_avg_pool2d(x, bins))


@pytest.mark.parametrize("offsets", [None, 3 * torch.randn(2, 2, 10, 14)])
def test_the_reordered_classifier_equals_warp_merge_and_classify(offsets):
    head, coarse, fine = Classifier(8, 5), torch.randn(2, 8, 5, 7), torch.randn(2, 5, 10, 14)
    aligned = resize_like(coarse, fine) if offsets is None else warp(coarse, offsets)
    assert_close(head(coarse, fine, offsets), head.classify(head.merge(torch.cat([aligned, fine], 1))))
