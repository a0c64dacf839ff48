"""Reading a folder of recordings."""

import csv
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.footage import write_footage

from plumeline.core.errors import InvalidDataset
from plumeline.datasets.footage import read_footage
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
