import argparse
import importlib
import tempfile
from pathlib import Path

import plumeline  # noqa: F401 (turns the dependencies' telemetry off)
from benchmarks.bench import Bench

USUAL = [
    "pipeline",
    "startup",
    "detector",
    "segmenter",
    "overhead",
    "protocols",
    "imported",
    "video",
    "replay",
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
arguments = parser.parse_args()
if unknown := set(arguments.names) - {*USUAL, "soak"}:
    parser.error(f"there is no benchmark {', '.join(unknown)}")

with tempfile.TemporaryDirectory() as scratch, Bench(Path(scratch), arguments.photos) as bench:
    for name in arguments.names or USUAL:
        print(f"\n## {name}", flush=True)
        importlib.import_module(f"benchmarks.{name}").run(bench)
