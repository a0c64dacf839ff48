"""Versions side by side on their replays of some footage."""

from collections.abc import Mapping

import streamlit as st

from plumeline.core.errors import NotFound
from plumeline.evaluation.replays import Replay, by_camera, by_figure, by_recording, caveats, side_by_side
from plumeline.lifecycle.recorded import Record, records_of
from plumeline.registry.pins import FootagePin, Pins
from plumeline.schema.footage import FootageRecord

from logic.refs import Ref
from logic.wording import listed, plain, without_commands
from parts import replay_charts
from parts.evaluate_now import offer_on_pin
from parts.link import Link
from parts.notices import notice
from parts.registry_access import registry
from parts.tables import paged, table

_ROWS = 12
_SHOWN_CAVEATS = 6


@st.cache_resource(max_entries=16, show_spinner="Fetching the results")
def _replay(_record: Record, fingerprint: str, run_id: str) -> Replay:
    return _record.replay(fingerprint)


def _replays(records: Mapping[str, Record], fingerprint: str) -> dict[str, Replay]:
    replays = {}
    for name, record in records.items():
        if found := record.replayed.get(fingerprint):
            try:
                replays[name] = _replay(record, fingerprint, found.run.id)
            except NotFound as error:
                notice("problem", plain(error), f"{name} is left out")
    return replays


def _offer_replay(records: Mapping[str, Record], footage: FootageRecord, pin: FootagePin | None) -> None:
    lack = f"There is no replay of {footage.label} for {listed(records)}."
    if pin:
        notice("note", lack)
        offer_on_pin(records, pin, "Replay now")
    else:
        notice("note", f"{lack} That footage is not pinned, so it cannot be replayed here.")


def _show_summary(replays: Mapping[str, Replay], footage: FootageRecord) -> None:
    st.text(f"Footage {footage.label}: {footage.contents}.")
    table(by_figure(replays), side_by_side=True)
    lines = list(filter(None, map(without_commands, caveats(replays))))
    for line in lines[-_SHOWN_CAVEATS:]:
        notice("unsure", line)
    if earlier := lines[:-_SHOWN_CAVEATS]:
        st.expander(f"{len(earlier)} more notes").text("\n".join(earlier))


def _show_replays(link: Link, replays: Mapping[str, Replay], footage: FootageRecord) -> None:
    _show_summary(replays, footage)
    recordings = side_by_side(replays)
    st.subheader("Timeline", anchor=False)
    shown = {path: recordings[path] for path in paged(list(recordings), f"page {footage.fingerprint}", _ROWS)}
    replay_charts.all_recordings(list(shown.values()))
    table(by_recording(shown))
    alarmed = (path for path, results in recordings.items() if any(one.alarms for one in results.values()))
    paths = {path: path for path in recordings}
    default = next(alarmed, next(iter(paths)))
    if path := link.choose(st.selectbox, "Recording", "recording", paths, default, index=None, width=420):
        replay_charts.one_recording(recordings[path])
    st.subheader("At other thresholds", anchor=False)
    replay_charts.trade_off(replays)
    with st.expander("By camera"):
        table(by_camera(replays))


def compare_on_footage(link: Link, names: Mapping[Ref, str]) -> None:
    records = {name: records_of(registry(), ref.model, [ref.number or 0])[0] for ref, name in names.items()}
    models = dict.fromkeys(ref.model for ref in names)
    pins = {pin.footage.fingerprint: pin for model in models for pin in Pins(registry(), model).footage()}
    known = {found: run.footage for record in records.values() for found, run in record.replayed.items()}
    known |= {found: pin.footage for found, pin in pins.items()}
    shared_first = sorted(known, key=lambda found: -sum(found in r.replayed for r in records.values()))
    titles = {found: known[found].label for found in shared_first}
    if not titles:
        notice("note", "None of these versions has been replayed, and no footage is pinned.")
        return
    fingerprint = link.choose(
        st.selectbox, "Footage", "footage", titles, shared_first[0], ["recording"], index=None, width=420
    )
    if not fingerprint:
        notice("unsure", "None of these versions has a replay of the footage of this link. Choose another.")
        return
    with st.container():
        if missing := {name: r for name, r in records.items() if fingerprint not in r.replayed}:
            link.publish()
            _offer_replay(missing, known[fingerprint], pins.get(fingerprint))
    with st.container(key="results"):
        if replays := _replays(records, fingerprint):
            _show_replays(link, replays, known[fingerprint])
