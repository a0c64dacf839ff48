"""Choose registered versions, and compare them on an upload, on their records or on footage."""

import streamlit as st

from plumeline.lifecycle.recorded import default_pair
from plumeline.models.catalog import MODELS, task_of

from logic.refs import MOST_VERSIONS, Ref, names_of, read_refs, title_of
from parts.compare_footage import compare_on_footage
from parts.compare_recorded import compare_recorded
from parts.compare_upload import compare_on_upload
from parts.link import Link
from parts.mistakes import FILTERS
from parts.notices import notice
from parts.registry_access import choose_model, label_of, no_such_model, registry

VIEWS = {"upload": "An upload", "recorded": "Recorded evaluations", "footage": "Footage"}


def choose_versions(link: Link, model: str, models: list[str]) -> list[Ref]:
    """From the model's own, and from those of the other models that have its task."""
    peers = [name for name in dict.fromkeys([model, *models]) if task_of(name) == task_of(model)]
    versions = {name: registry().versions(name) for name in peers}
    labels = {
        (ref := Ref(name, version.number)): label_of(version, "" if name == model else ref.title)
        for name in peers
        for version in versions[name]
    }
    if len(labels) < 2 and not link.get("versions"):
        notice("note", f"There is nothing to compare yet: {title_of(model)} needs two versions.")
        return []
    pair = [Ref(name, number) for name in peers for number in default_pair(versions[name])][:2]
    as_in_release_0_1 = link.get(model) if model in MODELS else None
    asked = link.get("versions", as_in_release_0_1 or ",".join(map(str, pair))) or ""
    refs, left_out = read_refs(asked, model, labels, set(models) - set(peers))
    titles = {str(ref): label for ref, label in labels.items()}
    st.multiselect(
        "Versions",
        titles,
        format_func=titles.__getitem__,
        max_selections=MOST_VERSIONS,
        select_all=False,
        wrap=True,
        **link.bind("versions", [str(ref) for ref in refs], FILTERS),
    )
    with st.container():  # always there, so that what follows keeps its place
        if left_out:
            notice("unsure", left_out)
        if len(refs) < 2:
            notice("note", "Choose at least two versions.")
    return refs


def show(link: Link) -> None:
    models = registry().models()
    with st.container(horizontal=True, gap="medium"):
        model = choose_model(link, models, resets=("versions", "dataset", "footage", "recording", *FILTERS))
        view = link.choose(st.segmented_control, "Compare on", "on", VIEWS, "upload", required=True)
    if not model:
        no_such_model(link)
    elif len(refs := choose_versions(link, model, models)) < 2:
        return
    elif view == "recorded":
        compare_recorded(link, names_of(refs))
    elif view == "footage":
        compare_on_footage(link, names_of(refs))
    else:
        link.publish()
        compare_on_upload(names_of(refs))


st.title("Compare versions", anchor=False)
with Link("compare") as choices:
    show(choices)
