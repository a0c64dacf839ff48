"""AP50 and time at each input size, for a pretrained peer and for versions of the detector.

    python -m benchmarks.equal_accuracy PEER.pt REF... --data PATH --photos DIR

`benchmarks.peers.pretrained_yolo` trains the peer. This needs `plumeline up`.
"""

import argparse
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks.bench import SIZES, Bench
from benchmarks.peers import yolo
from benchmarks.timing import latencies, over_http
from plumeline import Client
from plumeline.core.geometry import bucket_for
from plumeline.core.settings import load_settings
from plumeline.datasets.loading import Source
from plumeline.datasets.sample import Sample
from plumeline.evaluation import scoring
from plumeline.lifecycle.evaluate import TestSet
from plumeline.schema.prediction import ImageSize, ModelId, Prediction, Reply

MODEL = "dcnfyolo"


def ap50(samples: Sequence[Sample], replies: Sequence[Reply]) -> float:
    return scoring.score("boxes", samples, replies, 0.5)[1].metrics["ap50"] or 0


def peer_reply(peer: yolo.ultralytics.YOLO, sample: Sample, side: int) -> Reply:
    rows = peer.predict(sample.path, imgsz=side, conf=scoring.FLOOR, max_det=100)[0].boxes.data.tolist()
    return Reply(
        model=ModelId(name="peer", version=1),
        image=ImageSize(width=sample.size[0], height=sample.size[1]),
        smoke=bool(rows),
        score=max((row[4] for row in rows), default=0),
        threshold=scoring.FLOOR,
        time=0,
        predictions=[Prediction.from_xyxy(row[:4], row[4]) for row in rows],
    )


def main(weights: Path, refs: Sequence[str], sides: Sequence[int], data: Path, bench: Bench) -> None:
    samples, client = TestSet.read(MODEL, Source(data), "val").samples, Client()
    accuracy, calls = {}, {}
    for ref in refs:
        name = f"ours {ref} over HTTP"
        accuracy[name] = ap50(samples, [client.predict(MODEL, s.path, ref, confidence=0) for s in samples])
        # At confidence 0, a hazy photo gets boxes and not a refusal.
        calls[name] = over_http(f"{load_settings().url}/predictions/{MODEL}/{ref}?tile=false&confidence=0")
    for side in sides:
        name = f"peer at {side}, in-process"
        copy = shutil.copy(weights, bench.folder / f"peer-{side}.pt")
        peer = yolo.ultralytics.YOLO(copy)
        accuracy[name] = ap50(samples, [peer_reply(peer, sample, side) for sample in samples])
        calls[name] = yolo.Predict(yolo.exported(copy, bucket_for(SIZES["1080p"], side)[::-1]))
    for name, ms in latencies(calls, bench.photos(SIZES["1080p"]), turns=10).items():
        print(f"{name}: AP50 {accuracy[name]:.3f}, {ms:.1f} ms at 1080p")


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.equal_accuracy")
    parser.add_argument("peer", type=Path)
    parser.add_argument("refs", nargs="+")
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--sizes", type=int, nargs="+", default=[384, 512, 640], help="The peer's inputs")
    parser.add_argument("--photos", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, Bench(Path(scratch), arguments.photos) as photos:
        main(arguments.peer, arguments.refs, arguments.sizes, arguments.data, photos)
