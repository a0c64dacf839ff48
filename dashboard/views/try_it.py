"""Upload something, and get a plain verdict."""

from functools import partial

import streamlit as st

from logic.reports import summary_csv
from logic.trial import NEUTRAL
from parts.cards import show_cards
from parts.tables import table
from parts.uploads import choose_files

st.title("Is there smoke?", anchor=False)
st.write("Drop in photos or videos. Each live model looks, and draws boxes or traces the outline.")
uploads = choose_files()
with st.container(key="results"):
    if uploads:
        sensitivity = st.slider(
            "Sensitivity",
            0,
            100,
            NEUTRAL,
            5,
            key="sensitivity",
            help="Higher finds fainter smoke, with more false alarms.",
            width=420,
            persist_state="session",
        )
        summary = st.empty()
        reports = show_cards(uploads, sensitivity)
        with summary.container():
            if len(reports) > 1:
                table([{"File": r.name, "Verdict": r.finding.headline, "Alarms": r.alarms} for r in reports])
            st.download_button(
                "Table of verdicts",
                partial(summary_csv, reports),
                "smoke-verdicts.csv",
                icon=":material/download:",
                on_click="ignore",
            )
st.caption("Your files are kept only until you close or reload this tab. This is not a certified fire alarm.")
