from plumeline.evaluation.results import Evaluation
from plumeline.registry.runs import Run
from plumeline.schema.spec import RESULTS, Spec


def register(registry, model, folder, description="A test version"):
    with Run.started(registry, model, "test") as run:
        return registry.register(model, folder, run.id, description)


def copy_version(registry, model, folder, change=None, into=None, **options):
    """Register version 1 again, after `change` has had its folder."""
    registry.download(model, 1, folder)
    if change:
        change(folder)
    return register(registry, into or model, folder, **options)


def corrupt(folder):
    (folder / "model.onnx").write_bytes(b"not a graph")


def blind(folder):
    """Stored results in which it found nothing."""
    evaluation = Evaluation.stored_in(folder)
    for image in evaluation.images:
        image.score, image.confidences, image.claimed, image.correct = 0, [], [], []
    (folder / RESULTS).write_text(evaluation.model_dump_json())
    Spec.read(folder).seal(folder)


def at_threshold(threshold):
    def change(folder):
        spec = Spec.read(folder)
        for point in spec.precisions.values():
            point.threshold = threshold
        spec.seal(folder)

    return change


def register_in_run(registry, model, folder):
    """Version 1 again, with its files in its run, as release 0.1.0 stored them."""
    registry.download(model, 1, folder)
    with Run.started(registry, model, "test") as run:
        run.log_folder(folder, "model/data/version")
        source = f"{registry.client.get_run(run.id).info.artifact_uri}/model"
        return int(registry.client.create_model_version(model, source, run.id).version)
