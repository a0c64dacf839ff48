"""The Open Inference Protocol's messages: JSON, which the binary extension follows with raw tensors."""

import json
import struct
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from plumeline.api.queries import Fields
from plumeline.core.errors import InvalidRequest, in_one_line
from plumeline.schema.pictures import from_base64
from plumeline.schema.prediction import Reply

JSON_LENGTH = "Inference-Header-Content-Length"
"""The header that tells where a body's JSON ends."""
_LENGTH = struct.Struct("<I")
"""Goes before each element of a BYTES tensor."""
_MOST_VALUES = 1000
_ONE_IMAGE = "Send one input, image, of datatype BYTES and shape [1]: an image file, in base64 if in JSON."
_NOT_OPTIONS = ("binary_data_output", "content_type", "priority", "timeout")
"""Parameters that clients add by themselves."""

OutputName = Literal["boxes", "scores", "reply"]


class TensorMetadata(BaseModel):
    name: str
    datatype: str
    shape: list[int]


INPUTS = [TensorMetadata(name="image", datatype="BYTES", shape=[1])]
OUTPUTS = [
    TensorMetadata(name="boxes", datatype="FP32", shape=[-1, 4]),
    TensorMetadata(name="scores", datatype="FP32", shape=[-1]),
    TensorMetadata(name="reply", datatype="BYTES", shape=[1]),
]


class _Input(BaseModel):
    name: Literal["image"]
    datatype: Literal["BYTES"]
    shape: list[Literal[1]]
    parameters: dict[str, Any] | None = None
    data: tuple[str] | tuple[tuple[str]] | None = None


class _Output(BaseModel):
    name: OutputName
    parameters: dict[str, Any] | None = None


class _Header(BaseModel):
    id: str | None = Field(default=None, max_length=1000)
    parameters: dict[str, Any] | None = None
    inputs: tuple[_Input]
    outputs: list[_Output] | None = None


def _image_in(tensor: _Input, binary: memoryview) -> bytes:
    if tensor.data and not binary:
        [element] = tensor.data
        return from_base64(element if isinstance(element, str) else element[0])
    declared = (tensor.parameters or {}).get("binary_data_size")
    image = binary[_LENGTH.size :]
    if tensor.data or declared != len(binary) or binary[: _LENGTH.size] != _LENGTH.pack(len(image)):
        raise InvalidRequest(f"The input's data is missing, or not of the size declared. {_ONE_IMAGE}")
    return bytes(image)


@dataclass(frozen=True)
class Inference:
    """What a request asks for."""

    id: str | None
    image: bytes
    options: Fields
    is_binary: dict[OutputName, bool]
    """For each output that is wanted, in order."""

    @classmethod
    def parse(cls, body: bytes, json_length: str | None) -> Self:
        text = json_length or str(len(body))
        if not (text.isdecimal() and len(text) < 12 and int(text) <= len(body)):
            raise InvalidRequest(f"{JSON_LENGTH} must be a number of bytes within the body.")
        end = int(text)
        if body.count(b",", 0, end) > _MOST_VALUES:  # a tensor of pixels, which would take long to parse
            raise InvalidRequest(_ONE_IMAGE)
        try:
            header = _Header.model_validate_json(body[:end])
        except ValidationError as error:
            raise InvalidRequest(f"{in_one_line(error)[:300]}. {_ONE_IMAGE}") from None
        parameters = header.parameters or {}
        by_default = parameters.get("binary_data_output", False)
        wanted = header.outputs or [_Output.model_validate({"name": output.name}) for output in OUTPUTS]
        return cls(
            id=header.id,
            image=_image_in(header.inputs[0], memoryview(body)[end:]),
            options=[(name, value) for name, value in parameters.items() if name not in _NOT_OPTIONS],
            is_binary={o.name: bool((o.parameters or {}).get("binary_data", by_default)) for o in wanted},
        )

    def response(self, reply: Reply) -> tuple[bytes, Mapping[str, str]]:
        """The body, and the headers that describe it."""
        outputs, binaries = [], []
        for name, is_binary in self.is_binary.items():
            output, binary = _tensor(name, reply)
            if is_binary:
                del output["data"]
                output["parameters"] = {"binary_data_size": len(binary)}
                binaries.append(binary)
            outputs.append(output)
        content = {"model_name": reply.model.name, "model_version": str(reply.model.version)}
        header = json.dumps(content | ({"id": self.id} if self.id else {}) | {"outputs": outputs}).encode()
        if not binaries:
            return header, {"Content-Type": "application/json"}
        headers = {"Content-Type": "application/octet-stream", JSON_LENGTH: str(len(header))}
        return b"".join([header, *binaries]), headers


def _tensor(name: OutputName, reply: Reply) -> tuple[dict[str, Any], bytes]:
    """An output as JSON, and its data as bytes."""
    if name == "reply":
        text = reply.to_json()
        binary = _LENGTH.pack(len(text.encode())) + text.encode()
        return {"name": name, "datatype": "BYTES", "shape": [1], "data": [text]}, binary
    if name == "boxes":
        values = np.array([found.xyxy for found in reply.predictions], "<f4").reshape(-1, 4)
    else:
        values = np.array([found.confidence for found in reply.predictions], "<f4")
    described = {"name": name, "datatype": "FP32", "shape": values.shape, "data": values.ravel().tolist()}
    return described, values.tobytes()
