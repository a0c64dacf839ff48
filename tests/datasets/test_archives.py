import os
import subprocess
import sys
import tempfile
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZipFile, ZipInfo

import pytest
from support.datasets import BOX, picture, put, write_format, yolo
from support.media import saved

from plumeline.core.errors import InvalidDataset
from plumeline.datasets import archives
from plumeline.datasets.checks import check
from plumeline.datasets.loading import Source, load_dataset

FILES = yolo(saved(picture(1)), "train", "a")


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def zipped(path, files, compression=ZIP_DEFLATED):
    with ZipFile(path, "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("form", ["YOLO boxes", "CVAT masks", "LabelMe polygons"])
@pytest.mark.parametrize("wrap", [str, "fumée-segmentation/{}".format, lambda name: name.replace("/", "\\")])
def test_a_zip_reads_as_its_folder_does(tmp_path, form, wrap):
    folder = put(write_format(tmp_path / "set", form), {"labels.jpg": 7, "__MACOSX/._a.jpg": b"junk"})
    files = {wrap(str(file.relative_to(folder))): file.read_bytes() for file in folder.rglob("*.*")}
    dataset = load_dataset(Source(zipped(tmp_path / "Export.ZIP", files)))
    assert check(dataset).fingerprint == check(load_dataset(Source(folder))).fingerprint
    assert dataset.root.name == "Export" and dataset.samples[0].path.read_bytes() == saved(picture(1))


def test_problems_name_the_file_inside_the_zip(tmp_path):
    path = zipped(tmp_path / "set.zip", FILES | yolo(saved(picture(2)), "train", "b", "0 9"))
    assert load_dataset(Source(path)).problems[0].where == f"{path}/train/labels/b.txt:1"


def test_nothing_is_left_when_the_process_ends(tmp_path, scratch):
    program = (
        "import sys, pathlib, plumeline.datasets.archives as a; print(a.unpack(pathlib.Path(sys.argv[1])))"
    )
    command = [sys.executable, "-c", program, zipped(tmp_path / "set.zip", FILES)]
    printed = subprocess.check_output(command, env=os.environ | {"TMPDIR": str(scratch)}, text=True)
    assert printed.startswith(str(scratch)) and not any(scratch.iterdir())


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("../../a.txt", "points outside"),
        ("..\\..\\a.txt", "points outside"),
        ("{tmp}/a.txt", "points outside"),
        ("a/" * 40 + "a.txt", "deep"),
        ("train\\labels\\a.txt", "File exists"),
    ],
)
def test_a_zip_with_an_unsafe_name_is_refused_and_leaves_nothing(tmp_path, scratch, name, message):
    path = zipped(tmp_path / "set.zip", FILES | {name.format(tmp=tmp_path): "x"})
    with pytest.raises(InvalidDataset, match=message):
        load_dataset(Source(path))
    assert set(tmp_path.rglob("*")) == {scratch, path}


def test_a_zip_reaches_no_file_outside_it(tmp_path):
    outside = put(tmp_path / "outside", yolo(2, "val", "b"))
    link = ZipInfo("val")
    link.external_attr = 0o120777 << 16
    files = FILES | {link: str(outside / "val"), "data.yaml": f"train: train\nval: {outside}/val/images"}
    dataset = load_dataset(Source(zipped(tmp_path / "set.zip", files)))
    assert [sample.boxes.round().tolist() for sample in dataset.samples] == [[BOX]]


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_FILES", "_ANY_RATIO_BYTES"])
def test_a_zip_past_a_limit_is_refused_before_it_is_unpacked(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(archives, limit, 2)
    path = zipped(tmp_path / "set.zip", FILES | {"zeros.bmp": bytes(2**22)})
    monkeypatch.setattr(ZipFile, "open", None)
    with pytest.raises(InvalidDataset, match="the limit for it is"):
        load_dataset(Source(path))


def test_a_cut_off_or_oddly_compressed_zip_says_what_to_do(tmp_path, scratch):
    cut = put(tmp_path, {"cut.zip": zipped(tmp_path / "set.zip", FILES).read_bytes()[:500]}) / "cut.zip"
    for path in (cut, zipped(tmp_path / "odd.zip", FILES, ZIP_BZIP2)):
        with pytest.raises(InvalidDataset, match="unzip it and give the folder"):
            load_dataset(Source(path))
    assert not any(scratch.iterdir())
