"""Choosing files. What is learnt about them lives in the visitor's session, and goes when they do."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import streamlit as st

from plumeline.client import Client

from logic.examples import EXAMPLES
from logic.trial import Clip, Photo, Progress, open_upload


@dataclass(frozen=True)
class Choice:
    id: str
    name: str
    read: Callable[[], bytes]

    def open(self) -> Photo | Clip:
        opened = st.session_state["opened"]
        if self.id not in opened:
            opened[self.id] = open_upload(self.name, self.read())
        return opened[self.id]


@st.cache_resource(show_spinner=False)
def client() -> Client:
    return Client(retries=2)


def choose_files(key: str, several: bool) -> list[Choice]:
    label = "Photos or a video" if several else "A photo or a video"
    found = st.file_uploader(
        label, accept_multiple_files=several, key=f"{key}_files", label_visibility="collapsed"
    )
    files = found if isinstance(found, list) else [found] if found else []
    choices = [Choice(file.file_id, file.name, file.getvalue) for file in reversed(files)]
    if not choices and (
        example := st.pills("Or try a made-up example", list(EXAMPLES), key=f"{key}_example")
    ):
        choices = [Choice(example, *EXAMPLES[example])]
    opened = st.session_state.get("opened", {})
    st.session_state["opened"] = {choice.id: opened[choice.id] for choice in choices if choice.id in opened}
    return choices


@contextmanager
def progress(text: str) -> Iterator[Progress]:
    """A bar that appears only if there is work to do."""
    place = st.empty()
    try:
        yield lambda share: place.progress(share, text)
    finally:
        place.empty()
