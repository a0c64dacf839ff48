"""Charts, in Okabe and Ito's colours. Series also differ by dash, so colour is never the only cue."""

from collections.abc import Iterable, Mapping

import altair as alt
import pandas as pd
import streamlit as st

from logic.trial import ClipResult

_COLOURS = ["#E69F00", "#0072B2", "#009E73", "#CC79A7", "#D55E00", "#56B4E9"]
_BLIND = "#C9CDD2"
_MOST_POINTS = 600
_LEGEND = alt.Legend(title=None, orient="top", symbolOpacity=1, symbolType="stroke", symbolStrokeWidth=3)

Series = Mapping[str, Iterable[tuple[float, float]]]


def _colour(names: list[str]) -> alt.Color:
    return alt.Color("name:N", scale=alt.Scale(domain=names, range=_COLOURS), legend=_LEGEND)


def _lines(series: Series, names: list[str], x: alt.X, y: alt.Y) -> alt.Chart:
    rows = pd.DataFrame(
        [(name, *point) for name, points in series.items() for point in points], columns=["name", "x", "y"]
    )
    dash = alt.StrokeDash("name:N", scale=alt.Scale(domain=names), legend=_LEGEND)
    return alt.Chart(rows).mark_line(point=len(rows) < 4 * len(series)).encode(x, y, _colour(names), dash)


def curves(series: Series, x_title: str, y_title: str, unit_square: bool = False) -> None:
    scale = alt.Scale(domain=[0, 1]) if unit_square else alt.Scale(zero=False)
    x = alt.X("x:Q", title=x_title, scale=scale, axis=alt.Axis() if unit_square else alt.Axis(tickMinStep=1))
    st.altair_chart(
        _lines(series, list(series), x, alt.Y("y:Q", title=y_title, scale=scale)).properties(height=340)
    )


def _peaks(points: list[tuple[float, float]]) -> list[tuple[float, float]]:
    """A long clip is thinned to the highest point of each stretch."""
    step = -(-len(points) // _MOST_POINTS)
    return [
        max(points[start : start + step], key=lambda point: point[1]) for start in range(0, len(points), step)
    ]


def timeline(outcomes: Mapping[str, ClipResult]) -> None:
    """Scores with the alarms shaded, and below them the smoke's area where there are masks."""
    names, end = list(outcomes), max(outcome.lines[-1].time for outcome in outcomes.values())
    x = alt.X("x:Q", title="Seconds", scale=alt.Scale(domain=[0, end or 1], nice=False))
    percent = alt.Axis(format="%", minExtent=44, tickCount=4)
    scores = {
        name: _peaks([(line.time, line.score) for line in outcome.lines])
        for name, outcome in outcomes.items()
    }
    layers = [
        _lines(
            scores, names, x, alt.Y("y:Q", title="Smoke score", scale=alt.Scale(domain=[0, 1]), axis=percent)
        )
    ]
    if spans := [
        (name, a.onset, a.end, a.confirmed)
        for name, outcome in outcomes.items()
        for a in outcome.summary.alarms
    ]:
        alarms = alt.Chart(pd.DataFrame(spans, columns=["name", "x", "end", "confirmed"]))
        layers.insert(0, alarms.mark_rect(opacity=0.1).encode(x, alt.X2("end"), _colour(names)))
        layers.append(alarms.mark_rule(strokeWidth=2).encode(alt.X("confirmed:Q"), _colour(names)))
    caption = "Shading marks an alarm, and an upright line the moment that it was confirmed."
    if blind := {(s.start, s.end) for outcome in outcomes.values() for s in outcome.summary.blind}:
        stretches = alt.Chart(pd.DataFrame(sorted(blind), columns=["x", "end"]))
        layers.insert(0, stretches.mark_rect(color=_BLIND, stroke=_BLIND).encode(x, alt.X2("end")))
        caption += " Grey marks where nothing could be seen."
    st.altair_chart(alt.layer(*layers).properties(height=250))
    st.caption(caption)
    with_masks = {
        name: outcome for name, outcome in outcomes.items() if outcome.lines[0].coverage is not None
    }
    if areas := {
        name: _peaks([(line.time, line.coverage or 0) for line in w.lines]) for name, w in with_masks.items()
    }:
        chart = _lines(
            areas,
            names,
            x,
            alt.Y("y:Q", title="Smoke area", axis=alt.Axis(format=".1~%", minExtent=44, tickCount=4)),
        )
        st.altair_chart(chart.properties(height=190))
