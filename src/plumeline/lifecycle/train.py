"""What an MLflow Project runs: read, train, export, measure and register."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock, Timeout

from plumeline.core.devices import devices
from plumeline.core.errors import (
    Diverged,
    InvalidRequest,
    PlumelineError,
    RegistryUnavailable,
    TrainingFailed,
    in_one_line,
)
from plumeline.core.settings import Settings
from plumeline.datasets.checks import check, require_splits
from plumeline.datasets.loading import Source, load_dataset
from plumeline.datasets.overlap import Trace, read_traces
from plumeline.datasets.sample import Dataset
from plumeline.datasets.splitting import split_for_training
from plumeline.lifecycle.evaluate import log_evaluation
from plumeline.lifecycle.teacher import Observer, Teacher
from plumeline.models.catalog import task_of
from plumeline.models.definition import Architecture
from plumeline.networks.base import Network
from plumeline.networks.build import build, network_class
from plumeline.networks.deploy import load_network
from plumeline.registry.history import introduce
from plumeline.registry.runs import Run
from plumeline.registry.versions import Registry
from plumeline.schema.spec import WEIGHTS, Spec
from plumeline.training.cluster import Cluster, joined
from plumeline.training.loop import CHECKPOINT, State, Trainer
from plumeline.training.packaging import Package, package
from plumeline.training.recipe import Recipe, configure


@dataclass(frozen=True)
class Request:
    model: str
    source: Source
    preset: str
    parent: str | None
    options: Mapping[str, str]
    teacher: str | None = None
    unlabelled: Path | None = None


@dataclass(frozen=True)
class _Start:
    network: Network
    architecture: Architecture
    recipe: Recipe
    parent: int | None = None
    seen: tuple[Trace, ...] = ()
    """What the parent was trained on."""
    notice: str = ""
    teacher: str | None = None
    watching: Network | None = None
    """The teacher's network, if it sees every batch."""


def _from_scratch(architecture: Architecture, recipe: Recipe, dataset: Dataset) -> _Start:
    sizes = [
        (s.boxes[:, 2:] - s.boxes[:, :2]) * recipe.image_size / max(s.size) for s in dataset.splits["train"]
    ]
    architecture = network_class(architecture).adapted(architecture, np.concatenate(sizes))
    try:
        return _Start(build(architecture, recipe.pretrained), architecture, recipe)
    except Exception as error:  # timm and its hub client raise many kinds
        raise TrainingFailed(
            f"The backbone {architecture.backbone} could not be loaded ({in_one_line(error)}). "
            "Its weights come from huggingface.co; to do without them, set pretrained=false."
        ) from None


def _opened(registry: Registry, model: str, number: int) -> tuple[Spec, Network, list[Trace]]:
    """A version's spec, its network and what it was trained on."""
    with tempfile.TemporaryDirectory() as scratch:
        spec = registry.download(model, number, folder := Path(scratch))
        return spec, load_network(spec.architecture, folder / WEIGHTS), read_traces(folder)


def _from_version(registry: Registry, request: Request, recipe: Recipe) -> _Start:
    number = registry.resolve(request.model, request.parent or "")
    spec, network, seen = _opened(registry, request.model, number)
    if fixed := set(request.options) & set(type(spec.architecture).model_fields):
        raise InvalidRequest(
            f"A fine-tuned version keeps its parent's architecture. Drop {', '.join(fixed)}."
        )
    if "image_size" not in request.options:
        recipe = recipe.model_copy(update={"image_size": spec.image_size})
    if "lr" not in request.options:
        recipe = recipe.model_copy(update={"lr": recipe.lr / 4})
    return _Start(network, spec.architecture, recipe, number, tuple(seen), spec.notice)


@contextmanager
def _workspace(settings: Settings, start: _Start, dataset: Dataset, rank: int) -> Iterator[Path]:
    """The same job always gets the same folder, which is how running it again resumes it."""
    fingerprints = [dataset.record(samples).fingerprint for samples in dataset.splits.values()]
    job = f"{start.architecture!r}{start.recipe!r}{start.parent}{start.teacher}{fingerprints}{rank}"
    folder = settings.home / "training" / hashlib.sha256(job.encode()).hexdigest()[:12]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / "lock", timeout=3):
            yield folder
    except Timeout:
        raise InvalidRequest(
            "This very training is already running. Wait for it, or change the seed."
        ) from None
    except torch.OutOfMemoryError:
        raise TrainingFailed("The GPU ran out of memory. Lower --batch-size or --image-size.") from None
    except Diverged:  # resuming would only diverge again
        shutil.rmtree(folder)
        raise
    shutil.rmtree(folder)


def _fit(trainer: Trainer, run: Run, observer: Observer) -> Network:
    logged = 0

    def log(state: State) -> None:
        nonlocal logged
        run.log_metrics(state.history[logged:], first_step=logged + 1)
        logged = len(state.history)

    def on_epoch(state: State) -> None:
        shown = ("loss", "val_ap50", "val_miou", "val_recall_at_5pct")
        figures = ", ".join(
            f"{name} {value:.3f}" for name, value in state.history[-1].items() if name in shown
        )
        observer.say(f"Epoch {state.epoch}: {figures}")
        with suppress(PlumelineError):  # training outlives an outage, and the next epoch catches up
            log(state)

    if trainer.state.epoch:
        observer.say(f"Resuming after epoch {trainer.state.epoch}.")
    if trainer.cache and not trainer.state.finished and trainer.recipe.epochs:
        observer.say("Running the frozen backbone once on each training image.")
        trainer.cache_tokens(observer.progress)
    network = trainer.fit(observer.progress, on_epoch)
    log(trainer.state)
    return network


