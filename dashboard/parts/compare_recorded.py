"""Versions side by side on their recorded evaluations."""

from collections.abc import Sequence

import streamlit as st

from plumeline.evaluation.comparison import Comparison, compare
from plumeline.evaluation.results import Evaluation
from plumeline.evaluation.scores import Scores
from plumeline.lifecycle.recorded import Record, differing_parameters, gallery, records_of, shared_datasets
from plumeline.schema.metric_names import TITLES

from parts import charts
from parts.notices import notice
from parts.registry_access import choose, registry


@st.cache_data(ttl=120, max_entries=16, show_spinner="Working out the intervals")
def _compared(
    _records: Sequence[Record], key: tuple[object, ...], fingerprint: str
) -> tuple[list[Evaluation], list[Comparison]]:
    """Each later version against the first."""
    evaluations, first = [record.evaluation(fingerprint) for record in _records], _records[0]
    later = zip(_records[1:], evaluations[1:], strict=True)
    return evaluations, [
        compare(first.model, (first.version.number, r.version.number), evaluations[0], e) for r, e in later
    ]


def _metrics(comparisons: Sequence[Comparison]) -> None:
    columns: dict[str, list[str]] = {}
    for comparison in comparisons:
        for heading, cells in comparison.columns().items():
            shared = heading.startswith(("Metric", "Version")) or len(comparisons) == 1
            columns[heading if shared else f"{heading} ({comparison.second})"] = cells
    st.dataframe(columns, hide_index=True, height="content")


def _gallery(title: str, wrong: Record, evaluation: Evaluation, names: Sequence[str]) -> None:
    st.subheader(f"{title} {len(names)} {'image' if len(names) == 1 else 'images'}", anchor=False)
    if pictures := gallery(wrong, evaluation, names):
        st.caption(
            f"As version {wrong.version.number} saw them. Labels are blue, and its predictions orange."
        )
        for column, (name, picture) in zip(st.columns(3) * 2, pictures.items(), strict=False):
            column.image(picture, width="stretch")
            column.text(name)
    elif names:
        st.caption("This evaluation kept no pictures of them. The starters' pictures may not be published.")


def _training(records: Sequence[Record]) -> None:
    st.subheader("Training", anchor=False)
    recorded = {f"Version {record.version.number}": record.training_curves() for record in records}
    for column, metric in zip(st.columns(2), next(iter(recorded.values())), strict=False):
        with column:
            series = {name: sorted(curves.get(metric, {}).items()) for name, curves in recorded.items()}
            charts.curves(series, "Epoch", TITLES.get(metric.removeprefix("val_"), "Loss"))
    st.caption("Each curve comes from its version's own data, so compare their shapes, not their heights.")
    st.subheader("Parameters that differ", anchor=False)
    rows = [
        {"Parameter": name} | dict(zip(recorded, values, strict=True))
        for name, values in differing_parameters(records).items()
    ]
    if rows:
        st.dataframe(rows, hide_index=True)
    else:
        st.caption("None.")


def _evaluations(records: Sequence[Record], datasets: list[str]) -> None:
    recent = {found: f"{records[-1].datasets[found].name} {found[:6]}" for found in datasets[:8]}
    fingerprint = choose("Dataset", recent, "dataset") if len(recent) > 1 else datasets[0]
    key = tuple((record.model, record.version.number, record.version.created) for record in records)
    evaluations, comparisons = _compared(records, key, fingerprint)
    first = comparisons[0]
    st.text(
        f"Dataset {first.dataset.name} ({fingerprint[:6]}): {first.smoke_images} images with smoke, "
        f"{first.smoke_free_images} without."
    )
    for warning in dict.fromkeys(warning for comparison in comparisons for warning in comparison.warnings()):
        notice("unsure", warning)
    left, right = st.columns([3, 2])
    with left:
        _metrics(comparisons)
    with right:
        envelopes = {
            f"Version {r.version.number}": Scores(e.task, e.images, e.threshold).envelope()
            for r, e in zip(records, evaluations, strict=True)
        }
        series = {
            name: [(step / 100, p) for step, p in enumerate(precisions) if p]
            for name, precisions in envelopes.items()
        }
        charts.curves(series, "Recall", "Precision", unit_square=True)
        st.caption("An interval that includes zero means that the difference may be chance.")
    for record, evaluation, comparison in zip(records[1:], evaluations[1:], comparisons, strict=True):
        _gallery(f"Version {comparison.second} fixes", records[0], evaluations[0], comparison.fixed)
        _gallery(f"Version {comparison.second} breaks", record, evaluation, comparison.broken)


def compare_recorded(model: str, numbers: Sequence[int]) -> None:
    records = records_of(registry(), model, numbers)
    if datasets := shared_datasets(records):
        _evaluations(records, datasets)
    else:
        command = f"plumeline compare {model} {numbers[0]} {numbers[-1]} --data PATH"
        notice(
            "note",
            f"These versions were not evaluated on the same data, so their figures do not compare. "
            f"Run: {command}",
        )
    _training(records)
