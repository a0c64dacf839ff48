"""Judging boxes, with pycocotools."""

import contextlib
import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from plumeline.datasets.checks import SIZES
from plumeline.datasets.sample import Sample
from plumeline.schema.prediction import Box, Reply
from plumeline.schema.spec import Metrics


def _index(samples: Sequence[Sample], boxes: Sequence[Sequence[tuple[Box, float]]]) -> COCO:
    annotations: list[dict[str, Any]] = []
    for image, (sample, found) in enumerate(zip(samples, boxes, strict=True)):
        for (left, top, right, bottom), score in found:
            box = [left, top, right - left, bottom - top]
            share = box[2] * box[3] / (sample.size[0] * sample.size[1])
            fixed = {"id": len(annotations) + 1, "image_id": image, "category_id": 1, "iscrowd": 0}
            annotations.append(fixed | {"bbox": box, "area": share, "score": score})
    index = COCO()
    images = [{"id": image} for image in range(len(samples))]
    index.dataset = {"images": images, "annotations": annotations, "categories": [{"id": 1}]}
    index.createIndex()
    return index


def _mean(precision: np.ndarray) -> float | None:
    return float(precision.mean()) if precision.min() >= 0 else None


class BoxJudge:
    def __init__(self, samples: Sequence[Sample], replies: Sequence[Reply]) -> None:
        with contextlib.redirect_stdout(io.StringIO()):
            truth = _index(samples, [[(box, 1) for box in sample.boxes.tolist()] for sample in samples])
            found = _index(
                samples, [[(p.xyxy, p.confidence) for p in reply.predictions] for reply in replies]
            )
            self._coco = COCOeval(truth, found, "bbox")
            self._coco.params.areaRng = [[0, 100], *([low**2, high**2] for low, high in SIZES.values())]
            self._coco.params.maxDets = [100]
            self._coco.evaluate()
            self._coco.accumulate()
        self._samples = samples

    def amounts(self, image: int) -> tuple[int, list[int], list[int]]:
        """The truth, and what each prediction claimed and got right."""
        judged = self._coco.evalImgs[image]
        hits = (judged["dtMatches"][0] > 0).astype(int).tolist() if judged else []
        return len(self._samples[image].boxes), [1] * len(hits), hits

    def metrics(self, threshold: float) -> Metrics:
        precision = self._coco.eval["precision"][:, :, 0, :, 0]  # (IoU, recall, size)
        by_size = {f"ap50_{size}": _mean(precision[0, :, n]) for n, size in enumerate(SIZES, 1)}
        return {"ap50": _mean(precision[0, :, 0]), "ap50_95": _mean(precision[:, :, 0])} | by_size
