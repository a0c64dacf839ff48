"""Reading an ONNX file that someone else wrote, with what its exporter says of it."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import onnx
from google.protobuf.message import DecodeError, Message

from plumeline.core.errors import InvalidRequest, TooLarge, in_one_line
from plumeline.core.geometry import MIN_SIDE, Size

_MAX_BYTES = 2**30
_MAX_SIDE = 2048
_OLDEST_OPSET = 11
_STANDARD_DOMAINS = ("", "ai.onnx")
_ZIP_OR_PICKLE = (b"PK", b"\x80")
_FLOATS = (onnx.TensorProto.FLOAT, onnx.TensorProto.FLOAT16)
_USUAL_SIZE = [640, 640]
HOW_TO_EXPORT = "Export a detector with: yolo export model=best.pt format=onnx"


def _parts(message: Message) -> Iterator[Message]:
    """Everything in it, at any depth. Nodes and tensors also lie in subgraphs and attributes."""
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for part in [value] if isinstance(value, Message) else value:
                yield from _parts(part)


def _parse(file: Path) -> onnx.ModelProto:
    if not file.is_file():
        raise InvalidRequest(f"{file} is not a file. Check the path.")
    if file.stat().st_size > _MAX_BYTES:
        raise TooLarge(f"{file} is over the limit of {_MAX_BYTES // 2**30} GiB.")
    data = file.read_bytes()
    if data.startswith(_ZIP_OR_PICKLE):
        raise InvalidRequest(
            f"{file} is a PyTorch checkpoint or an archive. Those can run code, and are never loaded. "
            + HOW_TO_EXPORT
        )
    try:
        return onnx.load_model_from_string(data)
    except DecodeError:
        raise InvalidRequest(f"{file} is not an ONNX file, or it is cut short. {HOW_TO_EXPORT}") from None


def _require_plain(model: onnx.ModelProto) -> None:
    """It must be whole in one file, and made of ONNX's own operators."""
    for part in _parts(model):
        if isinstance(part, onnx.TensorProto) and (part.external_data or part.data_location):
            raise InvalidRequest(
                "The graph names a file outside itself for its weights. Save it as one file, "
                "with onnx.save(onnx.load(OLD), NEW)."
            )
        if isinstance(part, onnx.NodeProto) and part.domain not in _STANDARD_DOMAINS:
            raise InvalidRequest(
                f"The graph has the custom operator {part.domain[:60]}.{part.op_type[:60]}. "
                "Export it with ONNX's standard operators alone."
            )
    try:
        onnx.checker.check_model(model)
    except onnx.checker.ValidationError as error:
        raise InvalidRequest(f"This is not a valid ONNX graph ({in_one_line(error)}).") from None
    if not any(o.domain in _STANDARD_DOMAINS and o.version >= _OLDEST_OPSET for o in model.opset_import):
        raise InvalidRequest(f"The graph's opset is too old. Export it with opset={_OLDEST_OPSET} or later.")


def _literal(text: str) -> Any:
    """Exporters write Python's own notation, and plain words."""
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return text


@dataclass(frozen=True)
class ForeignGraph:
    model: onnx.ModelProto
    metadata: dict[str, Any]

    @classmethod
    def read(cls, file: Path) -> Self:
        model = _parse(file)
        _require_plain(model)
        graph = cls(model, {entry.key: _literal(entry.value) for entry in model.metadata_props})
        graph._require_detector()
        return graph

    def _require_detector(self) -> None:
        if "odds" in self.metadata and "placement" in self.metadata:
            raise InvalidRequest(
                "The graph is one that plumeline export wrote. Only YOLO's own can be imported."
            )
        if (task := self.metadata.get("task", "detect")) != "detect":
            raise InvalidRequest(f"The graph's task is {str(task)[:60]}, and not detect. {HOW_TO_EXPORT}")
        # Its output can have the shape of a YOLO's, with another meaning.
        if "rtdetr" in f"{self.metadata.get('head')}{self.metadata.get('description')}".lower():
            raise InvalidRequest("The graph is an RT-DETR. Only YOLO detectors can be imported.")
        if len(self.inputs) != 1 or len(self.model.graph.output) != 1:
            raise InvalidRequest(
                f"The graph is unknown: it has {len(self.inputs)} inputs and {len(self.model.graph.output)} "
                f"outputs, where a YOLO detector has one of each. {HOW_TO_EXPORT}"
            )
        shape = self._input_shape
        if len(shape) != 4 or shape[0] not in (0, 1) or shape[1] != 3 or self.input_type not in _FLOATS:
            raise InvalidRequest(
                f"The graph's input has the shape {shape}, and must be floats of the shape "
                "[1, 3, height, width]. Export it for RGB pictures, with batch=1."
            )

    @property
    def inputs(self) -> list[onnx.ValueInfoProto]:
        weights = {tensor.name for tensor in self.model.graph.initializer}
        return [value for value in self.model.graph.input if value.name not in weights]

    @property
    def input_type(self) -> int:
        return self.inputs[0].type.tensor_type.elem_type

    @property
    def _input_shape(self) -> list[int]:
        """With 0 for a free dimension."""
        return [max(0, dimension.dim_value) for dimension in self.inputs[0].type.tensor_type.shape.dim]

    @property
    def _has_fixed_size(self) -> bool:
        return all(self._input_shape[2:])

    @property
    def input_size(self) -> Size:
        sides = self._input_shape[2:] if self._has_fixed_size else self.metadata.get("imgsz", _USUAL_SIZE)
        match sides:
            case [int(height), int(width)] if all(s in range(MIN_SIDE, _MAX_SIDE + 1, 32) for s in sides):
                return width, height
        raise InvalidRequest(
            f"The graph's input size is {str(sides)[:60]}. "
            f"Export it with sides that are multiples of 32, from {MIN_SIDE} to {_MAX_SIDE}."
        )

    @property
    def stride(self) -> int | None:
        """None if its input has one size."""
        if self._has_fixed_size:
            return None
        return 64 if self.metadata.get("stride") == 64 else 32

    @property
    def classes(self) -> list[str]:
        names = self.metadata.get("names")
        if isinstance(names, dict):
            names = [names.get(number, names.get(str(number))) for number in range(len(names))]
        if not isinstance(names, list) or not names or None in names:
            raise InvalidRequest(f"The graph is unknown: its metadata has no class names. {HOW_TO_EXPORT}")
        return [str(name) for name in names]

    @property
    def says_end_to_end(self) -> bool | None:
        """Whether it gives finished boxes, if its exporter told."""
        options = self.metadata.get("args")
        if isinstance(options, dict) and options.get("nms") is True:
            return True
        said = self.metadata.get("end2end")
        return said if isinstance(said, bool) else None

    @property
    def terms(self) -> str:
        licence = str(self.metadata.get("license", ""))[:300]
        return f"The imported graph states its licence: {licence}" if licence else ""
