"""The dashboard's frame: its look and its pages."""

from pathlib import Path

import streamlit as st

from parts.notices import friendly_errors
from parts.sign_in import account

HERE = Path(__file__).parent

st.set_page_config("Plumeline", str(HERE / "icon.svg"), layout="wide")
st.logo(str(HERE / "logo.svg"), size="large")
st.html(HERE / "style.css")
st.html(f"<script>{(HERE / 'player.js').read_text()}</script>", unsafe_allow_javascript=True)
pages = [
    st.Page("views/try_it.py", title="Try it", default=True),
    st.Page("views/cameras.py", title="Cameras"),
    st.Page("views/alarms.py", title="Alarms"),
    st.Page("views/compare.py", title="Compare"),
    st.Page("views/registry.py", title="Registry"),
]
with friendly_errors(retry="page"):
    account()
    st.navigation(pages, position="top").run()
