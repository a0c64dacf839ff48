"""Charts of several versions' replays of one footage."""

from collections.abc import Mapping, Sequence

import altair as alt
import pandas as pd
import streamlit as st

from plumeline.evaluation.replays import RecordingResult, Replay

from parts.charts import BLIND, INK, colour_of, lines_of, threshold_rules

Results = Mapping[str, RecordingResult]
"""Of one recording, by the versions' names."""

_CLEAR = "#EEF1F4"
_SMOKE = "#F6DCCB"
_LANE = 13
_LONG_SECONDS = 300
_EVEN_MINUTES = 180
_TICKS = (5, 15, 60, 360, 1440, 10080)


def _unit(recordings: Sequence[Results]) -> tuple[str, int]:
    longest = max(result.seconds for results in recordings for result in results.values())
    return ("Minutes", 60) if longest > _LONG_SECONDS else ("Seconds", 1)


def _end(result: RecordingResult) -> float:
    """Later than its length, if it has gaps."""
    times = [*(time for time, _ in result.scores), *(stretch.end for stretch in result.unseen)]
    return max([result.seconds, *times])


def _stretches(result: RecordingResult) -> list[tuple[float, float, str]]:
    """Each with its colour, in the order in which they are painted."""
    step, end = result.seconds / max(1, result.frames), _end(result)
    smoke = [] if result.onset is None else [(min(result.onset, end), end, _SMOKE)]
    return [(0, end, _CLEAR), *smoke, *((s.start, min(s.end + step, end), BLIND) for s in result.unseen)]


def _alarms(result: RecordingResult) -> list[tuple[float, float, str]]:
    """Alarms are in the order in which they opened, so the false ones come first."""
    return [
        (alarm.confirmed, alarm.end, "False alarm" if number < result.false_alarms else "Alarm")
        for number, alarm in enumerate(result.alarms)
    ]


def _marks(alarms: pd.DataFrame, names: list[str]) -> alt.Chart:
    shapes = alt.Scale(domain=["Alarm", "False alarm"], range=["circle", "triangle-up"])
    shape = alt.Shape("kind:N", scale=shapes, legend=None)
    chart = alt.Chart(alarms).mark_point(size=110, filled=True, opacity=1, stroke=INK, strokeWidth=0.7)
    return chart.encode(colour_of(names), shape, tooltip=[alt.Tooltip("name:N", title="Version")])


def _time_axis(title: str, times: Sequence[float]) -> alt.X:
    """Beside a day without smoke, an even scale would leave no room for the minutes that a delay takes."""
    words = f"{title} from the first smoke"
    first, last = min(times), max(times)
    if title != "Minutes" or last - first <= _EVEN_MINUTES:
        return alt.X("x:Q", title=words)
    ticks = [tick for tick in sorted([0, *_TICKS, *(-tick for tick in _TICKS)]) if first <= tick <= last]
    scale = alt.Scale(type="symlog", constant=_TICKS[0], domain=[first, last], nice=False)
    return alt.X("x:Q", title=f"{words}, on a logarithmic scale", scale=scale, axis=alt.Axis(values=ticks))


