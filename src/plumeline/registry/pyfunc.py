"""What `mlflow.pyfunc.load_model` gives for a version."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from plumeline.core.errors import InvalidRequest
from plumeline.inference.predictor import Predictor
from plumeline.schema.options import parse_options
from plumeline.schema.pictures import IMAGE_COLUMN, as_file, from_base64


def _images_in(given: Any) -> list[Any]:
    """One image or several: alone, in a list, or in a table's or a dictionary's column."""
    if isinstance(given, Mapping):
        if IMAGE_COLUMN not in given:
            raise InvalidRequest(f"Give the images in a list, or under the name {IMAGE_COLUMN}.")
        return _images_in(given[IMAGE_COLUMN])
    if isinstance(given, pd.DataFrame):
        return list(given[IMAGE_COLUMN] if IMAGE_COLUMN in given else given.iloc[:, 0])
    if isinstance(given, np.ndarray):
        return [given] if given.ndim in (2, 3) else list(given)
    if isinstance(given, list | tuple | pd.Series):
        return [image for item in given for image in _images_in(item)]
    return [given]


def _file_of(image: Any) -> bytes:
    if isinstance(image, bytes | bytearray):
        return bytes(image)
    return from_base64(image) if isinstance(image, str) else as_file(image)


class SmokeModel:
    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> list[dict[str, Any]]:
        """A reply for each image: a file's bytes, those in base64, an RGB array or a PIL image."""
        confidence, tile = parse_options(params or {})
        files = map(_file_of, _images_in(model_input))
        replies = (self._predictor.predict(data, confidence, tile).answered() for data in files)
        return [reply.model_dump(exclude_none=True) for reply in replies]


def _load_pyfunc(data_path: str) -> SmokeModel:
    return SmokeModel(Predictor.load(Path(data_path)))
