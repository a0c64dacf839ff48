"""The browser of mistakes: the labels and each version's result, side by side."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial

import streamlit as st

from plumeline.core.words import counted
from plumeline.evaluation.gallery import Gallery, side_by_side
from plumeline.lifecycle.recorded import Record
from plumeline.schema.spec import DatasetRecord

from logic.mistakes import SIZE_TITLES, Mistake, as_csv, kind_titles
from logic.wording import score_and_threshold
from parts.link import Link
from parts.notices import notice, show_score
from parts.sign_in import sign_in_form, visitor
from parts.tables import Cell, table

FILTERS = ("kind", "size", "folder", "page")
"""Their names in the link."""
_PICTURES_A_PAGE = 8
_NAMES_A_PAGE = 25


@st.cache_resource(max_entries=8, show_spinner=False)
def _gallery(_record: Record, fingerprint: str, source: object) -> Gallery:
    return _record.gallery(fingerprint)


def _filtered(
    link: Link,
    mistakes: Sequence[Mistake],
    label: str,
    name: str,
    titles: Mapping[str, str],
    values_of: Callable[[Mistake], Collection[str]],
) -> Sequence[Mistake]:
    counts = Counter(value for mistake in mistakes for value in values_of(mistake))
    options = {"": "All"} | {value: f"{title} ({counts[value]})" for value, title in titles.items()}
    chosen = link.get(name) if link.get(name) in options else ""
    st.selectbox(label, options, format_func=options.__getitem__, **link.bind(name, chosen, ["page"]))
    return [mistake for mistake in mistakes if chosen in values_of(mistake)] if chosen else mistakes


def _choose(link: Link, mistakes: Sequence[Mistake], names: Sequence[str]) -> Sequence[Mistake]:
    folders = {
        name: "The top folder" if name == "." else name for name in sorted({m.folder for m in mistakes})
    }
    with st.grid(3, min_column_width=220):
        mistakes = _filtered(link, mistakes, "Kind", "kind", kind_titles(names), lambda m: m.kinds)
        mistakes = _filtered(link, mistakes, "Plume size", "size", SIZE_TITLES, lambda m: [m.size])
        return _filtered(link, mistakes, "Folder", "folder", folders, lambda m: [m.folder])


def _page_of(link: Link, mistakes: Sequence[Mistake], size: int) -> Sequence[Mistake]:
    pages = [str(page) for page in range(1, 1 + -(-len(mistakes) // size))]
    page = int(asked) if (asked := link.get("page") or "") in pages else 1
    shown = mistakes[(page - 1) * size : page * size]
    st.text(
        f"{(page - 1) * size + 1} to {(page - 1) * size + len(shown)} of {len(mistakes)}, the gravest first"
    )
    if len(pages) > 1:
        st.pagination(len(pages), **link.bind("page", page))
    return shown


def _show_pictures(mistake: Mistake, names: Sequence[str], galleries: Sequence[Gallery]) -> None:
    labels, pictures = side_by_side(galleries, mistake.image.key)
    st.text(mistake.image.name)
    grid = st.grid(max(3, 1 + len(names)), min_column_width=140)
    with grid.container(gap="xsmall"):
        if labels:
            st.image(labels, width="stretch")
        st.caption(f"Labelled: {f'a {mistake.size} plume' if mistake.image.truth else 'no smoke'}")
    for name, outcome, picture in zip(names, mistake.outcomes, pictures, strict=True):
        with grid.container(gap="xsmall"):
            if picture:
                st.image(picture, width="stretch")
            tone = "right" if outcome.is_right else "wrong"
            show_score(f"{name}: {outcome.words}", outcome.image.score, outcome.threshold, tone)
            if not picture:
                st.caption("No picture was kept of this result.")


def _show_names(mistakes: Sequence[Mistake], names: Sequence[str]) -> None:
    rows = [
        {"Image": mistake.image.name}
        | {
            name: Cell(one.words, score_and_threshold(one.image.score, one.threshold))
            for name, one in zip(names, mistake.outcomes, strict=True)
        }
        for mistake in mistakes
    ]
    table(rows)


def _why_no_pictures(name: str, record: Record, gallery: Gallery) -> str:
    if gallery.was_recorded:
        return f"The evaluation of {name} kept no pictures of these."
    if record.version.starter:
        return f"{name} is a starter, which ships with its results and without their pictures."
    return f"MLflow has no evaluation run of {name} on this dataset, and the pictures were in it."


def show_mistakes(
    link: Link, mistakes: Sequence[Mistake], records: Mapping[str, Record], dataset: DatasetRecord
) -> None:
    names, fingerprint = list(records), dataset.fingerprint
    st.subheader("Mistakes", anchor=False)
    counts = Counter(kind for mistake in mistakes for kind in mistake.kinds)
    changes = [
        f"{name} fixes {counted(counts[f'fixes {place}'], 'image')} and breaks {counts[f'breaks {place}']}."
        for place, name in enumerate(names[1:], 1)
    ]
    st.text("\n".join([f"{counted(len(mistakes), 'image')} got a wrong verdict from a version.", *changes]))
    if not mistakes:
        return
    if not visitor().may_see_private:
        sign_in_form("see the pictures")
        return
    if not (chosen := _choose(link, mistakes, names)):
        notice("note", "No mistake is of this kind, size and folder.")
        return
    galleries = [_gallery(record, fingerprint, record.source_of(fingerprint)) for record in records.values()]
    pictured = any(gallery.has(mistake.image.key) for gallery in galleries for mistake in chosen)
    with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
        shown = _page_of(link, chosen, _PICTURES_A_PAGE if pictured else _NAMES_A_PAGE)
        file = f"mistakes-{dataset.name}.csv"
        st.download_button(
            "List", partial(as_csv, chosen, names), file, icon=":material/download:", on_click="ignore"
        )
    if pictured:
        st.caption("Labels are blue, and a version's predictions orange.")
        for mistake in shown:
            with st.container(border=True):
                _show_pictures(mistake, names, galleries)
    else:
        notice("note", " ".join(map(_why_no_pictures, names, records.values(), galleries)))
        _show_names(shown, names)
