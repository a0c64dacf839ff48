"""Making a version's folder a TorchServe archive."""

import filecmp
import shutil
import tempfile
from pathlib import Path

from model_archiver.model_archiver import ModelArchiver
from model_archiver.model_archiver_config import ModelArchiverConfig

from plumeline.core.assets import asset
from plumeline.models.catalog import task_of
from plumeline.serving.store import PARTIAL, VersionKey, writing

_MANIFEST = "MAR-INF"


def add_handler(key: VersionKey, folder: Path) -> None:
    """The handler is always this release's own. It goes in last, so it shows that the archive is whole."""
    handler = asset("handlers") / f"{task_of(key.model)}_handler.py"
    installed = folder / handler.name
    if installed.exists() and filecmp.cmp(handler, installed, shallow=False):
        return
    with writing(key), tempfile.TemporaryDirectory(prefix=PARTIAL, dir=folder.parent) as scratch:
        ModelArchiver.generate_model_archive(
            ModelArchiverConfig(
                key.name, str(handler), str(key.version), export_path=scratch, archive_format="no-archive"
            )
        )
        shutil.rmtree(folder / _MANIFEST, ignore_errors=True)
        for name in (_MANIFEST, handler.name):
            Path(scratch, key.name, name).replace(folder / name)
