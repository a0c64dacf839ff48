"""Prometheus metrics. Labels hold only names and numbers that the node itself has checked."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, Metric
from prometheus_client.registry import Collector

from plumeline.api.errors import as_ours
from plumeline.serving.node import Node

_BUCKETS = (0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 15, 60, 300)
_SHADOW_OUTCOMES = {"both", "neither", "champion_only", "shadow_only", "dropped", "shadow_errors"}


@dataclass
class Labels:
    model: str
    version: str = "none"
    status: int = 200
    """A stream that ends in an error line sets that error's."""


class _Shadows(Collector):
    def __init__(self, node: Node) -> None:
        self._node = node

    def collect(self) -> Iterator[Metric]:
        counter = CounterMetricFamily(
            "plumeline_shadow_images",
            "The champion's images and frames, by what its shadow made of them",
            labels=["model", "version", "champion", "outcome"],
        )
        for model in self._node.models:
            for one in self._node.shadow_of(model).tallies.all.values():
                for outcome, count in one.tally.model_dump(include=_SHADOW_OUTCOMES).items():
                    counter.add_metric([model, str(one.shadow), str(one.champion), outcome], count)
        yield counter


class Metrics:
    def __init__(self, node: Node) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        registry.register(_Shadows(node))
        by = ["model", "version", "route"]
        self._requests = Counter(
            "plumeline_requests", "Requests answered", [*by, "status"], registry=registry
        )
        self._seconds = Histogram(
            "plumeline_request_seconds", "Time to a good reply", by, buckets=_BUCKETS, registry=registry
        )
        self._images = Counter("plumeline_images", "Images and frames looked at", by[:2], registry=registry)
        self._smoke = Counter(
            "plumeline_smoke_images", "Those in which smoke was found", by[:2], registry=registry
        )
        self._blind = Counter(
            "plumeline_blind_images",
            "Images and frames in which nothing could be seen",
            by[:2],
            registry=registry,
        )

    @contextmanager
    def request(self, route: str, model: str) -> Iterator[Labels]:
        labels, started = Labels(model), time.perf_counter()
        try:
            yield labels
        except Exception as error:
            self._requests.labels(model, labels.version, route, as_ours(error).status).inc()
            raise
        self._requests.labels(model, labels.version, route, labels.status).inc()
        if labels.status == 200:
            self._seconds.labels(model, labels.version, route).observe(time.perf_counter() - started)

    def looked(self, labels: Labels, smoke: bool, cannot_see: bool) -> None:
        """A blind image is counted apart, so that a dead camera does not lower the smoke rate."""
        self._blind.labels(labels.model, labels.version).inc(cannot_see)
        self._images.labels(labels.model, labels.version).inc(not cannot_see)
        self._smoke.labels(labels.model, labels.version).inc(smoke)

    def text(self) -> bytes:
        return generate_latest(self._registry)
