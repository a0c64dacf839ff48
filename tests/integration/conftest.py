import shutil
from pathlib import Path

import pytest
from support.servers import Stack

LONGEST = "test_training.py", "test_rollout.py", "test_production.py"


def pytest_collection_modifyitems(items):
    """These go first among their own kind, or one process would still be at them when the other is done."""
    places = [place for place, item in enumerate(items) if item.path.parent == Path(__file__).parent]
    ordered = sorted((items[place] for place in places), key=lambda item: item.path.name not in LONGEST)
    for place, item in zip(places, ordered, strict=True):
        items[place] = item


@pytest.fixture(scope="session")
def first_home(tmp_path_factory):
    """A home as the very first `plumeline up` leaves it."""
    with Stack(tmp_path_factory.mktemp("first") / "home") as stack:
        pass
    return stack.home


@pytest.fixture(scope="module")
def settings():
    return {}


@pytest.fixture(scope="module")
def stack(first_home, tmp_path_factory, settings):
    """A stack for each module, on a home that was moved to a path with awkward characters."""
    home = shutil.copytree(first_home, tmp_path_factory.mktemp("stack") / "my hôme [1]", symlinks=True)
    hidden = first_home.rename(first_home.with_name("hidden"))
    try:
        with Stack(home, **settings) as running:
            yield running
    finally:
        hidden.rename(first_home)
