"""What `mlflow.pyfunc.load_model` gives for a version."""

from pathlib import Path
from typing import Any

from plumeline.inference.predictor import Predictor


class SmokeModel:
    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> list[dict[str, Any]]:
        """A reply for each image file's bytes: one, a list of them, or a data frame's first column."""
        if hasattr(model_input, "columns"):
            model_input = model_input.iloc[:, 0]
        files = [model_input] if isinstance(model_input, bytes) else model_input
        return [self._predictor.predict(data).answered().model_dump(exclude_none=True) for data in files]


def _load_pyfunc(data_path: str) -> SmokeModel:
    return SmokeModel(Predictor.load(Path(data_path)))
