"""Anchors: decoding boxes from them, assigning labels to them, and fitting them to data."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

STRIDES = (8, 16, 32)
MAX_RATIO = 4.0


def decode(logits: Tensor, cells: Tensor, anchors: Tensor, stride: int) -> Tensor:
    """Centre, size and score from (N, 5) logits, given their (N, 2) cells and anchors.

    With s the sigmoid, a centre is (2s − 0.5 + cell) × stride and a size is (2s)² × anchor. Written as one
    polynomial whose coefficients are constants, that is a single kernel in an exported graph.
    """
    constant = F.pad((cells - 0.5) * stride, (0, 3))
    linear = F.pad(F.pad(torch.full_like(anchors, 2 * stride), (0, 2)), (0, 1), value=1)
    square = F.pad(4 * anchors, (2, 1))
    s = logits.sigmoid()
    return constant + s * (linear + s * square)


def decode_level(logits: Tensor, anchors: Tensor, stride: int) -> Tensor:
    """(N, rows, columns, anchor, 5 or more) logits to (N, candidates, 5), in fp32."""
    y, x = torch.meshgrid(*(torch.arange(n, device=logits.device) for n in logits.shape[1:3]), indexing="ij")
    cells = torch.stack([x, y] * 3, dim=2).view(-1, 2).float()
    return decode(
        logits[..., :5].flatten(1, 3).float(), cells, anchors.repeat(cells.shape[0] // 3, 1), stride
    )


def matches(sizes: Tensor, anchors: Tensor) -> Tensor:
    """(labels, anchors): whether both sides are within the ratio that decoding can reach."""
    ratio = sizes[:, None] / anchors
    return torch.maximum(ratio, 1 / ratio).amax(2) < MAX_RATIO


def assign(
    boxes: Tensor, anchors: Tensor, stride: int, grid_wh: tuple[int, int]
) -> tuple[Tensor, Tensor, Tensor]:
    """Positives on one level for (labels, 4) centre-size boxes: label, anchor and (column, row)."""
    limit = torch.tensor(grid_wh, device=boxes.device)
    centre = boxes[:, :2] / stride
    own = torch.minimum(centre.floor().long(), limit - 1)
    towards = torch.sign(centre - own - 0.5).long()
    steps = towards[:, None] * torch.tensor([[0, 0], [1, 0], [0, 1]], device=boxes.device)
    cells = own[:, None] + steps  # (labels, 3, 2): own, horizontal and vertical neighbour
    usable = ((cells >= 0) & (cells < limit)).all(2)
    usable[:, 1:] &= towards != 0
    label, anchor, which = (matches(boxes[:, 2:], anchors)[:, :, None] & usable[:, None]).nonzero(
        as_tuple=True
    )
    return label, anchor, cells[label, which]


def fit(sizes: np.ndarray) -> tuple[tuple[float, float], ...]:
    """Nine anchors, smallest first, by k-means on the logarithms of (labels, 2) sizes."""
    points = np.log(sizes.clip(min=2))
    by_area = points[points.sum(1).argsort()]
    centres = by_area[((np.arange(9) + 0.5) / 9 * len(points)).astype(int)]
    for _ in range(30):
        nearest = np.square(points[:, None] - centres).sum(2).argmin(1)
        for index in np.unique(nearest):
            centres[index] = points[nearest == index].mean(0)
    return tuple((round(w, 1), round(h, 1)) for w, h in np.exp(centres[centres.sum(1).argsort()]).tolist())
