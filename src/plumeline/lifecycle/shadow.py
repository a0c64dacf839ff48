"""Moving the alias `shadow`, for the command line and the dashboard alike."""

import time

from plumeline.core.errors import BrokenVersion, InvalidRequest, Unavailable
from plumeline.lifecycle.promote import WAIT_SECONDS
from plumeline.lifecycle.recorded import Record
from plumeline.registry.tallies import read_tallies
from plumeline.registry.versions import Registry
from plumeline.schema.aliases import SHADOW
from plumeline.schema.shadow import NodeTally


def _wait_until_running(registry: Registry, model: str, version: int, earlier: list[NodeTally]) -> None:
    deadline = time.monotonic() + WAIT_SECONDS
    while time.monotonic() < deadline:
        news = [tally for tally in read_tallies(registry, model, version) if tally not in earlier]
        if any(tally.running for tally in news):
            return
        if failure := next((tally.failure for tally in news if tally.failure), None):
            raise BrokenVersion(
                f"{failure} Callers are not affected. plumeline shadow {model} --stop ends it."
            )
        time.sleep(0.25)
    raise Unavailable(
        f"Version {version} is the shadow, but no node took it within {WAIT_SECONDS} s. "
        "Check that one is running, or use --no-wait."
    )


def start_shadow(registry: Registry, model: str, ref: str, wait: bool = True) -> int:
    """In place of any other shadow. Returns its version."""
    state = registry.state(model)
    record = Record(registry, state, version := state.number_of(ref))
    if version == state.champion:
        raise InvalidRequest(f"Version {version} is the champion, so it cannot be its shadow. Name another.")
    record.verified()
    earlier = read_tallies(registry, model, version)
    registry.keep_loaded(state)
    registry.set_alias(model, SHADOW, version)
    if wait:
        _wait_until_running(registry, model, version, earlier)
    return version


def stop_shadow(registry: Registry, model: str) -> int | None:
    """Returns the version that was the shadow, whose figures stay with it."""
    if version := registry.state(model).shadow:
        registry.delete_alias(model, SHADOW)
    return version
