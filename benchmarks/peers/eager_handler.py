"""A plain TorchServe handler: a full decode, eager fp32 PyTorch, and the usual post-processing."""

import io
import json
from pathlib import Path

import numpy as np
import torch
import torchvision
from PIL import Image
from pycocotools import mask as coco
from torch.nn import functional as F

from plumeline.core.geometry import PADDING_GREY, fitted
from plumeline.networks.deploy import load_network
from plumeline.schema.spec import WEIGHTS, Spec


class EagerHandler:
    def initialize(self, context):
        settings = json.loads(Path(context.system_properties["model_dir"], "settings.json").read_text())
        self.size = settings["size"]
        if folder := settings.get("version"):
            spec = Spec.read(Path(folder))
            self.network, self.task = load_network(spec.architecture, Path(folder, WEIGHTS)), spec.task
        else:
            self.network = torchvision.models.segmentation.lraspp_mobilenet_v3_large(
                weights_backbone=None, num_classes=1
            ).eval()
            self.task = "masks"

    def boxes(self, image):
        square = Image.new("RGB", self.size, (PADDING_GREY,) * 3)
        square.paste(image.resize(fitted(image.size, self.size[0]), Image.Resampling.BILINEAR))
        rows = self.network.finish(self.network(torchvision.transforms.functional.to_tensor(square)[None]))[0]
        rows = rows[rows[:, 4] > 0.25]
        boxes = torchvision.ops.box_convert(rows[:, :4], "cxcywh", "xyxy") * max(image.size) / self.size[0]
        return {"boxes": boxes[torchvision.ops.nms(boxes, rows[:, 4], 0.45)].tolist()}

    def masks(self, image):
        output = self.network(
            torchvision.transforms.functional.to_tensor(image.resize(self.size, Image.Resampling.BILINEAR))[
                None
            ]
        )
        logits = output["out"] if isinstance(output, dict) else output
        mask = F.interpolate(logits, image.size[::-1], mode="bilinear")[0, 0] > 0
        return {"counts": coco.encode(np.asfortranarray(mask.numpy().view(np.uint8)))["counts"].decode()}

    @torch.inference_mode()
    def handle(self, rows, context):
        return [getattr(self, self.task)(Image.open(io.BytesIO(row["body"])).convert("RGB")) for row in rows]
