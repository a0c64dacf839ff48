"""The registry, and the choice of a model. Only the pages that need MLflow import this."""

from collections.abc import Sequence

import streamlit as st

from plumeline.core.settings import load_settings
from plumeline.models.catalog import task_of
from plumeline.registry.versions import Registry, Version

from logic.refs import title_of
from parts.link import Link
from parts.notices import notice

_MOST_BUTTONS = 4


@st.cache_resource(show_spinner=False)
def registry() -> Registry:
    return Registry(load_settings().tracking_uri)


def choose_model(link: Link, models: Sequence[str], resets: Sequence[str]) -> str | None:
    titles = {name: f"{title_of(name)} ({task_of(name)})" for name in models}
    if len(titles) > _MOST_BUTTONS:
        return link.choose(st.selectbox, "Model", "model", titles, models[0], resets, index=None, width=280)
    return link.choose(
        st.segmented_control, "Model", "model", titles, models[0], resets, required=True, wrap=True
    )


def no_such_model(link: Link) -> None:
    notice("unsure", f"This link is to {link.get('model')}, and the registry has no such model. Choose one.")


def label_of(version: Version, name: str = "") -> str:
    return " · ".join([name or f"Version {version.number}", *version.aliases])
