"""Charts, in Okabe and Ito's colours. Series also differ by dash, so colour is never the only cue."""

from collections.abc import Iterable, Mapping, Sequence

import altair as alt
import pandas as pd
import streamlit as st

from logic.trial import ClipResult

_COLOURS = ["#E69F00", "#0072B2", "#009E73", "#CC79A7", "#D55E00", "#56B4E9"]
BLIND = "#C9CDD2"
INK = "#4A535D"
_MOST_POINTS = 600
_LONG_NAME = 12

Series = Mapping[str, Iterable[tuple[float, float]]]


def _legend(names: list[str]) -> alt.Legend:
    """Narrow enough for a phone."""
    columns = 1 if max(map(len, names)) > _LONG_NAME else 2
    return alt.Legend(
        title=None,
        orient="top",
        columns=columns,
        values=names,
        symbolOpacity=1,
        symbolType="stroke",
        symbolStrokeWidth=3,
    )


def colour_of(names: list[str], drawn: list[str] | None = None) -> alt.Color:
    """Each of `names` keeps its colour in a chart in which only some are `drawn`."""
    return alt.Color("name:N", scale=alt.Scale(domain=names, range=_COLOURS), legend=_legend(drawn or names))


def lines_of(series: Series, names: list[str], x: alt.X, y: alt.Y) -> alt.Chart:
    rows = rows_of(series)
    colour = colour_of(names, list(series))
    dash = alt.StrokeDash("name:N", scale=alt.Scale(domain=names), legend=_legend(list(series)))
    return alt.Chart(rows).mark_line(point=len(rows) < 4 * len(series)).encode(x, y, colour, dash)


def rows_of(series: Series) -> pd.DataFrame:
    rows = [(name, *point) for name, points in series.items() for point in points]
    return pd.DataFrame(rows, columns=["name", "x", "y"])


def curves(series: Series, y_title: str) -> None:
    """Over the epochs of training."""
    x = alt.X("x:Q", title="Epoch", scale=alt.Scale(zero=False), axis=alt.Axis(tickMinStep=1))
    y = alt.Y("y:Q", title=y_title, scale=alt.Scale(zero=False))
    st.altair_chart(lines_of(series, list(series), x, y).properties(height=300))


def precision_and_recall(series: Series, at_threshold: Series) -> None:
    names, scale = list(series), alt.Scale(domain=[0, 1])
    x, y = alt.X("x:Q", title="Recall", scale=scale), alt.Y("y:Q", title="Precision", scale=scale)
    dots = alt.Chart(rows_of(at_threshold)).mark_circle(size=140, opacity=1).encode(x, y, colour_of(names))
    st.altair_chart((lines_of(series, names, x, y) + dots).properties(height=340))
    st.caption("A dot marks where each version's threshold puts it.")


def _peaks(points: list[tuple[float, float]]) -> list[tuple[float, float]]:
    """A long clip is thinned to the highest point of each stretch."""
    step = -(-len(points) // _MOST_POINTS)
    return [
        max(points[start : start + step], key=lambda point: point[1]) for start in range(0, len(points), step)
    ]


def end_of(results: Sequence[ClipResult]) -> float:
    """The time at a timeline's right edge."""
    return max(result.lines[-1].time for result in results) or 1


def threshold_rules(thresholds: Mapping[str, float]) -> tuple[alt.Chart, str]:
    """Level lines, and the words that explain them."""
    rules = alt.Chart(rows_of({name: [(0, value)] for name, value in thresholds.items()}))
    if len(shared := {f"{value:.0%}" for value in thresholds.values()}) == 1:
        chart = rules.mark_rule(color=INK, strokeDash=[2, 3]).encode(alt.Y("y:Q"))
        return chart, f"The level line is the threshold, {shared.pop()}."
    chart = rules.mark_rule(strokeDash=[2, 3], strokeWidth=2).encode(
        alt.Y("y:Q"), colour_of(list(thresholds))
    )
    each = ", ".join(f"{value:.0%} for {name}" for name, value in thresholds.items())
    return chart, f"The level lines are the thresholds: {each}."


def timeline(results: Mapping[str, ClipResult]) -> None:
    """Scores with the alarms shaded, and below them the smoke's area where there are masks."""
    names, end = list(results), end_of(list(results.values()))
    x = alt.X("x:Q", title="Seconds", scale=alt.Scale(domain=[0, end], nice=False))
    percent = alt.Axis(format="%", minExtent=44, tickCount=4)
    scores = {
        name: _peaks([(line.time, line.score) for line in result.lines]) for name, result in results.items()
    }
    layers = [
        lines_of(
            scores, names, x, alt.Y("y:Q", title="Smoke score", scale=alt.Scale(domain=[0, 1]), axis=percent)
        )
    ]
    if spans := [
        (name, a.onset, a.end, a.confirmed) for name, result in results.items() for a in result.summary.alarms
    ]:
        alarms = alt.Chart(pd.DataFrame(spans, columns=["name", "x", "end", "confirmed"]))
        layers.insert(0, alarms.mark_rect(opacity=0.1).encode(x, alt.X2("end"), colour_of(names)))
        layers.append(alarms.mark_rule(strokeWidth=2).encode(alt.X("confirmed:Q"), colour_of(names)))
    rules, caption = threshold_rules({name: result.summary.threshold for name, result in results.items()})
    if spans:
        caption += " Shading marks an alarm, and an upright line the moment that it was confirmed."
    if blind := {(s.start, s.end) for result in results.values() for s in result.summary.blind}:
        stretches = alt.Chart(pd.DataFrame(sorted(blind), columns=["x", "end"]))
        layers.insert(0, stretches.mark_rect(color=BLIND, stroke=BLIND).encode(x, alt.X2("end")))
        caption += " Grey marks where nothing could be seen."
    st.altair_chart(alt.layer(*layers, rules).properties(height=310))
    st.caption(caption)
    with_masks = {name: result for name, result in results.items() if result.lines[0].coverage is not None}
    if areas := {
        name: _peaks([(line.time, line.coverage or 0) for line in w.lines]) for name, w in with_masks.items()
    }:
        chart = lines_of(
            areas,
            names,
            x,
            alt.Y("y:Q", title="Smoke area", axis=alt.Axis(format=".1~%", minExtent=44, tickCount=4)),
        )
        st.altair_chart(chart.properties(height=210))
