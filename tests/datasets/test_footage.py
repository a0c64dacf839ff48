"""Reading a folder of recordings."""

import csv
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.footage import write_footage

from plumeline.core.errors import InvalidDataset
from plumeline.datasets.footage import read_footage
from plumeline.datasets.footage_clock import doubts
from plumeline.datasets.footage_table import read_table

HEADER = "path,camera,interval,onset\n"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return write_footage(
        tmp_path_factory.mktemp("footage"), {"fire,ridge,0.5,2": "." * 12, "a.mp4,,,": "..."}
    )


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "towers")


def read(folder, table):
    (folder / "footage.csv").write_bytes(table if isinstance(table, bytes) else table.encode())
    return read_footage(folder)


@pytest.mark.parametrize(
    "table",
    [
        HEADER + "fire,ridge,0.5,2\na.mp4,,,",
        "\ufeffPath, Camera, Interval, Onset\r\n fire , ridge , .5 , 2.0 \r\n\r\n,,,\r\na.mp4,,,\r\n",
        "sep=;\nOur towers;;;\npath;camera;interval;onset\nfire;ridge;0,5;2\na.mp4;;;\n",
        'onset\tnote\tinterval\tcamera\tpath\n2\t"by, me"\t5E-1\tridge\tfire\n\t\t\t\ta.mp4\n',
    ],
)
def test_a_table_means_the_same_however_it_was_saved(folder, table):
    found = [(r.path, r.camera, r.interval, r.onset, r.is_video) for r in read(folder, table).recordings]
    assert found == [("fire", "ridge", 0.5, 2, False), ("a.mp4", "a.mp4", None, None, True)]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("path,camera,interval\nfire,ridge,1", "no header with these columns"),
        ("path,camera,onset\nfire,ridge,1", "line 1: it needs one column interval"),
        (HEADER, "lists no recordings"),
        (HEADER + "fire,ridge,2", "line 2: it has 3 values"),
        (HEADER + "fire,ridge,0,5,2", "line 2: it has 5 values"),
        (HEADER + "fire,ridge,1,20:00", "line 2: the onset is '20:00'"),
        (HEADER + "fire,ridge,1,-1", "the onset is '-1'"),
        (HEADER + "fire,ridge,1e999,", "the interval is '1e999'"),
        (HEADER + 'fire,ridge,1,"1,200"', "thousands or decimals"),
        (HEADER + "fire,ridge,0,", "the interval is 0"),
        (HEADER + "fire,ridge,,", "a folder needs an interval"),
        (HEADER + "fire,ridge,1,12", "the onset is at 12 s, and the last picture at 11 s"),
        (HEADER + "fires,ridge,1,", "there is no video or folder fires"),
        (HEADER + "fire,a,1,\n.\\FIRE\\,b,1,", "line 3: .* is listed twice"),
        ((HEADER + "fire,é,1,").encode("cp1252"), "Save it as CSV UTF-8"),
    ],
)
def test_a_fault_is_refused_with_its_line(folder, table, message):
    with pytest.raises(InvalidDataset, match=message):
        read(folder, table)


def test_pictures_go_by_their_numbers_and_other_files_are_named(folder):
    shutil.copytree(folder / "fire", folder / "forgotten")
    for name in ("fire/clip.mp4", "fire/Thumbs.db", ".DS_Store"):
        (folder / name).touch()
    footage = read_footage(folder / "footage.csv")
    assert footage.recordings[0].files == [f"{number}.jpg" for number in range(12)]
    assert footage.notes == ["Not used, as no recording in footage.csv has them: fire/clip.mp4, forgotten."]


@pytest.mark.parametrize(
    ("names", "onset", "doubt"),
    [
        ("cam2_08 cam2_09 cam2_10 cam2_14 cam2_15 cam2_16 cam2_18", 0, "4 pictures, the first after cam2_10"),
        ("1465063200_-120 1465063261_-059 1465063380_+060", 60, "1 picture, the first after 1465063261"),
        ("1 2 3", 2, "Write it in seconds"),
        ("0 30 60 90", 60, None),
        ("1257 1258 1259 1300 1301 1302", 90, None),
        ("12-57 12-58 12-59 13-00 13-01", None, None),
        ("20240601_125800 20240601_125900 20240601_130000", None, None),
        ("a/1 a/2 a/3 b/7 b/8 b/9", None, None),
    ],
)
def test_missing_pictures_and_an_onset_in_minutes_are_doubted(original, names, onset, doubt):
    changes = {"files": names.split(), "interval": 60, "onset": onset}
    notes = doubts(read_footage(original).recordings[0].model_copy(update=changes))
    assert [doubt in note for note in notes] == [True] if doubt else not notes


@given(
    st.lists(
        st.tuples(st.text('ab;,\t"é', min_size=1).map("<{}>".format), st.none() | st.integers(0, 10**7))
    ),
    st.sampled_from(",;\t"),
)
def test_what_a_spreadsheet_writes_is_read_back(original, rows, delimiter):
    with (file := original.parent / "written.csv").open("w", newline="", encoding="utf-8") as stream:
        writer = csv.writer(stream, delimiter=delimiter)
        writer.writerows([HEADER.strip().split(","), *((path, "c", 0.25, onset) for path, onset in rows)])
    assert [(row.path, row.onset) for row in read_table(file)] == rows
