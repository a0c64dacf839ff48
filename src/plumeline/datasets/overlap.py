"""Whether a picture was trained on, or only shows the same view as one that was.

The frames of a fixed camera look as alike as a picture and its recompressed copy. What tells them apart is
that frames share their encoding and differ in their pixels, and that a copy has smoke if its original has.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import TypeAdapter

from plumeline.datasets import similarity
from plumeline.datasets.sample import Sample
from plumeline.schema.spec import TRAINING_IMAGES


class Trace(NamedTuple):
    """What a version keeps of a training picture. Format 1 kept the perceptual hash alone."""

    phash: int
    digest: str = ""
    pixel_digest: str = ""
    encoding: str = ""
    has_smoke: bool = False


@dataclass(frozen=True)
class Overlap:
    """Indices of traces. Both are set where a trace of format 1 cannot tell which it is."""

    picture: int | None = None
    view: int | None = None


_STORED = TypeAdapter(list[Trace | int])


def trace_of(sample: Sample) -> Trace:
    return Trace(sample.phash, sample.digest, sample.pixel_digest, sample.encoding, sample.has_smoke)


def read_traces(version: Path) -> list[Trace]:
    stored = _STORED.validate_json((version / TRAINING_IMAGES).read_bytes())
    return [Trace(entry) if isinstance(entry, int) else entry for entry in stored]


def write_traces(version: Path, traces: Sequence[Trace]) -> None:
    (version / TRAINING_IMAGES).write_bytes(_STORED.dump_json([t if t.digest else t.phash for t in traces]))


def merged(inherited: Iterable[Trace], samples: Iterable[Sample]) -> list[Trace]:
    """A whole trace replaces a bare hash of the same value."""
    traces = {*inherited, *map(trace_of, samples)}
    whole = {trace.phash for trace in traces if trace.digest}
    return sorted(trace for trace in traces if trace.digest or trace.phash not in whole)


def _neighbours(phashes: Iterable[int]) -> dict[int, set[int]]:
    """For each hash, those that a copy of its picture could have."""
    distinct = sorted(set(phashes))
    near = {phash: {phash} for phash in distinct}
    for a, b in similarity.close_pairs(np.array(distinct, np.uint64), similarity.SAME):
        near[distinct[a]].add(distinct[b])
        near[distinct[b]].add(distinct[a])
    return near


def find_overlaps(samples: Sequence[Sample], traces: Sequence[Trace]) -> list[Overlap]:
    exact = {digest: n for n, trace in enumerate(traces) for digest in (trace.digest, trace.pixel_digest)}
    exact.pop("", None)
    kinds: dict[int, dict[tuple[str, bool], int]] = defaultdict(dict)
    for n, trace in enumerate(traces):
        kinds[trace.phash][trace.encoding, trace.has_smoke] = n
    near = _neighbours([*kinds, *(sample.phash for sample in samples)])
    views = similarity.twins([s.phash for s in samples], [t.phash for t in traces], similarity.NEAR)
    only_hashes = not exact

    def overlap_of(sample: Sample, view: int | None) -> Overlap:
        if (same := exact.get(sample.digest, exact.get(sample.pixel_digest))) is not None:
            return Overlap(picture=same)
        alike = [item for phash in sorted(near[sample.phash]) for item in kinds.get(phash, {}).items()]
        if alike and only_hashes:
            return Overlap(picture=alike[0][1], view=view)
        for (encoding, has_smoke), n in alike:
            if encoding not in ("", sample.encoding) and has_smoke == sample.has_smoke:
                return Overlap(picture=n)
        return Overlap(view=view)

    return [overlap_of(sample, view) for sample, view in zip(samples, views, strict=True)]
