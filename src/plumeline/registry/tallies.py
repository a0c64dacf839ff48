"""The nodes' tallies of a shadow. Each is a tag of that version, which only its own node writes."""

from contextlib import suppress

from pydantic import ValidationError

from plumeline.registry.connection import Connection
from plumeline.schema.shadow import NodeTally

_TAG = "plumeline.shadow."


def write_tally(connection: Connection, model: str, tally: NodeTally) -> None:
    with connection.talking() as client:
        client.set_model_version_tag(model, str(tally.shadow), _TAG + tally.id, tally.model_dump_json())


def read_tallies(connection: Connection, model: str, version: int) -> list[NodeTally]:
    """Oldest first, and without those that this release cannot read."""
    with connection.talking() as client:
        tags = client.get_model_version(model, str(version)).tags
    tallies = []
    for text in (text for name, text in tags.items() if name.startswith(_TAG)):
        with suppress(ValidationError):
            tallies.append(NodeTally.model_validate_json(text))
    return sorted(tallies, key=lambda tally: tally.until)
