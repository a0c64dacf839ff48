import os
import sys

import pytest
from hypothesis import HealthCheck, settings
from support.media import quadrants, write_clip

from plumeline.datasets.synthetic import write_dataset

# Two test files share the cores, and OpenMP threads that spin for each other then take three times as long.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile(
    "long", deadline=None, max_examples=4000, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def own_home(tmp_path_factory):
    """No test may touch the developer's own home or registry."""
    for name in [name for name in os.environ if name.startswith(("PLUMELINE_", "MLFLOW_TRACKING"))]:
        del os.environ[name]
    os.environ["PLUMELINE_HOME"] = str(tmp_path_factory.mktemp("home"))


@pytest.fixture(autouse=True)
def exact_floats():
    """Training and OpenVINO leave their thread flushing tiny floats to zero, which Hypothesis refuses."""
    if torch := sys.modules.get("torch"):
        torch.set_flush_denormal(False)


@pytest.fixture(scope="session")
def synthetic(tmp_path_factory):
    """A small dataset with both masks and boxes."""
    folder = tmp_path_factory.mktemp("data") / "synthetic"
    list(write_dataset(folder, 40, 160, seed=0))
    return folder


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    """One short clip in three containers."""
    folder, frames = tmp_path_factory.mktemp("clips"), [quadrants()] * 6
    return [
        write_clip(folder / name, frames, codec="mpeg4").read_bytes() for name in ("a.mp4", "a.mkv", "a.avi")
    ]
