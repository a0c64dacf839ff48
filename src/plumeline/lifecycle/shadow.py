"""Moving the alias `shadow`, for the command line and the dashboard alike."""

import time

from plumeline.core.errors import BrokenVersion, InvalidRequest, Unavailable
from plumeline.lifecycle.promote import WAIT_SECONDS
from plumeline.lifecycle.recorded import Record
from plumeline.registry.tallies import read_tallies
from plumeline.registry.versions import Registry
from plumeline.schema.aliases import SHADOW, ModelState
from plumeline.schema.shadow import NodeTally


def _require_still_shadow(state: ModelState, version: int) -> None:
    if state.champion == version:
        raise InvalidRequest(f"Version {version} was the shadow, but someone has just made it the champion.")
    if state.shadow != version:
        done = f"replaced it with version {state.shadow}" if state.shadow else "stopped or deleted it"
        raise InvalidRequest(f"Version {version} was the shadow, but someone has just {done}.")


def _wait_until_running(registry: Registry, model: str, version: int, earlier: list[NodeTally]) -> None:
    deadline = time.monotonic() + WAIT_SECONDS
    while time.monotonic() < deadline:
        _require_still_shadow(registry.state(model), version)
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


def start_shadow(registry: Registry, model: str, ref: str, wait: bool = True) -> int | None:
    """Returns the other version that was the shadow, if there was one."""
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
    return None if state.shadow == version else state.shadow


def stop_shadow(registry: Registry, model: str) -> int | None:
    """Returns the version that was the shadow, whose figures stay with it."""
    if version := registry.state(model).shadow:
        registry.delete_alias(model, SHADOW)
    return version
