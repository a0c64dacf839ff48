"""Each camera's latest picture, state and zones. Those that need attention come first."""

import math
from contextlib import suppress
from urllib.parse import urlencode

import streamlit as st

from plumeline.cameras.drawing import with_zones
from plumeline.cameras.store.cameras import Cameras
from plumeline.core.errors import NotFound
from plumeline.core.words import counted
from plumeline.schema.cameras import CameraStatus, State

from parts.camera_access import ago, database, stop_strangers
from parts.notices import friendly_errors, notice
from parts.sign_in import visitor

_COLUMNS = 3
_PER_PAGE = 12
_REFRESH_SECONDS = 3
_STATES: dict[State, tuple[str, str]] = {
    "unwatched": ("problem", "Not watched"),
    "offline": ("problem", "Offline"),
    "stalled": ("problem", "Stalled"),
    "unanswered": ("problem", "No answer from the model"),
    "blind": ("unsure", "Cannot see"),
    "starting": ("note", "Starting"),
    "ok": ("clear", "Watching"),
}
"""Each one's tone and words, the most urgent first."""


def show_camera(camera: CameraStatus) -> None:
    tone, words = _STATES[camera.state]
    if camera.state == "ok":
        text = "Smoke: an alarm is open." if camera.alarm else "Watching. No alarm."
    else:
        text = f"{words} (began {ago(camera.since)}). {camera.reason or ''}"
        text += " An alarm is open." if camera.alarm else ""
    notice("smoke" if camera.alarm else tone, text, camera.name)
    if look := camera.last_look:
        with suppress(NotFound):  # it was removed a moment ago
            preview = Cameras(database()).preview(camera.name)
            st.image(with_zones(preview, camera.ignore, look.image), width="stretch")
        version = f", version {look.version}" if look.version else ""
        st.text(f"Picture from {ago(look.time)}. {camera.model}{version}.")
    if shadow := camera.shadow:
        missed = f", and had no time for {shadow.missed:,}" if shadow.missed else ""
        alarm = " It has an alarm open, and tells nobody." if shadow.alarm else ""
        st.text(
            f"The shadow, version {shadow.version}, saw {counted(shadow.looks, 'picture')}{missed}.{alarm}"
        )
    if camera.late:
        notice("unsure", f"The watcher cannot keep up with a look every {camera.every:g} s.")
    if camera.note and camera.note != camera.reason:
        notice("unsure", camera.note)
    if camera.counts.alarms:
        st.html(f'<a href="alarms?{urlencode({"camera": camera.name})}" target="_self">Its alarms</a>')
    if shadow and shadow.alarm:
        query = urlencode({"camera": camera.name, "by": "shadow"})
        st.html(f'<a href="alarms?{query}" target="_self">The shadow\'s alarms</a>')


def show_cameras() -> None:
    page = Cameras(database()).page()
    for problem in page.problems:
        notice("problem", problem)
    if not page.cameras:
        notice("note", "They appear here as soon as an engineer starts a watcher.", "No cameras yet")
        return
    cameras = sorted(page.cameras, key=lambda camera: (not camera.alarm, list(_STATES).index(camera.state)))
    watched = sum(camera.state == "ok" for camera in cameras)
    with st.container(horizontal=True):
        st.metric("With an alarm", sum(camera.alarm for camera in cameras), border=True)
        st.metric("Watching", watched, border=True)
        st.metric("Would miss smoke", len(cameras) - watched, border=True)
    pages = range(1, math.ceil(len(cameras) / _PER_PAGE) + 1)
    number = st.pills("Page", pages, default=1, required=True) if len(pages) > 1 else 1
    shown = cameras[((number or 1) - 1) * _PER_PAGE :][:_PER_PAGE]
    for start in range(0, len(shown), _COLUMNS):
        for column, camera in zip(st.columns(_COLUMNS), shown[start:], strict=False):
            with column:
                show_camera(camera)


@st.fragment(run_every=_REFRESH_SECONDS)
def keep_showing_cameras() -> None:
    if not visitor().may_see_private:  # the sign-in has ended
        st.rerun()
    with friendly_errors("The cameras' state is not known"):
        show_cameras()


st.title("Cameras", anchor=False)
stop_strangers("see the cameras")
keep_showing_cameras()
