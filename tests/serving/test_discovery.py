"""How a node treats imported models, with a registry and a runtime in memory."""

import asyncio
from contextlib import asynccontextmanager

import pytest
from support.stand_ins import MemoryRegistry, MemoryRuntime, until

from plumeline.core.errors import NotFound, RegistryUnavailable
from plumeline.core.settings import load_settings
from plumeline.schema.aliases import ModelState
from plumeline.serving.node import Node
from plumeline.serving.sizing import Sizing


class Importing(MemoryRegistry):
    def __init__(self):
        super().__init__()
        self.imports = {}

    def add(self, name, champion, on_demand=True):
        self.imports[name] = ModelState(name, 1, {"champion": champion}, on_demand=on_demand)

    def state(self, model):
        built_in = super().state(model)
        return self.imports.get(model, built_in)

    def imported(self):
        return [self.state(name) for name in self.imports]


@asynccontextmanager
async def node_on(folder, registry):
    node = Node(
        load_settings(model_store=folder), registry, MemoryRuntime(), Sizing(workers=2, threads=1, gpus=0)
    )
    async with node.running():
        await until(lambda: node.serves("dcnfyolo").live and node.serves("bepanet").live)
        yield node


async def version_leased(node, model):
    await node.find(model)
    with await node.lease(model, None) as lease:
        return lease.slot.key.version


def test_an_import_is_found_at_once_and_its_champion_is_followed_without_a_place_of_its_own(tmp_path):
    async def scenario():
        async with node_on(tmp_path, registry := Importing()) as node:
            with pytest.raises(NotFound, match="no model 'yolo'"):
                await node.find("yolo")
            registry.add("yolo", 5)
            assert await version_leased(node, "yolo") == 5
            registry.add("yolo", 6)
            await until(lambda: node.serves("yolo").state.champion == 6)
            assert await version_leased(node, "yolo") == 6
            assert not node.serves("yolo").live

    asyncio.run(scenario())


def test_an_import_that_was_polled_half_made_is_ready_as_soon_as_it_is_whole(tmp_path):
    async def scenario():
        async with node_on(tmp_path, registry := Importing()) as node:
            registry.imports["yolo"] = ModelState("yolo", 1, {}, on_demand=True)
            await until(lambda: "yolo" in node.models)
            registry.add("yolo", 1)
            assert (await node.find("yolo")).state.champion == 1

    asyncio.run(scenario())


def test_a_promoted_import_that_is_broken_leaves_the_node_ready(tmp_path):
    async def scenario():
        async with node_on(tmp_path, registry := Importing()) as node:
            registry.corrupt = {5}
            registry.add("yolo", 5, on_demand=False)
            await until(lambda: "yolo" in node.models and node.serves("yolo").failure)
            status = await node.status()
            assert status.ready and [model.ready for model in status.models] == [True, True, False]

    asyncio.run(scenario())


def test_a_promoted_import_outlives_a_restart_while_the_registry_is_down(tmp_path):
    async def scenario():
        (registry := Importing()).add("yolo", 5, on_demand=False)
        async with node_on(tmp_path, registry) as node:
            await until(lambda: "yolo" in node.models and node.serves("yolo").live)
        registry.down = True
        async with node_on(tmp_path, registry) as node:
            await until(lambda: "yolo" in node.models and node.serves("yolo").live)
            assert await version_leased(node, "yolo") == 5
            with pytest.raises(RegistryUnavailable):  # whether there is such a model is unknown
                await node.find("other")

    asyncio.run(scenario())
