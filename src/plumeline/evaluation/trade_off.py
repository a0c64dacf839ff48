"""The plot of what a lower threshold gains in fires and minutes, and costs in false alarms."""

from collections.abc import Mapping
from itertools import cycle
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from plumeline.evaluation.replays import Replay

_STYLES = [("#E69F00", "-"), ("#0072B2", "--"), ("#009E73", "-."), ("#CC79A7", ":")]
_TITLES = {
    "threshold": "Threshold",
    "found": "Fires found",
    "wait_minutes": "Mean minutes to the alarm, or to the recording's end",
    "false_alarms_per_day": "False alarms a camera-day",
}
_PANELS = [
    ("false_alarms_per_day", "wait_minutes"),
    ("threshold", "found"),
    ("threshold", "false_alarms_per_day"),
]


def _points(replay: Replay, x: str, y: str) -> list[tuple[float, float, float]]:
    """Each with its threshold."""
    points = [(getattr(point, x), getattr(point, y), point.threshold) for point in replay.trade_off]
    return [point for point in points if None not in point and (y != "found" or replay.overall.fires)]


def _mark_thresholds(axes: Axes, replay: Replay, panel: tuple[str, str], colour: str) -> None:
    """Names the lowest and the highest, and rings the version as it is served."""
    points = _points(replay, *panel)
    for x, y, threshold in points[:1] + points[-1:]:
        axes.annotate(f"{threshold:g}", (x, y), (6, 4), textcoords="offset points", color=colour, size=9)
    x, y = (getattr(replay.overall, figure) for figure in panel)
    if x is not None and y is not None:
        axes.plot(x, y, "o", color=colour, markersize=12, fillstyle="none")
    axes.set_title("Numbers are thresholds, and a ring is as served", size=10)


def _draw(axes: Axes, replays: Mapping[str, Replay], x: str, y: str) -> None:
    for (name, replay), (colour, dashes) in zip(replays.items(), cycle(_STYLES)):
        points = _points(replay, x, y)
        axes.plot([p[0] for p in points], [p[1] for p in points], dashes, marker=".", c=colour, label=name)
        if x != "threshold":
            _mark_thresholds(axes, replay, (x, y), colour)
    axes.set(xlabel=_TITLES[x], ylabel=_TITLES[y])
    axes.update_datalim([(0, 0)])
    axes.margins(0.08)
    axes.grid(alpha=0.3)
    if y == "found":
        axes.yaxis.set_major_locator(MaxNLocator(integer=True))


def plot_trade_off(replays: Mapping[str, Replay], file: Path) -> None:
    """`replays` are by name, and on one footage. A panel that it cannot fill is left out."""
    panels = [p for p in _PANELS if any(_points(replay, *p) for replay in replays.values())] or _PANELS[-1:]
    figure = Figure((4.6 * len(panels), 4.4), layout="constrained")
    all_axes = figure.subplots(1, len(panels), squeeze=False)[0]
    for axes, panel in zip(all_axes, panels, strict=True):
        _draw(axes, replays, *panel)
    all_axes[-1].legend()
    figure.savefig(file)
