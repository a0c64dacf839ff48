"""Checking and running foreign graphs, without a registry."""

import numpy as np
import onnx
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support.graphs import detector, red_box_photo

from plumeline.core.errors import InvalidDataset, InvalidRequest
from plumeline.inference.letterbox import letterboxed
from plumeline.inference.predictor import Predictor
from plumeline.lifecycle.importing import read_detector
from plumeline.media.images import Picture
from plumeline.models.imported import ImportedArchitecture, may_name_an_import

LAYOUTS = ["yolov5", "yolov8", "end-to-end"]
BOX = (100, 60, 200, 140)


@pytest.fixture
def load(tmp_path):
    def imported(model, smoke_class=None, device=None):
        onnx.save(model, file := tmp_path / "best.onnx")
        (folder := tmp_path / "version").mkdir()
        read_detector(file, smoke_class).write("yolo", folder).verify(folder)
        return Predictor.load(folder, 1, device)

    return imported


@pytest.mark.parametrize("classes", [("smoke",), ("fire", "smoke"), ("a", "b", "smoke")])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_is_told_and_gives_its_box_in_the_originals_pixels(load, layout, classes):
    predictor = load(detector(layout, classes))
    assert predictor.spec.imported.layout == layout
    reply = predictor.predict(red_box_photo())
    assert (reply.model.name, reply.threshold, reply.score) == ("yolo", 0.25, pytest.approx(0.8))
    assert [found.xyxy for found in reply.predictions] == [BOX]


@pytest.mark.parametrize(
    ("size", "metadata", "shape"),
    [((160, 96), {}, (96, 160)), (None, {"imgsz": [160, 160]}, (128, 160)), (None, {}, (480, 640))],
)
def test_the_input_size_comes_from_the_graph_or_its_metadata(load, size, metadata, shape):
    predictor = load(detector(size=size, **metadata), device="cuda")  # which an imported graph does not take
    assert predictor.prepare(red_box_photo()).views[0].pixels.shape[:2] == shape
    assert predictor.predict(red_box_photo()).predictions[0].xyxy == pytest.approx(BOX, abs=1)


@pytest.mark.parametrize(
    ("layout", "lefts"), [("yolov5", [100]), ("yolov8", [100, 130]), ("end-to-end", [100, 104, 130])]
)
def test_overlaps_are_suppressed_as_each_exporter_does(load, layout, lefts):
    candidates = [(0, [0, 0.8]), (2, [0, 0.7]), (15, [0, 0.6]), (-40, [0.7, 0.6])]  # the last is fire
    reply = load(detector(layout, candidates=candidates)).predict(red_box_photo())
    assert [found.xyxy[0] for found in reply.predictions] == lefts


def test_a_large_frame_gets_one_pass_unless_tiles_are_asked_for(load):
    predictor, photo = load(detector()), red_box_photo((1280, 720), (800, 400, 960, 560))
    assert len(predictor.prepare(photo).views) == 1
    assert len(predictor.prepare(photo, tile=640).views) > 1
    assert predictor.predict(photo, tile=640).predictions[0].xyxy == pytest.approx(
        (800, 400, 960, 560), abs=4
    )


def test_the_smoke_class_is_asked_for_where_no_name_tells(load):
    with pytest.raises(InvalidDataset, match=r"fire, plume.*--smoke-class"):
        load(detector(classes=("fire", "plume")))


def test_the_smoke_class_may_be_a_number(load):
    assert load(detector(classes=("fire", "plume")), "1").spec.imported.smoke_classes == ("plume",)


def test_a_misspelt_class_among_several_is_refused(load):
    with pytest.raises(InvalidDataset, match=r"called hazze\. .*smoke, haze"):
        load(detector(classes=("smoke", "haze")), "smoke,hazze")


def test_with_data_a_number_is_never_the_graphs(tmp_path):
    onnx.save(detector(classes=("fire", "smoke")), file := tmp_path / "best.onnx")
    assert read_detector(file, "smoke,0", with_data=True).architecture.smoke_classes == ("smoke",)
    with pytest.raises(InvalidDataset, match=r"fire, smoke.*A number is the dataset's"):
        read_detector(file, "0", with_data=True)


