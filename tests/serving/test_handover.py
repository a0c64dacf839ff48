import subprocess
import sys

import pytest

from plumeline.serving.torchserve.handover import Handover

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere images go in the body")


def read_by_another_process(path):
    return subprocess.run(["cat", path], capture_output=True, check=True).stdout


def test_images_in_flight_together_stay_apart():
    handover = Handover()
    with handover.of(b"first") as first, handover.of(b"second") as second:
        assert [read_by_another_process(path) for path in (first, second)] == [b"first", b"second"]


def test_a_file_is_emptied_and_used_again_even_after_a_failure():
    handover = Handover()
    with pytest.raises(KeyError), handover.of(b"a long image") as earlier:
        raise KeyError
    assert read_by_another_process(earlier) == b""
    with handover.of(b"short") as later:
        assert (later, read_by_another_process(later)) == (earlier, b"short")
