"""Evaluating versions from the page. Only pinned sets can be had here, because the registry holds them."""

from collections.abc import Mapping
from functools import partial

import streamlit as st

from plumeline.core.settings import load_settings
from plumeline.lifecycle.recorded import Record
from plumeline.registry.pins import AnyPin, Pin
from plumeline.registry.versions import Registry
from plumeline.schema.spec import DatasetRecord

from logic.jobs import Job, Progress
from logic.wording import listed
from parts.link import change
from parts.notices import explain, notice, waiting
from parts.registry_access import registry
from parts.sign_in import sign_in_form, visitor


@st.cache_resource(show_spinner=False)
def _jobs() -> dict[tuple[object, ...], Job[None]]:
    """Of all visitors, so that a second one watches the first's and does not repeat it."""
    return {}


def _evaluate(where: Registry, record: Record, pin: AnyPin, progress: Progress) -> None:
    from plumeline.evaluation.cache import reporting_to  # these import the predictor
    from plumeline.lifecycle.pins import evaluate_on_pin
    from plumeline.lifecycle.replay.pins import replay_on_pin

    versions = [record.version.number]
    if isinstance(pin, Pin):
        evaluate_on_pin(load_settings(), where, record.model, pin, versions, reporting_to(progress))
    else:
        replay_on_pin(load_settings(), where, record.model, pin, versions, reporting_to(progress))


def _run(records: Mapping[str, Record], pin: AnyPin) -> None:
    """Draws the page again if any of them got results."""
    succeeded = False
    for name, record in records.items():
        key, place = (*record.identity, pin.uri), st.empty()
        if key not in _jobs() or _jobs()[key].ends_within(0):
            _jobs()[key] = Job(partial(_evaluate, registry(), record, pin))
        try:
            _jobs()[key].result(partial(waiting(place, "Evaluating"), f"{name} on {pin.record.label}."))
            place.empty()
            succeeded = True
        except Exception as error:
            with place:
                notice("problem", explain(error), f"{name} could not be evaluated")
    if succeeded:
        st.rerun()


def _is_running(record: Record, pin: AnyPin) -> bool:
    job = _jobs().get((*record.identity, pin.uri))
    return job is not None and not job.ends_within(0)


def offer_on_pin(records: Mapping[str, Record], pin: AnyPin, button: str) -> None:
    if not visitor().may_act:
        sign_in_form("evaluate versions")
    elif st.button(button, type="primary"):
        _run(records, pin)
    elif running := {name: record for name, record in records.items() if _is_running(record, pin)}:
        _run(running, pin)


def offer_evaluation(records: Mapping[str, Record], dataset: DatasetRecord, pins: Mapping[str, Pin]) -> None:
    """For versions that have no results on the dataset."""
    lack = f"There are no results for {listed(records)} on {dataset.label}."
    if not (pin := pins.get(dataset.fingerprint)):
        notice("note", f"{lack} The registry does not hold those pictures, so they cannot be evaluated here.")
        with st.container(horizontal=True):
            if pins:
                st.button("Use a pinned set", on_click=change, args=("dataset", next(iter(pins))))
            st.button("Compare on an upload", on_click=change, args=("on", "upload"))
        return
    notice("note", lack)
    offer_on_pin(records, pin, "Evaluate now")