def test_our_own_export_is_refused_as_such(load):
    with pytest.raises(InvalidRequest, match="plumeline export wrote"):
        load(detector(task="boxes", placement="centre", odds=1))


def custom_operator(model):
    model.graph.node[0].domain = "com.example"


def custom_operator_in_a_branch(model):
    branch = onnx.helper.make_graph(
        [onnx.helper.make_node("Op", [], ["x"], domain="com.example")], "b", [], []
    )
    model.graph.node.append(onnx.helper.make_node("If", ["is_red"], ["y"], then_branch=branch))


def outside_weights(model):
    onnx.external_data_helper.set_external_data(model.graph.initializer[0], "weights.bin")
    model.graph.initializer[0].ClearField("raw_data")


def unknown_operator(model):
    model.graph.node[0].op_type = "Invented"


def second_output(model):
    model.graph.output.append(onnx.helper.make_tensor_value_info("box", onnx.TensorProto.FLOAT, [4]))


def batch_of_four(model):
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_value = 4


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (custom_operator, "custom operator com.example.Mul"),
        (custom_operator_in_a_branch, "custom operator com.example.Op"),
        (outside_weights, "names a file outside itself"),
        (unknown_operator, "not a valid ONNX graph"),
        (second_output, "2 outputs"),
        (batch_of_four, "batch=1"),
        (lambda model: model.ClearField("metadata_props"), "no class names"),
    ],
)
def test_a_graph_that_is_not_plain_is_refused_with_the_reason(load, change, reason):
    change(model := detector())
    with pytest.raises(InvalidRequest, match=reason):
        load(model)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"task": "pose"}, "task is pose"),
        ({"head": "RTDETRDecoder"}, "RT-DETR"),
        ({"names": dict(enumerate("abcde"))}, r"5 classes has an output of the shape \[1, 6, 21\]"),
        ({"candidates": [(0, [-3, 7])]}, "not probabilities"),
        ({"size": (100, 100)}, "multiples of 32"),
    ],
)
def test_another_kind_of_network_is_refused_with_the_reason(load, options, reason):
    with pytest.raises(InvalidRequest, match=reason):
        load(detector(**options))


def test_what_is_no_onnx_file_is_refused_whatever_its_name(tmp_path):
    torch.save({"model": 1}, file := tmp_path / "best.onnx")
    with pytest.raises(InvalidRequest, match="never loaded"):
        read_detector(file, None)
    for content in (b"", b"<html>", detector().SerializeToString()[:500]):
        file.write_bytes(content)
        with pytest.raises(InvalidRequest, match="ONNX"):
            read_detector(file, None)


def test_a_name_must_be_safe_in_a_path_a_query_and_a_route():
    assert all(map(may_name_an_import, ["yolo", "yolo11n_v2-a", "listed"]))
    assert not any(
        map(may_name_an_import, ["", "..", "a/b", "a'b", "Yolo", "a\n", "list", "tokens", "a" * 41])
    )


@given(st.integers(1, 900), st.integers(1, 900), st.sampled_from([None, 32]))
def test_a_letterbox_holds_the_whole_picture_in_its_middle(width, height, stride):
    architecture = ImportedArchitecture(
        layout="yolov8", input_size=(160, 96), stride=stride, smoke_classes=()
    )
    picture = Picture(np.zeros((height, width, 3), np.uint8), (width, height))
    view = letterboxed(picture, (0, 0, width, height), architecture)
    rows, columns = view.pixels.shape[:2]
    assert (rows % 32, columns % 32) == (0, 0) if stride else (columns, rows) == (160, 96)
    assert view.content[0] == 160 or view.content[1] == 96
    assert not view.unpadded.any() and (view.pixels == 0).sum() == view.unpadded.size
    assert view.offset == ((columns - view.content[0]) // 2, (rows - view.content[1]) // 2)
