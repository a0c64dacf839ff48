import shutil

import pytest
from support.servers import Stack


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
