"""Replaying footage through registered versions, and recording the results in MLflow."""

import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from plumeline.core.settings import Settings
from plumeline.datasets.footage import Recording, check_onset
from plumeline.datasets.footage_clock import doubts
from plumeline.evaluation.cache import Tracker, advancing
from plumeline.evaluation.replays import AlarmScores, RecordingResult, Replay, TradeOffPoint
from plumeline.evaluation.trade_off import plot_trade_off
from plumeline.inference.predictor import Predictor
from plumeline.lifecycle.predictors import loaded
from plumeline.lifecycle.replay.cache import prune
from plumeline.lifecycle.replay.footage_set import FootageSet
from plumeline.lifecycle.replay.looking import Looks, Viewer
from plumeline.lifecycle.replay.playing import Progress
from plumeline.lifecycle.replay.rehearsal import Rehearsal
from plumeline.registry.replays import FOLDER, RESULTS, mark_replay
from plumeline.registry.runs import Run
from plumeline.registry.versions import Registry
from plumeline.video.alarms import lowest_confidence
from plumeline.video.memory import Memory

THRESHOLDS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
_PREDICTING = 0.75
"""About this share of the time, for the progress bar. The rest is tracking."""

_Results = Mapping[float | None, RecordingResult]
"""At each of THRESHOLDS, and under None as the camera is set."""


def _replay_recording(
    cache: Path,
    footage: FootageSet,
    recording: Recording,
    predictors: Sequence[Predictor],
    progress: Progress,
) -> list[_Results]:
    settings = footage.settings_of(recording)
    camera = settings.camera
    served = [camera.confidence or predictor.threshold for predictor in predictors]
    rehearsals = [{t: Rehearsal(recording, camera, t) for t in {*THRESHOLDS, own}} for own in served]
    viewers = [Viewer(p, lowest_confidence(min(own))) for p, own in zip(predictors, rehearsals, strict=True)]
    memories = [Memory() for _ in predictors]
    with Looks(cache, recording, settings, viewers) as looks:
        looks.make(lambda share: progress(_PREDICTING * share))
        for shot, replies in looks.read(lambda share: progress(_PREDICTING + (1 - _PREDICTING) * share)):
            thumbnail = shot.thumbnail()
            for reply, memory, own in zip(replies, memories, rehearsals, strict=True):
                if reply and thumbnail is not None:
                    reply = memory.see(shot.time, reply, thumbnail)
                for rehearsal in own.values():
                    rehearsal.look(shot, reply)
    if looks.length is not None:
        check_onset(recording.path, recording.onset, looks.length)
    notes = [*doubts(recording), *looks.notes]
    return [
        {threshold: own[threshold or usual].result(notes) for threshold in (None, *THRESHOLDS)}
        for own, usual in zip(rehearsals, served, strict=True)
    ]


def _summed(footage: FootageSet, predictor: Predictor, results: Sequence[_Results]) -> Replay:
    served = [one[None] for one in results]
    cameras: dict[str, list[RecordingResult]] = {}
    for result in served:
        cameras.setdefault(result.camera, []).append(result)
    return Replay(
        model=predictor.model.name,
        version=predictor.model.version,
        precision=predictor.engine.precision,
        threshold=predictor.threshold,
        footage=footage.record,
        overall=AlarmScores.of(served),
        cameras={name: AlarmScores.of(own) for name, own in cameras.items()},
        trade_off=[
            TradeOffPoint(threshold=threshold, **dict(AlarmScores.of([one[threshold] for one in results])))
            for threshold in THRESHOLDS
        ],
        recordings=served,
    )


def replay_footage(
    cache: Path, footage: FootageSet, predictors: Sequence[Predictor], progress: Progress = float
) -> list[Replay]:
    results: list[list[_Results]] = []
    for done, recording in enumerate(footage.recordings):

        def tell(share: float, done: int = done) -> None:
            progress((done + share) / len(footage.recordings))

        tell(0)
        results.append(_replay_recording(cache, footage, recording, predictors, tell))
        prune(cache)
    return [_summed(footage, p, own) for p, own in zip(predictors, zip(*results, strict=True), strict=True)]


def by_name(replays: Sequence[Replay]) -> dict[str, Replay]:
    """Versions of one model need not repeat its name."""
    alike = len({replay.model for replay in replays}) == 1
    return {f"Version {r.version}" if alike else f"{r.model}/{r.version}": r for r in replays}


class Replayer:
    def __init__(
        self, settings: Settings, registry: Registry, footage: FootageSet, track: Tracker = iter
    ) -> None:
        self._registry = registry
        self._footage = footage
        self._track = track
        self._cache = settings.home / "replays"

    def _record(self, replay: Replay, report: Path) -> Run:
        (report / RESULTS).write_text(replay.model_dump_json())
        name = f"replay {replay.version} on {replay.footage.name}"
        with Run.started(self._registry, replay.model, name) as run:
            run.log_metrics([replay.overall.metrics()])
            run.log_folder(report, FOLDER)
            mark_replay(run, self._registry.state(replay.model), replay.version, replay.footage)
        return run

    def replay(self, versions: Sequence[tuple[str, int]]) -> list[Replay]:
        """Each version is given with its model."""
        with ExitStack() as stack:
            predictors = [stack.enter_context(loaded(self._registry, *version))[0] for version in versions]
            progress = stack.enter_context(advancing(self._track))
            return replay_footage(self._cache, self._footage, predictors, progress)

    def record(self, replays: Sequence[Replay]) -> list[Run]:
        """Each gets a run. All of them hold the one plot."""
        with tempfile.TemporaryDirectory() as scratch:
            plot_trade_off(by_name(replays), Path(scratch, "trade_off.png"))
            return [self._record(replay, Path(scratch)) for replay in replays]
