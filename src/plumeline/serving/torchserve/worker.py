"""Runs TorchServe's own worker, with PyTorch left unloaded until something uses it.

TorchServe imports PyTorch only to recognise a reply that is a tensor, and ours are text. On a CPU that
import would take two thirds of a worker's memory and of its start.
"""

import os
import runpy
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import LazyLoader

from plumeline.serving.wire import GPUS_VARIABLE


class _LazyTorch:
    """A finder, because an `import` statement would load a lazy module that it met in `sys.modules`."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name != "torch" or not (spec := PathFinder.find_spec(name, path)) or not spec.loader:
            return None
        spec.loader = LazyLoader(spec.loader)
        return spec


if __name__ == "__main__":
    if not os.environ.get(GPUS_VARIABLE):
        sys.meta_path.insert(0, _LazyTorch())
    del sys.argv[0]
    runpy.run_path(sys.argv[0], run_name="__main__")
