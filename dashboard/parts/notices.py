"""Sentences for visitors. They go in as escaped HTML, because Streamlit's own alerts read Markdown."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape

import streamlit as st

from plumeline.core.errors import PlumelineError


def notice(tone: str, text: str, headline: str = "") -> None:
    """`tone` is a class in style.css."""
    heading = f"<strong>{escape(headline)}</strong>" if headline else ""
    st.html(f'<div class="notice {tone}" role="status">{heading}{escape(text)}</div>')


@contextmanager
def friendly_errors(headline: str = "") -> Iterator[None]:
    try:
        yield
    except PlumelineError as error:
        notice("problem", str(error), headline)
    except Exception:
        logging.getLogger(__name__).exception("A page failed")
        notice(
            "problem", "Something went wrong on our side. Try again; the dashboard's log says more.", headline
        )
