"""The cameras' store, for those who may see private property."""

from datetime import UTC, datetime

import streamlit as st

from plumeline.cameras.store.database import Database
from plumeline.core.settings import load_settings

from parts.sign_in import sign_in_form, visitor

_UNITS = {"days": 86400, "h": 3600, "min": 60}


@st.cache_resource(show_spinner=False)
def database() -> Database:
    return Database(load_settings())


def stop_strangers(purpose: str) -> None:
    if not visitor().may_see_private:
        sign_in_form(purpose)
        st.stop()


def ago(time: datetime) -> str:
    """It needs no time zone, which may differ between the visitor and this machine."""
    seconds = max(0, (datetime.now(UTC) - time).total_seconds())
    unit = next((unit for unit, length in _UNITS.items() if seconds >= 2 * length), "s")
    return f"{seconds / _UNITS.get(unit, 1):.0f} {unit} ago"
