"""Ultralytics YOLO26n for one class. Its head needs no NMS, so random weights cost what trained ones do."""

import os
import shutil
import sys
import tempfile
import time
import warnings
from pathlib import Path

import cv2
import matplotlib
import numpy as np
import torch
import yaml

from plumeline.core.hardware import usable_cores

_CONFIGURATION = tempfile.TemporaryDirectory()
os.environ |= {
    "YOLO_OFFLINE": "true",
    "YOLO_AUTOINSTALL": "false",
    "YOLO_VERBOSE": "false",
    "YOLO_CONFIG_DIR": _CONFIGURATION.name,
}

import ultralytics  # noqa: E402 (it reads the variables above)

warnings.filterwarnings("ignore", category=FutureWarning)
ultralytics.settings.update({"sync": False, "mlflow": False})
# It would download this font.
shutil.copy(
    Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"),
    ultralytics.utils.USER_CONFIG_DIR / "Arial.ttf",
)


def stock_layout() -> dict:
    return yaml.safe_load((Path(ultralytics.__file__).parent / "cfg/models/26/yolo26.yaml").read_text())


def fresh(folder: Path, layout: dict | None = None) -> ultralytics.YOLO:
    folder.mkdir(exist_ok=True)
    (file := folder / "yolo26n.yaml").write_text(yaml.safe_dump((layout or stock_layout()) | {"nc": 1}))
    return ultralytics.YOLO(file, task="detect")


def exported(weights: Path, size: int | tuple[int, int]) -> Path:
    return Path(ultralytics.YOLO(weights).export(format="openvino", imgsz=size))


def export(folder: Path, size: int | tuple[int, int]) -> Path:
    fresh(folder).save(weights := folder / "yolo26n.pt")
    return exported(weights, size)


class Predict:
    def __init__(self, exported: Path) -> None:
        self._model = ultralytics.YOLO(exported, task="detect")

    def __call__(self, jpeg: bytes) -> list[list[float]]:
        picture = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
        return self._model.predict(picture, verbose=False)[0].boxes.data.tolist()


def training_rate(folder: Path, data: Path, size: int) -> float:
    """Images a second over the first epoch, without its first two batches."""
    model, ends = fresh(folder), []
    model.add_callback(
        "on_train_start", lambda _: torch.set_num_threads(usable_cores())
    )  # it would leave one idle
    model.add_callback("on_train_batch_end", lambda _: ends.append(time.perf_counter()))
    model.train(
        data=data / "data.yaml",
        epochs=1,
        imgsz=size,
        batch=16,
        device="cpu",
        val=False,
        plots=False,
        project=folder,
    )
    return 16 * (len(ends) - 2) / (ends[-1] - ends[1])


if __name__ == "__main__":
    print(training_rate(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3])))
