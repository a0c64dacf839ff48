"""The custom handler that runs inside TorchServe's workers."""

import json
import logging
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import cv2
import numpy as np

from plumeline.core.errors import BrokenVersion, PlumelineError, in_one_line
from plumeline.inference.engine import common_sizes
from plumeline.inference.predictor import Predictor, PreparedImage
from plumeline.models.definition import Task
from plumeline.schema.prediction import Reply
from plumeline.serving.torchserve.notes import FOLDER_VARIABLE, OwnNotes
from plumeline.serving.wire import GPUS_VARIABLE, OPTIONS_HEADER, OUTCOME_HEADER, Options, Outcome

T = TypeVar("T")


def _guarded(step: Callable[..., T], *arguments: Any) -> T | PlumelineError:
    """An exception that escaped would fail every request in the batch."""
    try:
        return step(*arguments)
    except PlumelineError as error:
        return error
    except Exception as error:
        logging.exception("Prediction failed")
        return PlumelineError(f"Prediction failed: {in_one_line(error)}")


def own_device(gpu: int | None) -> str | None:
    """Before CUDA starts in this process, which is when it reads which cards are visible."""
    if gpu is None:
        return None
    if not (cards := os.environ.get(GPUS_VARIABLE)):  # a TorchServe that no node started
        return f"cuda:{gpu}"
    os.environ["CUDA_VISIBLE_DEVICES"] = cards.split(",")[gpu]
    return "cuda:0"


class Handler:
    task: ClassVar[Task]

    def initialize(self, context: Any) -> None:
        """A worker that does not load ends, and TorchServe tries another. One that only raised would
        still be given a request."""
        folder = os.environ.get(FOLDER_VARIABLE) or tempfile.mkdtemp()
        self._notes = OwnNotes(Path(folder), context.model_name)
        self.device = own_device(context.system_properties.get("gpu_id"))
        try:
            self.predictor = self._load(context)
            self.device = self.predictor.spec.device_given(self.device)
            self._warm_up()
        except Exception as error:
            logging.exception("Loading failed")
            self._notes.failed(f"It does not load: {in_one_line(error)}")
            raise SystemExit(1) from None
        self._notes.loaded()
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
        return predictor

    def _warm_up(self) -> None:
        sizes = common_sizes(self.predictor.spec)
        self.predictor.engine.run([np.zeros((height, width, 3), np.uint8) for width, height in sizes])

    def _retire_if_broken(self) -> None:
        """After some CUDA errors every later call fails too. The node sends the batch to another worker."""
        if _guarded(self._warm_up):
            logging.error("This worker can no longer predict, and ends.")
            self._notes.retired()
            os._exit(1)

    def _prepare(self, row: dict[str, Any], headers: dict[str, Any]) -> PreparedImage:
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
        outputs = _guarded(self.predictor.run, batch)
        if not isinstance(outputs, PlumelineError):
            return [_guarded(self.predictor.finish, *pair) for pair in zip(batch, outputs, strict=True)]
        self._retire_if_broken()
        return [outputs] if len(batch) == 1 else [self._predict([prepared])[0] for prepared in batch]

    def _encode(self, result: Reply | PlumelineError, context: Any, slot: int) -> str:
        context.set_response_content_type(slot, "application/json")
        if isinstance(result, PlumelineError):
            context.set_response_status(result.status, "Error", slot)
            context.set_response_header(slot, OUTCOME_HEADER, "{}")
            return json.dumps(result.body())
        outcome = Outcome(
            smoke=result.smoke,
            cannot_see=result.cannot_see,
            device=self.device or "cpu",
            precision=self.predictor.engine.precision,
        )
        context.set_response_header(slot, OUTCOME_HEADER, outcome.model_dump_json())
        return result.to_json()

    def handle(self, rows: list[dict[str, Any]], context: Any) -> list[str]:
        with self._notes.busy():
            headers = map(context.get_all_request_header, range(len(rows)))
            batch = [_guarded(self._prepare, *request) for request in zip(rows, headers, strict=True)]
            replies = iter(self._predict([image for image in batch if isinstance(image, PreparedImage)]))
            results = [next(replies) if isinstance(image, PreparedImage) else image for image in batch]
            return [self._encode(result, context, slot) for slot, result in enumerate(results)]
