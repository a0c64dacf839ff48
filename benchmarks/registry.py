"""`models`, `promote` and `rollback` with three versions, and with 300 versions and 1,500 events."""

from statistics import median

from support.registering import copy_version

from benchmarks.bench import Bench
from benchmarks.timing import command_cost
from plumeline.registry.history import History
from plumeline.registry.moves import next_sequence
from plumeline.registry.versions import Registry
from plumeline.schema.history import Event

MODEL = "dcnfyolo"


def _times(bench: Bench) -> dict[str, float]:
    """Each move is followed until it is live, which is not timed, so that the rollback has a target."""
    stack, times = bench.stack, {}
    commands = {
        "models": ["models"],
        "models --json": ["models", "--json"],
        "promote": ["promote", MODEL, 3, "--no-wait"],
        "rollback": ["rollback", MODEL, "--no-wait"],
    }
    for _ in range(3):
        for title, arguments in commands.items():
            times.setdefault(title, []).append(
                command_cost([*stack.command, *arguments], stack.environment)[0]
            )
            if "--no-wait" in arguments:
                stack.run("promote", MODEL, "champion")
    return {title: median(seconds) for title, seconds in times.items()}


def register_again(registry: Registry, model: str, number: int) -> int:
    """A new version with the files of that one."""
    entry = registry.client.get_model_version(model, str(number))
    model_id = entry.source.removeprefix("models:/") if entry.source.startswith("models:/") else None
    copy = registry.client.create_model_version(
        model, entry.source, entry.run_id, entry.tags, model_id=model_id
    )
    return int(copy.version)


def _grow(bench: Bench) -> None:
    registry = bench.stack.registry
    state = registry.state(MODEL)
    for _ in range(297):
        register_again(registry, MODEL, 3)
    history = History(registry, state)
    moves = history.observe()
    report = next(move.gate for move in moves if move.gate)
    first = next_sequence(moves)
    for sequence, version in enumerate([2, 1] * 375, first):
        history.append(Event(kind="promote", sequence=sequence, to=version, by="a benchmark", gate=report))
        history.append(Event(kind="served", sequence=sequence, to=version, by="a benchmark"))


def run(bench: Bench) -> None:
    copy_version(bench.stack.registry, MODEL, bench.folder / "third")
    small = _times(bench)
    _grow(bench)
    for title, seconds in _times(bench).items():
        print(f"{title}: {small[title]:.1f} s, and {seconds:.1f} s when large: {seconds / small[title]:.2f}x")
