"""The registry, and the choice of a model. Only the pages that need MLflow import this."""

import streamlit as st

from plumeline.core.settings import load_settings
from plumeline.models.catalog import MODELS
from plumeline.registry.versions import Registry, Version


@st.cache_resource(show_spinner=False)
def registry() -> Registry:
    return Registry(load_settings().tracking_uri)


def choose(label: str, options: dict[str, str], parameter: str) -> str:
    """One of the keys. The choice is kept in the URL, so that the page can be shared."""
    asked = st.query_params.get(parameter, "")
    default = asked if asked in options else next(iter(options))
    chosen = st.segmented_control(
        label, list(options), default=default, format_func=options.__getitem__, key=parameter, required=True
    )
    st.query_params[parameter] = chosen = chosen if chosen in options else default
    return chosen


def choose_model() -> str:
    return choose("Model", {name: f"{model.title} ({model.task})" for name, model in MODELS.items()}, "model")


def label_of(version: Version) -> str:
    return " · ".join([f"Version {version.number}", *version.aliases])
