"""The custom handler that runs inside TorchServe's workers."""

import json
import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import cv2
import numpy as np

from plumeline.core.errors import BrokenVersion, PlumelineError, in_one_line
from plumeline.core.geometry import bucket_for
from plumeline.inference.engine import cuda_device
from plumeline.inference.predictor import Predictor, PreparedImage
from plumeline.models.definition import Task
from plumeline.schema.prediction import Reply
from plumeline.serving.wire import OPTIONS_HEADER, OUTCOME_HEADER, Options, Outcome

T = TypeVar("T")
_COMMON_SHAPES = ((16, 9), (4, 3))


def _guarded(step: Callable[..., T], *arguments: Any) -> T | PlumelineError:
    """An exception that escaped would fail every request in the batch."""
    try:
        return step(*arguments)
    except PlumelineError as error:
        return error
    except Exception as error:
        logging.exception("Prediction failed")
        return PlumelineError(f"Prediction failed: {in_one_line(error)}")


class Handler:
    task: ClassVar[Task]

    def initialize(self, context: Any) -> None:
        """A failure is kept and given as each request's reply; TorchServe would only log it."""
        gpu = context.system_properties.get("gpu_id")
        self.device = cuda_device() and f"cuda:{gpu or 0}"
        try:
            self.predictor: Predictor | BrokenVersion = self._load(context)
        except Exception as error:
            logging.exception("Loading failed")
            self.predictor = BrokenVersion(f"It does not load: {in_one_line(error)}")
        logging.disable(logging.INFO)  # the worker writes several lines for each request

    def _load(self, context: Any) -> Predictor:
        cv2.setNumThreads(0)
        folder, version = (
            Path(context.system_properties["model_dir"]),
            context.manifest["model"]["modelVersion"],
        )
        predictor = Predictor.load(
            folder, int(version), self.device, threads=int(os.environ.get("OMP_NUM_THREADS", 0))
        )
        if predictor.spec.task != self.task:
            raise BrokenVersion(f"it predicts {predictor.spec.task}, not {self.task}.")
        shapes = (bucket_for(shape, predictor.spec.image_size) for shape in _COMMON_SHAPES)
        predictor.engine.run([np.zeros((height, width, 3), np.uint8) for width, height in shapes])
        return predictor

    def _prepare(self, row: dict[str, Any], headers: dict[str, Any]) -> PreparedImage:
        if isinstance(self.predictor, BrokenVersion):
            raise BrokenVersion(str(self.predictor))
        options = Options.model_validate_json(
            {k.lower(): v for k, v in headers.items()}.get(OPTIONS_HEADER, "{}")
        )
        data = (
            Path(options.file).read_bytes()
            if options.file
            else bytes(row.get("body") or row.get("data") or b"")
        )
        return self.predictor.prepare(data, options.confidence, options.tile, options.size)

    def _predict(self, batch: list[PreparedImage]) -> list[Reply | PlumelineError]:
        if isinstance(self.predictor, BrokenVersion):
            return []
        outputs = _guarded(self.predictor.run, batch)
        if not isinstance(outputs, PlumelineError):
            return [_guarded(self.predictor.finish, *pair) for pair in zip(batch, outputs, strict=True)]
        return [outputs] if len(batch) == 1 else [self._predict([prepared])[0] for prepared in batch]

    def _encode(self, result: Reply | PlumelineError, context: Any, slot: int) -> str:
        context.set_response_content_type(slot, "application/json")
        if isinstance(result, PlumelineError):
            context.set_response_status(result.status, "Error", slot)
            context.set_response_header(slot, OUTCOME_HEADER, "{}")
            return json.dumps(result.body())
        assert isinstance(self.predictor, Predictor)
        outcome = Outcome(
            smoke=result.smoke,
            cannot_see=result.cannot_see,
            device=self.device or "cpu",
            precision=self.predictor.engine.precision,
        )
        context.set_response_header(slot, OUTCOME_HEADER, outcome.model_dump_json())
        return result.to_json()

    def handle(self, rows: list[dict[str, Any]], context: Any) -> list[str]:
        batch = [
            _guarded(self._prepare, row, context.get_all_request_header(n)) for n, row in enumerate(rows)
        ]
        replies = iter(self._predict([prepared for prepared in batch if isinstance(prepared, PreparedImage)]))
        results = [next(replies) if isinstance(prepared, PreparedImage) else prepared for prepared in batch]
        return [self._encode(result, context, slot) for slot, result in enumerate(results)]
