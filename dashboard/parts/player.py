"""A clip's player with its charts and stills. player.js moves it when one of them is clicked."""

from base64 import b64encode
from collections.abc import Mapping
from html import escape

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from plumeline.core.geometry import Pixels
from plumeline.media import images, overlay

from logic.findings import first_alarm
from logic.trial import ClipResult, Playback
from logic.upload import Upload
from logic.wording import clock

COLOURS = {"orange": overlay.ORANGE, "blue": overlay.BLUE}
"""Of the first two versions, in the player and in its stills."""


def clip_area(upload: Upload) -> DeltaGenerator:
    """A container for one player and all that moves it."""
    return st.container(key=f"clip-{upload.id}")


def player(playback: Playback, results: Mapping[str, ClipResult]) -> None:
    """It opens paused, at the first alarm.

    Streamlit tries `autoplay` only once and browsers only in view, so that would start it only sometimes.
    """
    from parts import charts  # Altair and pandas would slow the first page

    every = list(results.values())
    end, opens = charts.end_of(every), first_alarm(every) or 0
    drawn = ", ".join(f"{name} in {colour}" for name, colour in zip(results, COLOURS, strict=False))
    left, right = st.columns(2)
    with left:
        st.video(playback.video, start_time=int(opens * playback.pace), muted=True)
        st.html(
            f'<small data-pace="{playback.pace}" data-end="{end}" data-opens="{opens}">{escape(drawn)}. '
            "Click the headline, a chart or a picture to go to that moment.</small>"
        )
    with right:
        charts.timeline(results)


def still(pixels: Pixels, time: float) -> None:
    source = f"data:image/jpeg;base64,{b64encode(images.encode(pixels, '.jpg')).decode()}"
    st.html(f'<button class="still" data-seek="{time}"><img src="{source}" alt="">{clock(time)}</button>')
