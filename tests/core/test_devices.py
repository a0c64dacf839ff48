import json

import pytest

from plumeline.core import devices as module
from plumeline.core.devices import devices
from plumeline.core.errors import Unavailable


@pytest.fixture(autouse=True)
def with_a_driver(monkeypatch):
    monkeypatch.setattr(module, "_has_driver", lambda: True)
    devices.cache_clear()
    yield
    devices.cache_clear()


def test_a_driver_that_cannot_run_a_kernel_means_the_cpu_and_the_reason_is_given(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert not devices().gpus and str(devices()).startswith("the CPU. CUDA does not work: ")


@pytest.mark.parametrize(
    ("visible", "names"),
    [(None, ["0", "2"]), ("3,1,0", ["3", "0"]), ("GPU-a, GPU-b, MIG-c", ["GPU-a", "MIG-c"])],
)
def test_only_the_cards_that_work_are_used(monkeypatch, visible, names):
    good, old = {"name": "L4", "problem": None}, {"name": "V100", "problem": "no kernel image."}
    monkeypatch.setattr(module.subprocess, "check_output", lambda *_, **__: json.dumps([good, old, good]))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if visible:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert devices().visible_names == names
    assert str(devices()) == "CUDA. L4 works. V100 does not work: no kernel image."


def test_a_device_that_was_asked_for_is_used_or_refused(monkeypatch):
    monkeypatch.setattr(module, "_has_driver", lambda: False)
    monkeypatch.setenv("PLUMELINE_DEVICE", "cuda")
    with pytest.raises(Unavailable, match="no NVIDIA driver"):
        devices()
    monkeypatch.setenv("PLUMELINE_DEVICE", "cpu")
    assert str(devices()) == "the CPU. PLUMELINE_DEVICE asks for it."
