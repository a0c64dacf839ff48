import argparse
import importlib
import tempfile
from pathlib import Path

import plumeline  # noqa: F401 (turns the dependencies' telemetry off)
from benchmarks.bench import Bench

USUAL = [
    "goals",
    "startup",
    "segmenter",
    "overhead",
    "protocols",
    "imported",
    "video",
    "replay",
    "large_frames",
    "stored_alarms",
    "limits",
    "commands",
    "registry",
    "shadow",
    "arithmetic",
    "paper",
    "dashboard",
    "training",
]

parser = argparse.ArgumentParser("python -m benchmarks")
parser.add_argument("names", nargs="*", help=f"Any of {', '.join(USUAL)} and soak. All but soak by default.")
parser.add_argument(
    "--photos", type=Path, help="A folder of real photos, 1080p or larger. Made-up ones by default."
)
parser.add_argument("--boxes", type=Path, help="A dataset with boxes, to judge INT8 on. Made up by default.")
parser.add_argument("--masks", type=Path, help="The same with masks.")
arguments = parser.parse_args()
if unknown := set(arguments.names) - {*USUAL, "soak"}:
    parser.error(f"there is no benchmark {', '.join(unknown)}")

datasets = {"boxes": arguments.boxes, "masks": arguments.masks}
with tempfile.TemporaryDirectory() as scratch, Bench(Path(scratch), arguments.photos, **datasets) as bench:
    for name in arguments.names or USUAL:
        print(f"\n## {name}", flush=True)
        importlib.import_module(f"benchmarks.{name}").run(bench)