def _register(
    registry: Registry, run: Run, request: Request, folder: Path, packed: Package, parent: int | None
) -> int:
    spec = packed.spec
    assert spec.trained_on
    origin = f"version {parent}" if parent else spec.architecture.backbone
    description = f"{request.preset} preset from {origin}, on {spec.trained_on.images} training images."
    number = registry.register(request.model, folder, run.id, f"{description} {spec.notice}".strip())
    log_evaluation(registry, run, request.model, number, packed.evaluation)
    introduce(registry, request.model, number)
    return number


def _prepare(
    settings: Settings, registry: Registry, request: Request, observer: Observer
) -> tuple[_Start, Dataset]:
    task = task_of(request.model)
    architecture, recipe = configure(request.model, request.preset, request.options)
    if not (recipe.epochs or request.parent):
        raise InvalidRequest(
            "With no epochs there is nothing to register. Give --from a version, or more epochs."
        )
    if request.unlabelled and not request.teacher:
        raise InvalidRequest("Unlabelled pictures need a version to label them. Give --teacher.")
    teacher = Teacher(settings, registry, request.teacher, request.model) if request.teacher else None
    if recipe.distil and not (teacher and teacher.model == request.model):
        raise InvalidRequest(f"distil=true needs a --teacher that is a version of {request.model}.")
    dataset = load_dataset(request.source, task)
    split_for_training(dataset)
    observer.say("\n".join(check(dataset, task).remarks()))
    if teacher:
        teacher.teach(dataset, request.unlabelled, recipe.distil, observer)
    require_splits(dataset, task)
    observer.say(
        f"{len(dataset.splits['train'])} training and {len(dataset.splits['val'])} validation images."
    )
    torch.manual_seed(recipe.seed)
    start = (
        _from_version(registry, request, recipe)
        if request.parent
        else _from_scratch(architecture, recipe, dataset)
    )
    if teacher:
        notices = dict.fromkeys(filter(None, [start.notice, teacher.notice]))
        start = replace(start, teacher=str(teacher), notice=" ".join(notices))
    if teacher and recipe.distil:
        observer.say(f"The teacher {teacher} also sees every batch.")
        start = replace(start, watching=_opened(registry, teacher.model, teacher.version)[1])
    return start, dataset


def _trainer(start: _Start, dataset: Dataset, folder: Path, cluster: Cluster) -> Trainer:
    train, val = dataset.splits["train"], dataset.splits["val"]
    return Trainer(
        start.network, start.architecture, start.recipe, train, val, folder, cluster, start.watching
    )


def _lead(
    settings: Settings, registry: Registry, request: Request, cluster: Cluster, observer: Observer
) -> tuple[int, Package]:
    with Run.started(registry, request.model, request.preset, adopt=os.environ.get("MLFLOW_RUN_ID")) as run:
        observer.say(f"Training on {devices()}")
        start, dataset = _prepare(settings, registry, request, observer)
        cluster.meet()
        spec = Spec(architecture=start.architecture, image_size=start.recipe.image_size, notice=start.notice)
        origin = {
            "preset": request.preset,
            "from": start.parent,
            "teacher": start.teacher,
            "dataset": dataset.record(dataset.samples).fingerprint,
        }
        run.log_recipe(origin | start.architecture.model_dump() | start.recipe.model_dump())
        with _workspace(settings, start, dataset, cluster.rank) as folder:
            if (earlier := folder / "run").exists():
                Run(registry, earlier.read_text()).end_if_running()
            earlier.write_text(run.id)
            try:
                network = _fit(_trainer(start, dataset, folder, cluster), run, observer)
                observer.say("Exporting, and measuring each precision.")
                version, report = (Path(tempfile.mkdtemp(dir=folder)) for _ in range(2))
                packed = package(network, spec, start.recipe, dataset, start.seen, version, report)
                run.log_metrics([packed.figures])
                run.log_folder(report, "evaluation")
                return _register(registry, run, request, version, packed, start.parent), packed
            except RegistryUnavailable as error:
                saved = " The training is saved: run the same command again to register it."
                raise RegistryUnavailable(
                    f"{error}{saved if (folder / CHECKPOINT).exists() else ''}"
                ) from None


def train(settings: Settings, request: Request, observer: Observer) -> tuple[int, Package] | None:
    """The new version's number and package. Under torchrun, only the first process returns them."""
    registry = Registry(settings.tracking_uri)
    with joined() as cluster:
        if cluster.leads:
            return _lead(settings, registry, request, cluster, observer)
        cluster.meet()  # by then a teacher's predictions are cached
        start, dataset = _prepare(settings, registry, request, Observer(lambda _: None, lambda _: None))
        with _workspace(settings, start, dataset, cluster.rank) as folder:
            _trainer(start, dataset, folder, cluster).fit(lambda _: None, lambda _: None)
    return None