def all_recordings(recordings: Sequence[Results]) -> None:
    """A row for each, with a lane for each version. Fires are lined up at their first smoke."""
    names, (title, unit) = list(recordings[0]), _unit(recordings)
    stretches, alarms = [], []
    for results in recordings:
        for name, result in results.items():
            zero = _end(result) if result.onset is None else result.onset
            stretches += [
                (result.path, name, (start - zero) / unit, (end - zero) / unit, fill)
                for start, end, fill in _stretches(result)
            ]
            alarms += [
                (result.path, name, (start - zero) / unit, (end - zero) / unit, kind)
                for start, end, kind in _alarms(result)
            ]
    paths = [results[names[0]].path for results in recordings]
    x = _time_axis(title, [time for _, _, start, end, _ in stretches for time in (start, end)])
    y = alt.Y(
        "path:N", title=None, scale=alt.Scale(domain=paths, paddingInner=0.25), axis=alt.Axis(labelLimit=150)
    )
    lane = alt.YOffset("name:N", scale=alt.Scale(domain=names, paddingInner=0))
    ground = pd.DataFrame(stretches, columns=["path", "name", "x", "end", "fill"])
    marked = pd.DataFrame(alarms, columns=["path", "name", "x", "end", "kind"])
    chart = alt.layer(
        alt.Chart(ground).mark_rect().encode(x, alt.X2("end"), y, lane, alt.Fill("fill:N", scale=None)),
        alt.Chart(marked).mark_rule(strokeWidth=3).encode(x, alt.X2("end"), y, lane, colour_of(names)),
        _marks(marked, names).encode(x, y, lane),
    )
    st.altair_chart(chart.properties(height=120 + len(paths) * (_LANE * len(names) + 10)))
    st.caption(
        "A dot is an alarm and a triangle a false one, each with a line for as long as it was sighted. "
        "Peach marks smoke, and dark grey where nothing was seen. A recording without smoke ends at 0."
    )


def one_recording(results: Results) -> None:
    """Every version's scores, with its alarms above them."""
    names, (title, unit), first = list(results), _unit([results]), next(iter(results.values()))
    x = alt.X("x:Q", title=title, scale=alt.Scale(domain=[0, _end(first) / unit or 1], nice=False))
    y = alt.Y(
        "y:Q", title="Smoke score", scale=alt.Scale(domain=[0, 1]), axis=alt.Axis(format="%", tickCount=4)
    )
    ground = pd.DataFrame(
        [(start / unit, end / unit, fill) for start, end, fill in _stretches(first)[1:]],
        columns=["x", "end", "fill"],
    )
    alarms = pd.DataFrame(
        [
            (name, start / unit, 1 - 0.07 * place, kind)
            for place, name in enumerate(names)
            for start, _, kind in _alarms(results[name])
        ],
        columns=["name", "x", "y", "kind"],
    )
    scores = {name: [(time / unit, score) for time, score in one.scores] for name, one in results.items()}
    rules, caption = threshold_rules({name: result.threshold for name, result in results.items()})
    chart = alt.layer(
        alt.Chart(ground).mark_rect().encode(x, alt.X2("end"), alt.Fill("fill:N", scale=None)),
        lines_of(scores, names, x, y),
        rules,
        alt.Chart(alarms).mark_rule(strokeWidth=2).encode(x, colour_of(names)),
        _marks(alarms, names).encode(x, y),
    )
    st.altair_chart(chart.properties(height=310))
    st.caption(f"{caption} An upright line marks the moment that an alarm opened.")


def trade_off(replays: Mapping[str, Replay]) -> None:
    """Each figure that the footage gives, against the threshold."""
    titles = {
        "found": "Fires found",
        "wait_minutes": "Mean minutes to the alarm",
        "false_alarms_per_day": "False alarms a camera-day",
    }
    x = alt.X("x:Q", title="Threshold", scale=alt.Scale(domain=[0, 1]), axis=alt.Axis(format="%"))
    charts = []
    for figure, title in titles.items():
        series = {
            name: [(point.threshold, getattr(point, figure)) for point in replay.trade_off]
            for name, replay in replays.items()
            if replay.overall.fires or figure != "found"
        }
        if any(value is not None for points in series.values() for _, value in points):
            axis = alt.Axis(tickMinStep=1, format="d") if figure == "found" else alt.Axis()
            chart = lines_of(series, list(replays), x, alt.Y("y:Q", title=title, axis=axis))
            charts.append(chart.mark_line(point=True).properties(height=280))
    for column, chart in zip(st.columns(len(titles)), charts, strict=False):
        column.altair_chart(chart)
    if any(replay.overall.fires for replay in replays.values()):
        st.caption("In the mean, a fire that is missed counts until its recording ends.")
