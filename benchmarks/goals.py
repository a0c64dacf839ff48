"""The speed goals as one table."""

from benchmarks import detector, int8, loading, replay, stream, two_versions, video
from benchmarks.bench import Bench


def run(bench: Bench) -> None:
    """Memory comes first, before the shared stack runs and takes a share of the libraries' pages."""
    print("| What | Goal | Measured |\n|---|---|---|")
    for part in (loading, detector, int8, video, two_versions, replay, stream):
        for row in part.rows(bench):
            print(f"| {' | '.join(row)} |", flush=True)
