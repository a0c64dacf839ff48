"""A registry and a runtime in memory, for testing a node's own logic without processes."""

import asyncio
from contextlib import asynccontextmanager, contextmanager

from anyio.from_thread import start_blocking_portal

from plumeline.core.errors import BrokenVersion, RegistryUnavailable
from plumeline.core.settings import load_settings
from plumeline.models.dcnfyolo import DetectorArchitecture
from plumeline.schema.aliases import ModelState
from plumeline.schema.prediction import Reply
from plumeline.schema.spec import GRAPH, WEIGHTS, Spec
from plumeline.serving.node import Node
from plumeline.serving.runtime import Answer, Workers
from plumeline.serving.sizing import Sizing
from plumeline.serving.wire import Outcome

MODEL = "dcnfyolo"


class MemoryRegistry:
    """Its aliases and versions work, and its history does not."""

    address = "memory"

    def __init__(self):
        self.champion, self.down, self.corrupt = 1, False, set()
        self.others = {}

    def state(self, model):
        if self.down:
            raise RegistryUnavailable("MLflow is down.")
        return ModelState(model, 1, {"champion": self.champion} | self.others)

    def talking(self):
        raise RegistryUnavailable("The history is out of reach.")

    def download(self, model, number, folder):
        if number in self.corrupt:
            raise BrokenVersion("It is corrupt.")
        folder.mkdir()
        for name in (WEIGHTS, GRAPH):
            (folder / name).touch()
        return Spec(architecture=DetectorArchitecture(), image_size=96).seal(folder)


class MemoryRuntime:
    def __init__(self):
        self.up, self.counts, self.options, self.failure = False, {}, [], None
        self.standing = set()

    async def start(self):
        self.up, self.counts = True, {}

    async def close(self):
        self.up = False

    async def load(self, key, folder):
        self.counts[key.version] = 1
        self.failure = None

    async def unload(self, key):
        del self.counts[key.version]

    async def scale(self, key, folder, workers):
        self.counts[key.version] = workers

    def workers(self, key):
        return Workers(0 if self.failure else self.counts[key.version], self.failure)

    @contextmanager
    def paused(self, key):
        self.standing.add(key.version)
        yield
        self.standing.remove(key.version)

    async def end_frozen(self):
        pass

    async def predict(self, key, image, options):
        assert key.version in self.counts
        self.options.append(options)
        reply = Reply(
            model={"name": key.model, "version": key.version}, image={"width": 1, "height": 1},
            smoke=False, score=0, threshold=0.5, time=0, predictions=[],
        )  # fmt: skip
        return Answer(reply.to_json().encode(), Outcome())


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.005)


@asynccontextmanager
async def running_node(folder, **overrides):
    """With version 1 live."""
    settings = load_settings(model_store=folder, models=[MODEL], **overrides)
    registry, runtime = MemoryRegistry(), MemoryRuntime()
    node = Node(settings, registry, runtime, Sizing(workers=2, threads=1, gpus=0))
    async with node.running():
        await until(lambda: node.serves(MODEL).live)
        yield node, registry, runtime


@contextmanager
def node_in_a_thread(folder):
    """For a test client, which must call on the same event loop through the portal."""
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(running_node(folder)) as (node, _, runtime),
    ):
        yield portal, node, runtime
