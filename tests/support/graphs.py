"""Tiny detectors in the layouts that YOLO exporters write. Each boxes what is pure red in its input."""

import io

import numpy as np
import onnx
from onnx import numpy_helper
from PIL import Image

from plumeline.datasets.synthetic import example

# The box's corners come from the first and last column and row that hold red. `rest` is each candidate's
# other columns, and `shift` moves each candidate's box.
_GRAPH = """
<ir_version: 8, opset_import: ["" : 17]>
detector (float{shape} images) => (float[a, b, c] output0) {{
    colour = Mul(images, red_only)
    redness = ReduceSum<keepdims = 0>(colour, leading)
    is_red = Greater(redness, most)
    red = Cast<to = 1>(is_red)
    columns = ReduceMax<axes = [0], keepdims = 0>(red)
    lines = ReduceMax<axes = [1], keepdims = 0>(red)
    left = ArgMax(columns)
    top = ArgMax(lines)
    start = Concat<axis = 0>(left, top)
    corner = Cast<to = 1>(start)
    width = ReduceSum(columns)
    height = ReduceSum(lines)
    sides = Concat<axis = 0>(corner, width, height)
    box = MatMul(sides, form)
    boxes = Add(box, shift)
    rows = Concat<axis = 2>(boxes, rest)
    output0 = Transpose<perm = {order}>(rows)
}}
"""
_CENTRES = [[1, 0, 0, 0], [0, 1, 0, 0], [0.5, 0, 1, 0], [0, 0.5, 0, 1]]
_CORNERS = [[1, 0, 1, 0], [0, 1, 0, 1], [0, 0, 1, 0], [0, 0, 0, 1]]
_CANDIDATES = 21


def _other_columns(layout, scores):
    if layout == "yolov5":
        return np.column_stack([np.full(len(scores), 0.9), scores / 0.9])
    if layout == "end-to-end":
        return np.column_stack([scores.max(1), scores.argmax(1)])
    return scores


def detector(layout="yolov8", classes=("fire", "smoke"), size=(160, 160), candidates=None, **metadata):
    """`candidates` pairs a shift to the right with a score for each class. `size` may be None, for any."""
    scores, shift = np.zeros((_CANDIDATES, len(classes))), np.zeros((_CANDIDATES, 4))
    for row, (right, by_class) in enumerate(candidates or [(0, [0.1] * (len(classes) - 1) + [0.8])]):
        scores[row] = by_class
        shift[row] = [right, 0, right * (layout == "end-to-end"), 0]
    shape = f"[1, 3, {size[1]}, {size[0]}]" if size else "[batch, 3, h, w]"
    order = [0, 2, 1] if layout == "yolov8" else [0, 1, 2]
    model = onnx.parser.parse_model(_GRAPH.format(shape=shape, order=order))
    floats = {
        "red_only": np.reshape([1, -1, -1], (1, 3, 1, 1)),
        "most": 0.5,
        "form": _CORNERS if layout == "end-to-end" else _CENTRES,
        "shift": shift[None],
        "rest": _other_columns(layout, scores)[None],
    }
    constants = {name: np.array(value, np.float32) for name, value in floats.items()}
    for name, value in (constants | {"leading": np.array([0, 1])}).items():
        model.graph.initializer.append(numpy_helper.from_array(value, name))
    facts = {"names": dict(enumerate(classes)), "stride": 32} | metadata
    onnx.helper.set_model_props(model, {name: str(value) for name, value in facts.items()})
    return model


def saved_detector(file, *arguments, **options):
    onnx.save(detector(*arguments, **options), file)
    return file


def red_box_photo(size=(320, 240), box=(100, 60, 200, 140)):
    picture = Image.fromarray(example(size))
    picture.paste((255, 0, 0), box)
    picture.save(file := io.BytesIO(), "PNG")
    return file.getvalue()
