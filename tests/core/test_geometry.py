import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plumeline.core.geometry import bucket_for, buckets, fitted, grid, tiles
from plumeline.core.hardware import usable_cores

sizes = st.tuples(st.integers(1, 9000), st.integers(1, 9000))


@given(sizes, st.integers(3, 40).map(lambda steps: 32 * steps))
def test_every_image_fits_one_of_a_few_buckets(size, long_side):
    bucket = bucket_for(size, long_side)
    assert bucket in buckets(long_side) and len(buckets(long_side)) <= 7
    assert all(side >= 96 and side % 32 == 0 for side in bucket)
    assert all(room >= needed for room, needed in zip(bucket, fitted(size, long_side), strict=True))


@pytest.mark.parametrize(
    ("size", "bucket"),
    [((1920, 1080), (640, 384)), ((3000, 4000), (480, 640)), ((8000, 200), (640, 224)), ((1, 1), (640, 640))],
)
def test_buckets_follow_the_aspect(size, bucket):
    assert bucket_for(size, 640) == bucket


@given(st.tuples(st.integers(1, 900), st.integers(1, 900)), st.integers(96, 500))
def test_tiles_cover_the_image_and_overlap(size, tile):
    covered, windows = np.zeros(size[::-1], bool), tiles(size, tile)
    for left, top, right, bottom in windows:
        assert (
            0 <= left < right <= size[0]
            and 0 <= top < bottom <= size[1]
            and max(right - left, bottom - top) <= tile
        )
        covered[top:bottom, left:right] = True
    assert covered.all()
    assert (np.diff(sorted({window[0] for window in windows})) <= 0.8 * tile + 1).all()


@pytest.mark.parametrize(
    ("files", "limited"),
    [
        ({"cpu.max": "100000 100000"}, True),
        ({"cpu.max": "max 100000"}, False),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, True),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, False),
    ],
)
def test_cores_respect_a_containers_quota(tmp_path, files, limited):
    unlimited = usable_cores(tmp_path)
    (tmp_path / "cpu").mkdir()
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    assert usable_cores(tmp_path) == (1 if limited else unlimited)


@given(st.tuples(st.integers(1, 900), st.integers(1, 900)), st.integers(2, 6))
def test_a_grid_covers_the_image_with_windows_of_one_size(size, count):
    covered, windows = np.zeros(size[::-1], bool), grid(size, count)
    for left, top, right, bottom in windows:
        assert 0 <= left < right <= size[0] and 0 <= top < bottom <= size[1]
        covered[top:bottom, left:right] = True
    assert covered.all() and count <= len(windows) <= count**2
    assert len({(right - left, bottom - top) for left, top, right, bottom in windows}) == 1
