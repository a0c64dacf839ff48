import numpy as np
import pytest
import torch

from plumeline.models.dcnfyolo import DetectorArchitecture
from plumeline.networks.dcnfyolo import anchors
from plumeline.networks.dcnfyolo.anchors import STRIDES
from plumeline.networks.dcnfyolo.loss import DetectionLoss
from plumeline.networks.dcnfyolo.network import Dcnfyolo
from plumeline.networks.dcnfyolo.wiou import WiseIoU, focusing

FIRST, SECOND = torch.tensor([[1.0, 1, 2, 2]]), torch.tensor([[2.0, 2, 2, 2]])


@pytest.fixture(scope="module")
def paper():
    return Dcnfyolo(DetectorArchitecture()).eval()


def zero_logits(batch=1, side=640):
    return [
        torch.zeros(batch, side // stride, side // stride, 3, 6, requires_grad=True) for stride in STRIDES
    ]


def test_zero_logits_decode_to_the_cells_centre_and_its_anchor(paper):
    rows = paper.finish(zero_logits())
    assert rows.shape == (1, 25_200, 5)
    assert rows[0, (2 * 80 + 3) * 3].tolist() == [28, 20, 10, 13, 0.5]


def test_objectness_starts_at_its_prior(paper):
    assert [head.bias[4].item() for head in paper.heads] == pytest.approx(
        [-6.6846, -5.2983, -3.9120], abs=1e-4
    )


def cells_for(box, paper, level):
    side = 640 // STRIDES[level]
    return anchors.assign(torch.tensor([box]), paper.anchors[level], STRIDES[level], (side, side))[2].tolist()


def test_a_labels_positives(paper):
    found = [cells_for([98.0, 62, 32, 24], paper, level) for level in range(3)]
    assert list(map(len, found)) == [9, 6, 3]
    assert set(map(tuple, found[0])) == {(12, 7), (11, 7), (12, 8)}


@pytest.mark.parametrize(
    ("centre", "cells"), [((100.0, 60), {(12, 7)}), ((1.0, 1), {(0, 0)}), ((640.0, 636), {(79, 79)})]
)
def test_central_and_border_labels_add_no_neighbour(paper, centre, cells):
    assert set(map(tuple, cells_for([*centre, 16, 16], paper, 0))) == cells


def test_wise_iou_of_two_boxes():
    assert WiseIoU().eval()(FIRST, SECOND).item() == pytest.approx(0.56763, abs=1e-5)
    assert focusing(torch.tensor([6 / 7, 1, 2.6])).tolist() == pytest.approx([0.59260, 0.65892, 1], abs=1e-5)


def test_wise_iou_updates_its_mean_only_from_positives():
    loss = WiseIoU()
    loss(FIRST[:0], SECOND[:0])
    assert loss.mean_loss == 1
    loss(FIRST, SECOND)
    assert loss.state_dict()["mean_loss"].item() == pytest.approx(0.99 + 0.01 * 6 / 7)


def test_the_loss_without_labels_is_weighted_objectness_times_the_batch(paper):
    loss = DetectionLoss(paper.anchors, 640)(zero_logits(batch=2), torch.zeros(0, 5))
    assert loss.item() == pytest.approx(2 * 5.4 * np.log(2), rel=1e-5)


def test_fitted_anchors_match_labels_that_the_defaults_miss(paper):
    sizes = np.exp(np.random.default_rng(0).normal([6, 1.5], 0.3, (200, 2)))
    assert anchors.matches(torch.tensor(sizes), paper.anchors.view(9, 2)).any(1).float().mean() < 0.1
    assert anchors.matches(torch.tensor(sizes), torch.tensor(anchors.fit(sizes))).any(1).all()
