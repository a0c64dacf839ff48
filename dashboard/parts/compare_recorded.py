"""Versions side by side on their recorded evaluations."""

from collections.abc import Mapping

import streamlit as st

from plumeline.core.errors import BrokenVersion, NotFound
from plumeline.evaluation.results import Evaluation
from plumeline.lifecycle.recorded import Record, datasets_of, differing_parameters, records_of
from plumeline.registry.pins import Pins
from plumeline.schema.metric_names import TITLES
from plumeline.schema.spec import DatasetRecord

from logic.figures import Figures
from logic.refs import Ref
from logic.wording import plain
from parts import charts
from parts.evaluate_now import offer_evaluation
from parts.link import Link
from parts.mistakes import FILTERS, show_mistakes
from parts.notices import notice
from parts.registry_access import registry
from parts.tables import Cell, table

Records = Mapping[str, Record]
"""By the versions' names."""


@st.cache_resource(max_entries=16, show_spinner="Fetching the results")
def _evaluation(_record: Record, fingerprint: str, source: object) -> Evaluation:
    return _record.evaluation(fingerprint)


@st.cache_resource(max_entries=8, show_spinner="Working out the intervals")
def _figures(_evaluations: Mapping[str, Evaluation], sources: object) -> Figures:
    return Figures(_evaluations)


@st.cache_data(max_entries=16, show_spinner=False)
def _training_of(
    _records: Records, versions: object
) -> tuple[dict[str, dict[str, dict[int, float]]], dict[str, list[str]]]:
    curves = {name: record.training_curves() for name, record in _records.items()}
    return curves, differing_parameters(list(_records.values()))


def _show_training(records: Records) -> None:
    curves, parameters = _training_of(records, [(name, *record.identity) for name, record in records.items()])
    if metrics := list(dict.fromkeys(metric for own in curves.values() for metric in own if own[metric])):
        st.subheader("Training", anchor=False)
        for column, metric in zip(st.columns(2), metrics, strict=False):
            with column:
                series = {name: sorted(own.get(metric, {}).items()) for name, own in curves.items()}
                charts.curves(series, TITLES.get(metric.removeprefix("val_"), "Loss"))
        st.caption(
            "Each curve comes from its version's own data, so compare their shapes, not their heights."
        )
    st.subheader("Parameters that differ", anchor=False)
    if rows := [
        {"Parameter": name} | dict(zip(records, row, strict=True)) for name, row in parameters.items()
    ]:
        table(rows, side_by_side=True)
    else:
        st.caption("None.")


def _show_figures(figures: Figures, names: list[str], dataset: DatasetRecord) -> None:
    st.text(
        f"Dataset {dataset.label}: {figures.smoke_images} images with smoke, "
        f"{figures.smoke_free_images} without."
    )
    for warning in figures.warnings():
        notice("unsure", warning)
    left, right = st.columns([3, 2])
    with left:
        rows = [
            {"Metric": metric} | {name: Cell(*cell) for name, cell in zip(names, cells, strict=True)}
            for metric, cells in figures.rows().items()
        ]
        table(rows, side_by_side=True)
    with right:
        charts.precision_and_recall(figures.curves, figures.at_threshold())
        if legend := figures.legend():
            st.text(legend)


def _show_evaluations(link: Link, records: Records, dataset: DatasetRecord) -> None:
    fingerprint, evaluations = dataset.fingerprint, {}
    for name, record in records.items():
        try:
            evaluations[name] = _evaluation(record, fingerprint, record.source_of(fingerprint))
        except (BrokenVersion, NotFound) as error:
            notice("problem", plain(error), f"{name} is left out")
    if evaluations:
        usable = {name: records[name] for name in evaluations}
        sources = [(name, record.source_of(fingerprint)) for name, record in usable.items()]
        figures = _figures(evaluations, sources)
        _show_figures(figures, list(usable), dataset)
        show_mistakes(link, figures.mistakes, usable, dataset)


def compare_recorded(link: Link, names: Mapping[Ref, str]) -> None:
    records = {name: records_of(registry(), ref.model, [ref.number or 0])[0] for ref, name in names.items()}
    models = dict.fromkeys(ref.model for ref in names)
    pins = {pin.dataset.fingerprint: pin for model in models for pin in Pins(registry(), model).pictures()}
    datasets = datasets_of(list(records.values())) | {found: pin.dataset for found, pin in pins.items()}
    titles = {found: dataset.label for found, dataset in datasets.items()}
    fingerprint = link.choose(
        st.selectbox,
        "Dataset",
        "dataset",
        titles,
        next(iter(titles), None),
        FILTERS,
        index=None,
        width=420,
    )
    link.publish()
    with st.container(key="results"):
        if fingerprint:
            evaluated = {name: record for name, record in records.items() if fingerprint in record.datasets}
            with st.container():
                if missing := {name: record for name, record in records.items() if name not in evaluated}:
                    offer_evaluation(missing, datasets[fingerprint], pins)
            with st.container():
                _show_evaluations(link, evaluated, datasets[fingerprint])
        elif titles:
            notice(
                "unsure", "None of these versions has results on the dataset of this link. Choose another."
            )
        else:
            notice("note", "None of these versions has been evaluated.")
        _show_training(records)
