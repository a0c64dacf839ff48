"""`--teacher` and `--unlabelled`: adding a registered version's labels to the training split."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from plumeline.core.errors import InvalidDataset
from plumeline.core.settings import Settings
from plumeline.datasets.loading import Source, load_dataset, load_pictures
from plumeline.datasets.overlap import Overlap, find_overlaps, trace_of
from plumeline.datasets.sample import Dataset, Sample
from plumeline.evaluation.cache import cached_predictions, reporting_to
from plumeline.lifecycle.predictors import loaded
from plumeline.models.catalog import task_of
from plumeline.models.definition import Task
from plumeline.registry.versions import Registry
from plumeline.training.teaching import taught


@dataclass(frozen=True)
class Observer:
    say: Callable[[str], None]
    progress: Callable[[float], None]


def _read_extra(folder: Path) -> Dataset:
    """With its boxes, if it happens to be a dataset that has some."""
    try:
        return load_dataset(Source(folder), "boxes")
    except InvalidDataset:
        return load_pictures(folder)


def _new_pictures(folder: Path, dataset: Dataset, say: Callable[[str], None]) -> list[Sample]:
    extra = _read_extra(folder)
    pictures = extra.splits["train"]
    held_out = [trace_of(sample) for split in ("val", "test") for sample in dataset.splits[split]]
    apart = [s for s, o in zip(pictures, find_overlaps(pictures, held_out), strict=True) if o == Overlap()]
    known = {sample.digest for sample in dataset.splits["train"]}
    new = [sample for sample in apart if sample.digest not in known]
    left_out = {
        "are in its val or test folder": len(extra.samples) - len(pictures),
        "show a view that is in the validation or test split": len(pictures) - len(apart),
        "are in the training split already": len(apart) - len(new),
        f"cannot be read, such as {next(iter(extra.problems), '')}": len(extra.problems),
    }
    say(f"{len(new)} further pictures in {folder}, of which {sum(s.has_smoke for s in new)} have boxes.")
    for why, count in left_out.items():
        if count:
            say(f"  Left out: {count} that {why}.")
    return new


class Teacher:
    def __init__(self, settings: Settings, registry: Registry, ref: str, student: str) -> None:
        """`ref` is a version or alias of the student's model, or MODEL/REF."""
        self.model, self.version = registry.locate(student, ref)
        self.notice = ""
        """Its weights' terms, which pass to the student. Known once it has taught."""
        self._registry = registry
        self._cache = settings.home / "predictions"
        self._task: Task = task_of(student)

    def __str__(self) -> str:
        return f"{self.model}/{self.version}"

    def _label(self, pictures: Sequence[Sample], observer: Observer) -> list[Sample]:
        with loaded(self._registry, self.model, self.version) as (predictor, _):
            self.notice = predictor.spec.notice
            replies = cached_predictions(self._cache, predictor, pictures, reporting_to(observer.progress))
        pairs = zip(pictures, replies, strict=True)
        return list(filter(None, (taught(*pair, predictor.threshold, self._task) for pair in pairs)))

    def teach(self, dataset: Dataset, unlabelled: Path | None, distils: bool, observer: Observer) -> None:
        """Validation is never model-labelled, so a segmenter's loses the images that have only boxes."""

        def is_complete(sample: Sample) -> bool:
            return self._task == "boxes" or sample.mask is not None

        extra = _new_pictures(unlabelled, dataset, observer.say) if unlabelled else []
        train, val = dataset.splits["train"], dataset.splits["val"]
        complete = [*filter(is_complete, train), *(s for s in extra if s.has_smoke and is_complete(s))]
        pictures = [s for s in train if not is_complete(s)]
        pictures += [s for s in extra if not (s.has_smoke and is_complete(s))]
        if not (pictures or extra or distils):
            raise InvalidDataset(
                "Every picture has its labels, so a teacher has nothing to add. "
                "Give --unlabelled, or -P distil=true for a teacher of the same model."
            )
        observer.say(f"The teacher {self} labels {len(pictures)} pictures.")
        labelled = self._label(pictures, observer)
        smoky = sum(sample.has_smoke for sample in labelled)
        observer.say(
            f"Model-labelled: {smoky} with smoke and {len(labelled) - smoky} without. "
            f"The teacher was in doubt about {len(pictures) - len(labelled)}, which are left out."
        )
        dataset.splits["train"] = complete + labelled
        dataset.splits["val"] = list(filter(is_complete, val))
        if boxed := len(val) - len(dataset.splits["val"]):
            observer.say(f"{boxed} validation images have only boxes, and are left out.")
