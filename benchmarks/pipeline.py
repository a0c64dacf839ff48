"""One table of the pipeline's goals: memory, loading a version, video and a camera's stream."""

from benchmarks import loading, stream, two_versions, video
from benchmarks.bench import Bench


def run(bench: Bench) -> None:
    print("| What | Goal | Measured |\n|---|---|---|")
    for part in (loading, video, two_versions, stream):
        for row in part.rows(bench):
            print(f"| {' | '.join(row)} |", flush=True)
