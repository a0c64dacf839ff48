"""What each release wrote still opens. Never regenerate these files; add a folder for a new format."""

import json
from pathlib import Path

import numpy as np
import pytest

from plumeline.inference.predictor import Predictor
from plumeline.registry.moves import fallbacks, moves_from
from plumeline.schema.history import Event
from plumeline.schema.spec import Spec

releases = pytest.mark.parametrize(
    "release", sorted(Path(__file__).parent.glob("[0-9]*")), ids=lambda p: p.name
)


@releases
@pytest.mark.parametrize("device", [None, "cpu"], ids=["graph", "weights"])
def test_a_version_predicts_what_it_did(release, device):
    Spec.read(release / "version").verify(release / "version")
    pixels = (np.arange(96 * 96 * 3) % 251).astype(np.uint8).reshape(96, 96, 3)
    [rows] = Predictor.load(release / "version", device=device).engine.run([pixels])
    np.testing.assert_allclose(
        rows[::40], json.loads((release / "output.json").read_text()), rtol=1e-2, atol=1e-4
    )


@releases
def test_a_spec_keeps_every_field(release):
    stored = json.loads((release / "masks-spec.json").read_text())
    assert stored.items() <= Spec.model_validate(stored).model_dump(mode="json").items()


@releases
def test_the_history_reads_as_it_did(release):
    moves = moves_from(map(Event.model_validate_json, (release / "history.jsonl").read_text().splitlines()))
    assert [(move.kind, move.to, move.served, move.failure) for move in moves] == [
        ("first", 1, True, None),
        ("promote", 2, False, "It does not load."),
        ("rollback", 1, False, None),
    ]
    assert (moves[1].forced, moves[1].gate, fallbacks(moves)) == (True, ["Too slow."], [1])
