"""Whether an imported detector gives the boxes that Ultralytics gives for the same file."""

from pathlib import Path

import cv2
import numpy as np
import onnx
import torch

from benchmarks.bench import Bench
from benchmarks.peers import yolo
from plumeline.core.limits import MAX_BOXES

_EXPORTS = {
    "yolov5n": ("yolov5n.yaml", {}),
    "yolov8n": ("yolov8n.yaml", {}),
    "yolo11n-wide": ("yolo11n.yaml", {"imgsz": (384, 640)}),
    "yolo11n-dynamic": ("yolo11n.yaml", {"dynamic": True}),
    "yolo11n-nms": ("yolo11n.yaml", {"nms": True}),
    "yolo26n": ("yolo26n.yaml", {"nms": False}),
}
_SIZES = ((640, 480), (1920, 1080), (333, 500))
_CLASSES = {0: "fire", 1: "smoke"}
_THRESHOLD = 0.25


@torch.no_grad()
def _export(folder: Path, layout: str, options: dict, pictures: list[np.ndarray]) -> Path:
    """Random weights, with statistics and biases set so that some candidates pass the threshold."""
    torch.manual_seed(0)
    network = yolo.ultralytics.nn.tasks.DetectionModel(layout, nc=len(_CLASSES), verbose=False)
    network.names = _CLASSES
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
            module.weight.fill_(0.3)  # at 1, a random network makes rounding errors grow without bound
    letterbox = yolo.ultralytics.data.augment.LetterBox()
    batch = torch.from_numpy(np.stack([letterbox(image=picture) for picture in pictures]))
    batch = batch.permute(0, 3, 1, 2) / 255
    head = network.model[-1]
    scorers = [branch[-1] for name, part in head.named_children() if name.endswith("cv3") for branch in part]

    def spread(layer: torch.nn.Conv2d, _: object, logits: torch.Tensor) -> None:
        logits = (logits - layer.bias[:, None, None]).transpose(0, 1).flatten(1)
        gain = 0.1 / logits.std(1)  # scores that reach 1 would tie, and either box of a tie may stay
        layer.weight *= gain[:, None, None, None]
        layer.bias.copy_(torch.logit(torch.tensor(_THRESHOLD)) - gain * logits.quantile(0.998, dim=1))

    hooks = [layer.register_forward_hook(spread) for layer in scorers]
    network.train()(batch)
    for hook in hooks:
        hook.remove()
    folder.mkdir()
    torch.save({"model": network.eval(), "train_args": {"task": "detect"}}, weights := folder / "best.pt")
    return Path(yolo.ultralytics.YOLO(weights).export(format="onnx", simplify=False, **options))


def _distances(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """For each box of either list, the largest shift of a side to its nearest in the other."""
    shifts = np.abs(ours[:, None] - theirs).max(2)
    return np.concatenate([shifts.min(0, initial=np.inf), shifts.min(1, initial=np.inf)])


def run(bench: Bench) -> None:
    photos = [photo for size in _SIZES for photo in bench.photos(size)]
    for name, (layout, options) in _EXPORTS.items():
        file = _export(bench.folder / name, layout, options, bench.originals)
        shape = [d.dim_value or "any" for d in onnx.load(file).graph.output[0].type.tensor_type.shape.dim]
        version = bench.stack.json("import", name, file)["version"]
        peer, distances = yolo.ultralytics.YOLO(file, task="detect"), []
        for photo in photos:
            picture = cv2.imdecode(np.frombuffer(photo, np.uint8), cv2.IMREAD_COLOR)
            theirs = peer.predict(picture, classes=[1], verbose=False)[0].boxes.xyxy.numpy()
            theirs = theirs[(theirs[:, 2:] > theirs[:, :2]).all(1)][:MAX_BOXES]  # we drop those of no area
            ours = [found.xyxy for found in bench.stack.client.predict(name, photo, version).predictions]
            distances += _distances(np.reshape(ours, (-1, 4)), theirs).tolist()
        assert distances, "no boxes to compare"
        print(
            f"{name}, output {shape}: {len(distances) // 2} boxes in {len(photos)} photos; "
            f"{sum(d > 1 for d in distances)} unmatched within a pixel; "
            f"the largest shift is {max(distances):.2f} px",
            flush=True,
        )
