"""The training loop of both models. It knows nothing of MLflow, and resumes from its own folder."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader

from plumeline.core.errors import BrokenVersion, Diverged
from plumeline.core.hardware import usable_cores
from plumeline.datasets.sample import Sample
from plumeline.evaluation import scoring
from plumeline.inference.predictor import Predictor
from plumeline.inference.torch_engine import TorchEngine
from plumeline.models.catalog import model_with
from plumeline.models.definition import Architecture
from plumeline.networks.backbone import TimmBackbone
from plumeline.networks.base import Network, Part
from plumeline.networks.transformer import TransformerBackbone
from plumeline.schema.metric_names import MAIN_METRIC
from plumeline.schema.spec import Spec
from plumeline.training.augment import Augmenter
from plumeline.training.batches import Batches
from plumeline.training.cluster import Cluster
from plumeline.training.depthwise import use_quick_depthwise
from plumeline.training.distillation import Distillation
from plumeline.training.optimisation import MovingAverage, make_optimizer, set_rates
from plumeline.training.recipe import Recipe
from plumeline.training.targets import TARGETS
from plumeline.training.tokens import TokenBatches, TokenCache, TokenEngine

CHECKPOINT = "checkpoint.pt"
_DIVERGED = "Training diverged: {} is not a number. Nothing was registered. Try a lower lr."


@dataclass
class State:
    epoch: int = 0
    """Those finished."""
    seconds: float = 0
    updates: int = 0
    best_fitness: float = -1
    best_epoch: int = 0
    finished: bool = False
    history: list[dict[str, float]] = field(default_factory=list)


def _has_bf16(device: str) -> bool:
    return torch.cpu._is_avx512_bf16_supported() if device == "cpu" else torch.cuda.is_bf16_supported(False)


class Trainer:
    def __init__(
        self,
        network: Network,
        architecture: Architecture,
        recipe: Recipe,
        train: Sequence[Sample],
        val: Sequence[Sample],
        folder: Path,
        cluster: Cluster,
        teacher: Network | None = None,
    ) -> None:
        """`teacher` sees every batch. It is a network of the same model."""
        model = model_with(architecture)
        self.architecture = architecture
        self.recipe = recipe
        self.val = val
        self.cluster = cluster
        self.checkpoint = folder / CHECKPOINT
        self.state = State()
        self.network = self._placed(network).train()
        self.on_cpu = cluster.device == "cpu"
        backbone = self.network.part(TimmBackbone)
        if backbone and recipe.pretrained and self._or_on_cpu(recipe.freeze_stem):
            backbone.freeze_stem()
        bf16 = _has_bf16(cluster.device)
        self.cache = self._freeze_transformer(folder / "tokens", bf16 and recipe.mixed_precision)
        shared = (
            Augmenter(train, recipe, model.task == "masks"),
            TARGETS[model.task],
            cluster.rank,
            cluster.size,
        )
        self.batches = TokenBatches(*shared, cache=self.cache) if self.cache else Batches(*shared)
        self.average = MovingAverage(self.network)
        self.best = {key: value.clone() for key, value in self.network.state_dict().items()}
        loss_parameters = {name: getattr(recipe, name) for name in model.loss_parameters}
        self.loss = network.make_loss(recipe.image_size, **loss_parameters).to(cluster.device)
        self.distillation = teacher and self._placed(Distillation(network, self._placed(teacher), recipe))
        self.optimizer = make_optimizer(nn.ModuleList(filter(None, [network, self.distillation])), recipe)
        mixed = recipe.mixed_precision and (bf16 or not self.on_cpu)
        kind = torch.device(cluster.device).type
        self.autocast = lambda: torch.autocast(kind, torch.bfloat16 if bf16 else torch.float16, mixed)
        self.scaler = torch.amp.GradScaler(kind, enabled=mixed and not bf16)
        if self.on_cpu:
            use_quick_depthwise(self.network)
            torch.set_flush_denormal(True)
        self._restore()
        self.forward: nn.Module = DistributedDataParallel(self.network) if cluster.size > 1 else self.network

    def _placed(self, module: Part) -> Part:
        return module.to(self.cluster.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def _or_on_cpu(self, choice: bool | None) -> bool:
        return self.on_cpu if choice is None else choice

    def _freeze_transformer(self, folder: Path, bf16: bool) -> TokenCache | None:
        backbone = self.network.part(TransformerBackbone)
        if not (backbone and self._or_on_cpu(self.recipe.freeze_backbone)):
            return None
        backbone.body.requires_grad_(False)
        return TokenCache(backbone, folder, self.cluster.device, bf16)

    def cache_tokens(self, on_progress: Callable[[float], None]) -> None:
        """Before `fit`, so that the time that this takes does not count against the schedule."""
        assert isinstance(self.batches, TokenBatches)
        samples = self.batches.augmenter.samples
        for done, sample in enumerate(samples, 1):
            self.batches.whole(sample)
            on_progress(done / len(samples))

    def _parts(self) -> dict[str, Any]:
        parts = {"network": self.network, "average": self.average.network, "loss": self.loss}
        if self.distillation:
            parts["distillation"] = self.distillation
        return parts | {"optimizer": self.optimizer, "scaler": self.scaler}

    def _restore(self) -> None:
        found = self.cluster.leads and self.checkpoint.exists()
        if saved := self.cluster.from_leader(
            torch.load(self.checkpoint, "cpu", weights_only=True) if found else None
        ):
            self.state, self.best = State(**saved["state"]), saved["best"]
            for name, part in self._parts().items():
                if part is not self.scaler or saved[name]:  # one that was off, as on a CPU, saved nothing
                    part.load_state_dict(saved[name])

    def _save(self) -> None:
        parts = {name: part.state_dict() for name, part in self._parts().items()}
        partial = self.checkpoint.with_suffix(".partial")
        torch.save(parts | {"state": asdict(self.state), "best": self.best}, partial)
        partial.replace(self.checkpoint)

    def step(self, inputs: Sequence[Tensor], targets: Tensor, update: bool = True) -> float:
        """Learn from one batch, and return its loss."""
        device = self.cluster.device
        accumulating = isinstance(self.forward, DistributedDataParallel) and not update
        with self.forward.no_sync() if accumulating else nullcontext():  # type: ignore[operator]
            pixels, *cached = (part.to(device, non_blocking=True) for part in inputs)
            images, targets = pixels.permute(0, 3, 1, 2) / 255, targets.to(device, non_blocking=True)
            with self.autocast():
                output = self.forward(images, *(part.float() for part in cached))
                watched = self.distillation(images) if self.distillation else None
            loss = self.loss(output, targets)
            if self.distillation and watched:
                loss = self.distillation.blend(self.loss, loss, output, watched)
            self.scaler.scale(loss).backward()
        if not math.isfinite(value := loss.item()):
            raise Diverged(_DIVERGED.format("the loss"))
        if update:
            self.scaler.unscale_(self.optimizer)
            nn.utils.clip_grad_norm_(self.network.parameters(), 10, foreach=True)
            self.scaler.step(self.optimizer)
            self.scaler.update()
            self.optimizer.zero_grad()
            self.state.updates += 1
            self.average.update(self.state.updates, self.recipe.averaging)
        return value

    def _progress(self, steps: int, seconds: float) -> float:
        """By steps or by the time budget, whichever runs out first."""
        by_time = seconds / 60 / self.recipe.minutes if self.recipe.minutes else 0
        return self.cluster.from_leader(
            min(1, max(steps / (self.recipe.epochs * len(self.batches)), by_time))
        )

    def _remaining_batches(self) -> Iterator[Any]:
        """One stream for all epochs, since on a GPU a short epoch takes less than starting its workers."""
        steps = range(self.state.epoch * len(self.batches), self.recipe.epochs * len(self.batches))
        workers = 0 if self.on_cpu or self.cache else min(12, usable_cores() // self.cluster.local_size)
        yield from DataLoader(
            self.batches, None, sampler=steps, num_workers=workers, pin_memory=not self.on_cpu
        )

    def _train_epoch(
        self, batches: Iterator[Any], clock: Callable[[], float], on_step: Callable[[float], None]
    ) -> dict[str, float]:
        recipe, count, losses = self.recipe, len(self.batches), []
        every = max(1, round(recipe.accumulate_to / (self.batches.size * self.cluster.size)))
        warmup = (
            min(max(100, recipe.warmup_epochs * count), recipe.epochs * count / 3)
            if recipe.warmup_epochs
            else 0
        )
        for index, (inputs, targets) in enumerate(islice(batches, count)):
            steps = self.state.epoch * count + index
            progress = self._progress(steps, clock())
            on_step(progress)
            warmth = min(1, max((steps + 1) / warmup, 3 * progress)) if warmup else 1
            set_rates(self.optimizer, recipe, progress, warmth)
            last = index + 1 == count or progress >= 1
            losses.append(
                self.step(inputs, targets, last or (index + 1) % max(1, round(every * warmth)) == 0)
            )
            if last:
                break
        return {
            "loss": sum(losses) / len(losses),
            "lr": max(group["lr"] for group in self.optimizer.param_groups),
        }

    def _validate(self) -> dict[str, float]:
        spec = Spec(architecture=self.architecture, image_size=self.recipe.image_size)
        network = self.average.network
        if self.cache:
            predictor = Predictor(spec, TokenEngine(network, self.cache))
        else:
            predictor = Predictor(spec, TorchEngine(network, self.cluster.device))
        try:
            replies = scoring.predict_all(predictor, self.val)
        except BrokenVersion:
            raise Diverged(_DIVERGED.format("the network's output")) from None
        _, point = scoring.score(spec.task, self.val, replies, false_alarms=self.recipe.false_alarms)
        metrics = point.metrics
        fitness = (metrics[MAIN_METRIC[spec.task]] or 0) + 0.25 * (metrics["recall_at_5pct"] or 0)
        if fitness >= self.state.best_fitness:
            self.state.best_epoch = (
                self.state.epoch if fitness > self.state.best_fitness else self.state.best_epoch
            )
            self.state.best_fitness = fitness
            self.best = {key: value.clone() for key, value in self.average.network.state_dict().items()}
        return {f"val_{name}": value for name, value in metrics.items() if value is not None}

    def fit(self, on_step: Callable[[float], None], on_epoch: Callable[[State], None]) -> Network:
        """Train, and return the averaged network as it was at its best validation."""
        state, recipe = self.state, self.recipe
        started = time.monotonic() - state.seconds
        cv2.setNumThreads(0)  # its threads would only compete with PyTorch's
        batches = self._remaining_batches()
        while not state.finished and state.epoch < recipe.epochs:
            figures = self._train_epoch(batches, lambda: time.monotonic() - started, on_step)
            state.epoch += 1
            state.finished = self._progress(state.epoch * len(self.batches), time.monotonic() - started) >= 1
            if self.cluster.leads:
                if state.finished or state.epoch % recipe.validate_every == 0:
                    figures |= self._validate()
                    state.finished |= state.epoch - state.best_epoch >= recipe.patience
                state.seconds = time.monotonic() - started
                state.history.append(figures)
                self._save()
                on_epoch(state)
            state.finished = self.cluster.from_leader(state.finished)
        self.average.network.load_state_dict(self.best)
        return self.average.network
