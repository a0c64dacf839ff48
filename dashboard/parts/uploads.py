"""A visitor's files. They live in the session and not in the widget, so every page has them."""

import streamlit as st
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile

from plumeline.client import Client
from plumeline.core.limits import MAX_ANIMATION_BYTES, MAX_IMAGE_BYTES

from logic.examples import EXAMPLES
from logic.upload import Upload


@st.cache_resource(show_spinner=False)
def client() -> Client:
    return Client(retries=2)


def _kept() -> list[Upload]:
    return st.session_state.setdefault("uploads", [])


def _release(file_id: str) -> None:
    """Or Streamlit would hold a removed file until the session ends."""
    context = get_script_run_ctx()
    if context and isinstance(context.uploaded_file_mgr, MemoryUploadedFileManager):
        context.uploaded_file_mgr.remove_file(context.session_id, file_id)


def _take(key: str) -> None:
    """A click during a long run may call this again, for files that were already taken and released."""
    kept, files = _kept(), [file for file in st.session_state[key] or [] if isinstance(file, UploadedFile)]
    kept[:0] = [Upload(file.name, file.getvalue()) for file in files]
    for file in files:
        _release(file.file_id)
    st.session_state["drops"] += 1  # a new key empties the widget
    st.session_state["example"] = None


def remove(upload: Upload) -> None:
    if upload in _kept():
        upload.jobs.cancel()
        _kept().remove(upload)
    else:
        st.session_state["example"] = None


def _example() -> list[Upload]:
    label = st.pills("Or try a made-up example", list(EXAMPLES), key="example", persist_state="session")
    if not label:
        return []
    made = st.session_state.setdefault("examples", {})
    if label not in made:
        name, make = EXAMPLES[label]
        made[label] = Upload(name, make())
    return [made[label]]


def choose_files() -> list[Upload]:
    """The newest first."""
    key = f"files {st.session_state.setdefault('drops', 0)}"
    st.file_uploader(
        "Photos or videos",
        accept_multiple_files=True,
        key=key,
        on_change=_take,
        args=(key,),
        label_visibility="collapsed",
    )
    st.caption(
        f"Photos up to {MAX_IMAGE_BYTES // 2**20} MB, "
        f"animated images up to {MAX_ANIMATION_BYTES // 2**20} MB, "
        f"videos up to {st.get_option('server.maxUploadSize') / 1024:g} GB."
    )
    if not _kept():
        return _example()
    st.empty()  # in place of the examples
    return list(_kept())


def ask_interval(upload: Upload) -> None:
    """Of a clip."""
    if not (clip := upload.clip):
        return
    key = f"interval {upload.id}"
    st.session_state[key] = clip.interval
    st.number_input(
        "Real seconds between frames",
        0.001,
        86400.0,
        None,
        1.0,
        "%g",
        key=key,
        on_change=lambda: setattr(clip, "interval", st.session_state[key]),
        placeholder="As the file says",
        help="For a time-lapse. Times are then real ones, and more of its frames are looked at.",
        width=260,
    )
