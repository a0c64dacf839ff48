import csv

import pytest

from plumeline.datasets.loading import Source, load_dataset
from plumeline.evaluation.gallery import Gallery, side_by_side
from plumeline.evaluation.report import write_report
from plumeline.evaluation.results import Evaluation, ImageResult
from plumeline.lifecycle.evaluate import log_evaluation
from plumeline.lifecycle.recorded import records_of
from plumeline.registry.runs import Run
from plumeline.registry.versions import Registry
from plumeline.schema.prediction import ImageSize, ModelId, Prediction, Reply
from plumeline.schema.spec import DatasetRecord

from logic.figures import Figures
from logic.mistakes import as_csv, mistakes_in

DATASET = DatasetRecord(name="towers", fingerprint="abc123", images=4)
LABELS = {"north/a.jpg": 0.05, "north/b.jpg": 0.5, "south/c.jpg": 0, "d.jpg": 0}
"""Each image's plume size."""


def evaluation_of(images):
    return Evaluation(
        task="boxes", dataset=DATASET, precision="fp32", threshold=0.5, metrics={}, images=images
    )


def scored(*scores, **facts):
    return evaluation_of(
        [
            ImageResult(name=name, key=name, score=score, truth=int(size > 0), size=size, **facts)
            for (name, size), score in zip(LABELS.items(), scores, strict=True)
        ]
    )


def test_every_image_that_any_version_gets_wrong_is_listed_with_its_kinds():
    mistakes = mistakes_in(
        [scored(0.1, 0.9, 0.1, 0.1), scored(0.9, 0.9, 0.1, 0.7), scored(0.3, 0.9, 0.1, 0.1)]
    )
    assert [(m.image.name, m.folder, m.size, m.kinds) for m in mistakes] == [
        ("north/a.jpg", "north", "small", {"Missed smoke", "fixes 1"}),
        ("d.jpg", ".", "none", {"False alarm", "breaks 1"}),
    ]
    rows = csv.DictReader(as_csv(mistakes, ["A", "B", "C"]).splitlines())
    assert [row["B result"] for row in rows] == ["Found the smoke", "False alarm"]


def test_a_blind_image_is_no_verdict():
    assert [m.kinds for m in mistakes_in([scored(0.9, 0.9, 0, 0, blind=True)])] == [{"No verdict"}] * 2


def test_versions_of_two_models_may_share_a_number():
    figures = Figures(
        {"DCNFYOLO version 1": scored(1, 1, 0, 0), "baseline version 1": scored(1, 1, 0, 0, seen=True)}
    )
    assert figures.warnings()[0].startswith("baseline version 1 was trained on 4 of these 4")


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    folder = tmp_path_factory.mktemp("registry")
    registry = Registry(f"sqlite:///{folder}/mlflow.db")
    registry.client.create_experiment("dcnfyolo", (folder / "artifacts").as_uri())
    registry.client.create_registered_model("dcnfyolo")
    registry.client.create_model_version("dcnfyolo", str(folder))
    return registry


def evaluated(registry, folder, samples, score):
    """The run of a version that gives each image this score."""
    found = [Prediction.from_xyxy((10, 10, 90, 90), score)]
    facts = {"model": ModelId(name="dcnfyolo", version=1), "image": ImageSize(width=160, height=160)}
    reply = Reply(smoke=True, score=score, threshold=0.01, time=0, predictions=found, **facts)
    evaluation = evaluation_of([ImageResult(name=s.name, key=s.key, score=score, truth=1) for s in samples])
    write_report(folder, evaluation, samples, [reply] * len(samples))
    with Run.started(registry, "dcnfyolo", "evaluate") as run:
        run.log_folder(folder, "evaluation")
        log_evaluation(registry, run, "dcnfyolo", 1, evaluation)
    return run


def test_a_version_that_is_right_is_drawn_on_the_picture_that_another_kept(registry, synthetic, tmp_path):
    samples = [sample for sample in load_dataset(Source(synthetic), "boxes").samples if sample.has_smoke]
    wrong = Gallery(evaluated(registry, tmp_path / "wrong", samples, 0.1))
    [before] = records_of(registry, "dcnfyolo", [1])
    source = before.source_of(DATASET.fingerprint)
    right = Gallery(evaluated(registry, tmp_path / "right", samples, 0.9))
    assert all(wrong.has(sample.key) and not right.has(sample.key) for sample in samples)

    labelled, (missed, found, unknown) = side_by_side([wrong, right, Gallery(None)], samples[0].key)
    assert missed == labelled and found not in (None, labelled) and unknown is None

    [after] = records_of(registry, "dcnfyolo", [1])
    assert after.source_of(DATASET.fingerprint) != source  # so a repeated evaluation shows at once


def test_the_pictures_that_release_0_1_kept_still_show(registry, tmp_path):
    (tmp_path / "mistakes").mkdir()
    (tmp_path / "mistakes/key.jpg").write_bytes(b"drawn")
    with Run.started(registry, "dcnfyolo", "evaluate") as run:
        run.log_folder(tmp_path, "evaluation")
    assert side_by_side([Gallery(run)], "key") == (None, [b"drawn"])


def test_the_legend_explains_only_what_the_table_holds():
    measured, unmeasured = (
        scored(0.9, 0.9, 0.1, 0.1).model_copy(update={"metrics": {"recall_at_1pct": value}})
        for value in (1.0, None)
    )
    assert Figures({"Version 1": measured}).legend() == ""
    assert "too few cases" in Figures({"Version 1": unmeasured}).legend()
    legend = Figures({"Version 1": measured, "Version 2": measured}).legend()
    assert "difference from Version 1's" in legend and "unmeasured" not in legend
