import pytest

from plumeline.cameras.store.database import Database
from plumeline.core.settings import load_settings


@pytest.fixture
def database(tmp_path):
    opened = Database(load_settings(home=tmp_path / "my hôme 100%?"))
    yield opened
    opened.close()
