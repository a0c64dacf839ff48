"""Where an export goes, and in which format, without a registry."""

import errno
import shutil
from pathlib import Path
from types import SimpleNamespace

import onnx
import pytest
from support.graphs import detector

from plumeline.cli import exchange
from plumeline.core.errors import InvalidRequest
from plumeline.lifecycle.exporting import export, format_for
from plumeline.lifecycle.importing import read_detector


@pytest.fixture
def registry(tmp_path):
    onnx.save(detector(), file := tmp_path / "best.onnx")

    def download(model, version, folder):
        folder.mkdir()
        return read_detector(file, None).write(model, folder)

    return SimpleNamespace(download=download, resolve=lambda model, ref: 1)


def test_a_file_that_appears_during_the_export_is_kept(registry, tmp_path):
    target = tmp_path / "smoke.onnx"

    def download(*arguments):
        target.write_text("theirs")
        return registry.download(*arguments)

    with pytest.raises(InvalidRequest, match="exists"):
        export(SimpleNamespace(download=download), "yolo", 1, "onnx", target)
    assert target.read_text() == "theirs"


def test_a_full_disk_leaves_no_part_of_a_file(registry, tmp_path, monkeypatch):
    def copyfile(file, target):
        target.write_text("half")
        raise OSError(errno.ENOSPC, "No space left")

    monkeypatch.setattr(shutil, "copyfile", copyfile)
    with pytest.raises(OSError, match="No space"):
        export(registry, "yolo", 1, "onnx", target := tmp_path / "smoke.onnx")
    assert not target.exists()


def test_the_format_follows_the_ending():
    assert format_for(Path("smoke.mar"), None) == format_for(Path("store"), "mar") == "mar"
    assert format_for(None, None) == "onnx"
    with pytest.raises(InvalidRequest, match=r"ends in \.mar"):
        format_for(Path("smoke.mar"), "onnx")


def test_a_new_name_without_an_ending_is_a_folder(registry, tmp_path, monkeypatch):
    monkeypatch.setattr(exchange, "open_registry", lambda: registry)
    exchange.export("yolo", "champion", target=tmp_path / "store")
    onnx.checker.check_model(tmp_path / "store/yolo-1.onnx")
