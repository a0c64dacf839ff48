"""Copy registered versions into starters/, as the versions that a new registry begins with.

    python tools/ship_starters.py MODEL REF:NAME:SUMMARY...

The versions must share their weights. The first name in alphabetical order becomes the champion.
"""

import filecmp
import json
import shutil
import sys

from plumeline.core.assets import asset
from plumeline.core.settings import load_settings
from plumeline.lifecycle.recorded import Record, records_of
from plumeline.lifecycle.starters import RUN
from plumeline.registry.versions import Registry
from plumeline.schema.spec import GRAPH, TRAINING_IMAGES, WEIGHTS


def history_of(record: Record, registry: Registry) -> list[dict[str, float]]:
    """The epochs of the version's ancestors, and then its own."""
    parent = record.recipe().get("from", "None")
    earlier = (
        [] if parent == "None" else history_of(records_of(registry, record.model, [int(parent)])[0], registry)
    )
    curves = record.training_curves()
    return earlier + [
        {name: curve[epoch] for name, curve in curves.items() if epoch in curve}
        for epoch in sorted(curves["loss"])
    ]


def ship(model: str, wanted: list[str]) -> None:
    registry, shared = Registry(load_settings().tracking_uri), asset("starters") / model
    shutil.rmtree(shared, ignore_errors=True)
    for ref, name, summary in (text.split(":", 2) for text in wanted):
        number, folder = registry.resolve(model, ref), shared / name
        spec = registry.download(model, number, folder)
        (folder / GRAPH).unlink()
        for file in (folder / WEIGHTS, folder / TRAINING_IMAGES):
            if (shared / file.name).exists() and not filecmp.cmp(file, shared / file.name, shallow=False):
                sys.exit(f"Version {number} has its own {file.name}; the starters of a model share one.")
            file.replace(shared / file.name)
        spec.notice = " ".join((asset("starters") / "NOTICE").read_text().split())
        spec.seal(folder)
        [record] = records_of(registry, model, [number])
        recipe = {key: value for key, value in record.recipe().items() if key != "from"}
        (folder / RUN).write_text(
            json.dumps({"summary": summary, "recipe": recipe, "history": history_of(record, registry)})
        )


if __name__ == "__main__":
    ship(sys.argv[1], sys.argv[2:])
