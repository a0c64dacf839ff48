"""Choose registered versions, and compare them on an upload or on their records."""

import streamlit as st

from plumeline.lifecycle.recorded import default_pair

from parts.compare_recorded import compare_recorded
from parts.compare_upload import compare_on_upload
from parts.notices import notice
from parts.registry_access import choose, choose_model, label_of, registry

MOST_VERSIONS = 4

st.title("Compare versions", anchor=False)
with st.container(horizontal=True, gap="medium"):
    model = choose_model()
    view = choose("Compare on", {"upload": "An upload", "recorded": "Recorded evaluations"}, "on")
versions = {version.number: version for version in registry().versions(model)}
if len(versions) < 2:
    notice(
        "note", f"There is nothing to compare yet: {model} needs two versions. Make one with plumeline train."
    )
    st.stop()

if (key := f"versions of {model}") not in st.session_state:
    asked = st.query_params.get(model, "").split(",")
    shared = list(dict.fromkeys(n for text in asked for n in versions if str(n) == text))
    st.session_state[key] = shared[:MOST_VERSIONS] or default_pair(list(versions.values()))
numbers = st.multiselect(
    "Versions",
    list(versions),
    format_func=lambda n: label_of(versions[n]),
    key=key,
    max_selections=MOST_VERSIONS,
)
st.query_params[model] = ",".join(map(str, numbers))

if len(numbers) < 2:
    notice("note", "Choose at least two versions.")
elif view == "upload":
    compare_on_upload(model, numbers)
else:
    compare_recorded(model, numbers)
