"""Sentences for visitors. They go in as escaped HTML, because Streamlit's own alerts read Markdown."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from html import escape

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from plumeline.core.errors import PlumelineError

from logic.findings import Finding
from logic.trial import Step
from logic.wording import may_pass, plain, score_and_threshold

_SLOW_SECONDS = 10
log = logging.getLogger(__name__)


def _boxed(tone: str, heading: str, body: str) -> str:
    """Of HTML. `tone` is a class in style.css."""
    return f'<div class="notice {tone}" role="status">{heading and f"<strong>{heading}</strong>"}{body}</div>'


def notice(tone: str, text: str, headline: str = "") -> None:
    st.html(_boxed(tone, escape(headline), escape(text)))


def show_finding(finding: Finding) -> None:
    """A headline that names a time moves the player there."""
    heading = escape(finding.headline)
    if finding.time is not None:
        heading = f'<button data-seek="{finding.time}" title="Play from here">{heading}</button>'
    st.html(_boxed(finding.tone, heading, escape(finding.detail)))


def show_score(title: str, score: float, threshold: float, tone: str = "") -> None:
    """A bar for the score, with a mark at the threshold."""
    bar = f'<div class="bar"><i style="width:{score:.1%}"></i><b style="left:{threshold:.1%}"></b></div>'
    words = score_and_threshold(score, threshold)
    st.html(f'<div class="score {tone}"><span>{escape(title)}</span> · {words}{bar}</div>')


def waiting(place: DeltaGenerator, headline: str = "Checking", tone: str = "note") -> Step:
    """Shows progress in an `st.empty`, in place of whatever an earlier run left there."""
    last, since = ("", 0.0), time.monotonic()

    def step(text: str, share: float) -> None:
        nonlocal last, since
        if (text, share) != last:
            last, since = (text, share), time.monotonic()
        slow = " The service is slow to answer." if time.monotonic() - since > _SLOW_SECONDS else ""
        bar = f'<progress value="{share:.2f}"></progress>' if share else "<progress></progress>"
        place.html(_boxed(tone, escape(headline), f"{escape(text)}{slow}{bar}"))

    step(*last)
    return step


def try_again(key: str, forget: Callable[[], None] | None = None) -> None:
    """A click draws the page again, after `forget` has dropped any failure that was kept."""
    st.button("Try again", key=f"again {key}", on_click=forget, icon=":material/refresh:")


def explain(error: Exception) -> str:
    """For the visitor. The log gets all of it."""
    if isinstance(error, PlumelineError):
        log.warning("%s", error)
        return plain(error)
    log.error("A page failed", exc_info=error)
    return "Something went wrong on our side. The dashboard's log says more."


@contextmanager
def friendly_errors(
    headline: str = "", retry: str = "", forget: Callable[[], None] | None = None
) -> Iterator[None]:
    """With a key as `retry`, an error that may pass gets a button to try again."""
    try:
        yield
    except Exception as error:
        notice("problem", explain(error), headline)
        if retry and may_pass(error):
            try_again(retry, forget)
