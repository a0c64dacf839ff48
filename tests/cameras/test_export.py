import json

import pytest
from support.looks import HERE, THERE, Recording

from plumeline.cameras.export import export
from plumeline.cameras.store.alarms import Alarms
from plumeline.core.errors import InvalidRequest
from plumeline.datasets import checks
from plumeline.datasets.loading import Source, load_dataset


def review(alarms, *verdicts):
    """From the oldest."""
    for alarm, verdict in zip(list(alarms.all())[::-1], verdicts, strict=True):
        alarms.review(alarm.id, verdict, "someone", seen=alarm.verdict)


def test_an_export_trains_and_keeps_each_event_in_one_split_for_good(database, tmp_path):
    alarms, ridge, valley = Alarms(database), Recording(database), Recording(database, "valley")
    ridge.fire(), valley.fire(hours_later=1)
    for hours in (24, 24, 0.5, 24):
        ridge.fire(hours_later=hours)
    review(alarms, "smoke", "smoke", "smoke", "false", "false", "false")
    result = export(alarms, tmp_path / "first")
    splits = alarms.splits()
    assert [splits[alarm] for alarm in sorted(splits)] == ["train", "train", "val", "train", "train", "train"]
    assert sum(result.left_out.values()) == 3  # the picture before each fire

    dataset = load_dataset(Source(tmp_path / "first"), "boxes")
    report = checks.check(dataset, "boxes")
    assert not (report.fatal or report.problems or report.unused)
    assert {split: (c.with_smoke, c.smoke_free) for split, c in report.splits.items()} == {
        "train": (4, 9),
        "val": (2, 0),
    }
    assert {tuple(box) for sample in dataset.samples for box in sample.boxes} == {HERE}
    assert json.loads((tmp_path / "first/train.json").read_text())["info"]["labels"] == "model-labelled"

    review(alarms, None, None, "smoke", "false", "false", "false")
    assert export(alarms, tmp_path / "second").pictures["val", "smoke"] == 2
    with pytest.raises(InvalidRequest, match="not empty"):
        export(alarms, tmp_path / "second")


@pytest.mark.parametrize(("other", "pictures"), [(None, {"false": 1}), ("smoke", {"smoke": 2, "false": 1})])
def test_a_false_alarm_beside_a_fire_does_not_make_the_fire_a_negative(database, tmp_path, other, pictures):
    alarms = Alarms(database)
    Recording(database).fire(HERE, THERE)
    for alarm in alarms.all():
        alarms.review(alarm.id, "false" if alarm.region == THERE else other, "someone", seen=None)
    result = export(alarms, tmp_path / "out")
    assert {kind: count for (_, kind), count in result.pictures.items()} == pictures
    boxes = [one["bbox"] for one in json.loads((tmp_path / "out/train.json").read_text())["annotations"]]
    assert boxes == [[80, 30, 80, 160]] * pictures.get("smoke", 0)
