"""Wrapping a YOLO graph so that it takes RGB bytes and gives DCNFYOLO's rows: x, y, width, height, score."""

from collections.abc import Sequence

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from plumeline.core.errors import InvalidRequest, in_one_line
from plumeline.core.geometry import Floats
from plumeline.datasets.synthetic import example
from plumeline.inference.openvino_engine import core
from plumeline.lifecycle.foreign.reading import HOW_TO_EXPORT, ForeignGraph
from plumeline.models.imported import Layout

_DECODERS: dict[Layout, str] = {
    "yolov5": """
        boxes = Gather<axis = 2>(raw, first_four)
        objectness = Gather<axis = 2>(raw, fifth)
        classes = Gather<axis = 2>(raw, class_columns)
        likeliest, label = TopK<axis = 2>(classes, one)
        score = Mul(objectness, likeliest)
    """,
    "yolov8": """
        rows = Transpose<perm = [0, 2, 1]>(raw)
        boxes = Gather<axis = 2>(rows, first_four)
        classes = Gather<axis = 2>(rows, class_columns)
        score, label = TopK<axis = 2>(classes, one)
    """,
    "end-to-end": """
        corners = Gather<axis = 2>(raw, first_four)
        boxes = MatMul(corners, corners_to_centres)
        score = Gather<axis = 2>(raw, fifth)
        class_number = Gather<axis = 2>(raw, sixth)
        label = Cast<to = 7>(class_number)
    """,
}
"""From the foreign graph's output, `raw`, to each candidate's box, likeliest class and score."""
_WRAPPER = """
    wrapper (uint8[1, height, width, 3] pixels) => (float[1, candidates, 5] output) {{
        planes = Transpose<perm = [0, 3, 1, 2]>(pixels)
        floats = Cast<to = 1>(planes)
        scaled = Div(floats, white)
        {decoder}
        counts = Gather(is_smoke, label)
        smoke_score = Mul(score, counts)
        output = Concat<axis = 2>(boxes, smoke_score)
    }}
"""
_BEFORE_THE_NETWORK = 3
_CORNERS_TO_CENTRES = [[0.5, 0, -1, 0], [0, 0.5, 0, -1], [0.5, 0, 1, 0], [0, 0.5, 0, 1]]


def _trial_output(graph: ForeignGraph) -> Floats:
    planes = example(graph.input_size).transpose(2, 0, 1)[None] / 255
    try:
        model = core().read_model(graph.model.SerializeToString())
        model.reshape(list(planes.shape))
        compiled = core().compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
        return np.array(compiled(planes.astype(helper.tensor_dtype_to_np_dtype(graph.input_type)))[0])
    except Exception as error:  # OpenVINO raises several kinds, with no base of their own
        raise InvalidRequest(f"OpenVINO cannot run the graph ({in_one_line(error)}).") from None


def _layout_and_scores(graph: ForeignGraph, output: Floats) -> tuple[Layout, Floats] | None:
    count, said = len(graph.classes), graph.says_end_to_end
    if output.ndim != 3 or len(output) != 1:
        return None
    table = output[0]
    if table.shape[1] == 6:
        # A YOLOv5 of one class has six columns too, and its last is a probability.
        ends_in_class_numbers = np.isin(table[:, 5], range(count)).all()
        if said or (said is None and ends_in_class_numbers and len(table) != 4 + count):
            return "end-to-end", table[:, 4]
    if len(table) == 4 + count:
        return "yolov8", table[4:]
    if table.shape[1] == 5 + count:
        return "yolov5", table[:, 4:]
    return None


def layout_of(graph: ForeignGraph) -> Layout:
    """By what it gives for a picture, since the shapes that a graph declares may be free."""
    output = _trial_output(graph)
    if not (found := _layout_and_scores(graph, output)):
        raise InvalidRequest(
            f"The graph is unknown: no YOLO detector of {len(graph.classes)} classes has an output "
            f"of the shape {list(output.shape)}. {HOW_TO_EXPORT}"
        )
    layout, scores = found
    if not (np.isfinite(output).all() and ((scores >= 0) & (scores <= 1)).all()):
        raise InvalidRequest(f"The graph is unknown: its scores are not probabilities. {HOW_TO_EXPORT}")
    return layout


def adapted(graph: ForeignGraph, layout: Layout, smoke_classes: Sequence[str]) -> onnx.ModelProto:
    """A candidate whose likeliest class is not smoke scores 0."""
    constants = {
        "white": np.array(255, np.float32),
        "one": np.array([1]),
        "first_four": np.arange(4),
        "fifth": np.array([4]),
        "sixth": np.array([5]),
        "class_columns": np.arange(len(graph.classes)) + (5 if layout == "yolov5" else 4),
        "corners_to_centres": np.array(_CORNERS_TO_CENTRES, np.float32),
        "is_smoke": np.isin(graph.classes, smoke_classes).astype(np.float32),
    }
    prefix = "imported/"
    network = onnx.compose.add_prefix_graph(graph.model.graph, prefix)
    wrapper = onnx.parser.parse_graph(_WRAPPER.format(decoder=_DECODERS[layout]))
    nodes = [
        *wrapper.node[:_BEFORE_THE_NETWORK],
        helper.make_node("Cast", ["scaled"], [prefix + graph.inputs[0].name], to=graph.input_type),
        *network.node,
        helper.make_node("Cast", [network.output[0].name], ["raw"], to=TensorProto.FLOAT),
        *wrapper.node[_BEFORE_THE_NETWORK:],
    ]
    used = {name for node in wrapper.node for name in node.input}
    ours = [numpy_helper.from_array(value, name) for name, value in constants.items() if name in used]
    title = "imported at {}x{}".format(*graph.input_size)  # so that its checksum covers the size
    whole = helper.make_graph(nodes, title, wrapper.input, wrapper.output, [*network.initializer, *ours])
    return helper.make_model(whole, opset_imports=graph.model.opset_import, ir_version=graph.model.ir_version)
