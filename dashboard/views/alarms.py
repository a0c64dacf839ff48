"""Each alarm's pictures, and one click to say whether it was smoke."""

from contextlib import suppress

import streamlit as st

from plumeline.cameras.drawing import with_findings
from plumeline.cameras.store.alarms import Alarms
from plumeline.core.errors import NotFound, PlumelineError
from plumeline.schema.cameras import AlarmRecord, Moment, Raisers, Review, Verdict, local_time

from logic.wording import score_and_threshold
from parts.camera_access import ago, database, stop_strangers
from parts.notices import notice
from parts.sign_in import visitor

_PER_PAGE = 8
_CHECK_SECONDS = 5
_PICTURE_SIDE = 1280
_MOMENTS: dict[Moment, str] = {"before": "Before", "at": "At the alarm", "after": "After"}
_REVIEWS: dict[Review, str] = {"unreviewed": "To review", "smoke": "Real smoke", "false": "False"}
_VERDICTS: dict[Verdict, str] = {"smoke": "Smoke", "false": "False alarm"}
_RAISERS: dict[Raisers, str] = {"champion": "Champion's", "one": "Only one version", "shadow": "Shadow's"}

store = Alarms(database())


@st.cache_data(max_entries=100, ttl=600, show_spinner=False)
def picture_of(alarm: str, moment: Moment) -> bytes:
    picture = store.picture(alarm, moment)
    return with_findings(picture.jpeg, picture.reply, _PICTURE_SIDE)


def review(alarm: AlarmRecord, verdict: Verdict | None) -> None:
    """`alarm` is as it was shown."""
    if visitor().may_act:
        try:
            store.review(alarm.id, verdict, visitor().name, seen=alarm.verdict)
        except PlumelineError as error:
            st.session_state["refusal"] = alarm.id, str(error)


def show_verdict(alarm: AlarmRecord) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        for verdict, label in _VERDICTS.items():
            st.button(
                label,
                key=f"{verdict}-{alarm.id}",
                type="primary" if alarm.verdict == verdict else "secondary",
                on_click=None if alarm.verdict == verdict else review,
                args=(alarm, verdict),
            )
        if alarm.verdict and alarm.reviewed:
            exported = ", and exported" if alarm.exported else ""
            st.text(f"Marked {alarm.verdict} by {alarm.reviewer} {ago(alarm.reviewed)}{exported}.")
            st.button("Undo", key=f"undo-{alarm.id}", type="tertiary", on_click=review, args=(alarm, None))


def who_raised(alarm: AlarmRecord) -> str:
    """Nothing where no shadow watched."""
    version = f", version {alarm.beside}," if alarm.beside else ""
    other = f"the {'champion' if alarm.shadow else 'shadow'}{version}"
    if alarm.twin:
        raisers = f"{other.capitalize()} raised it too."
    elif alarm.beside:
        raisers = f"{other.capitalize()} {'did not raise' if alarm.closed else 'has not raised'} it."
    else:
        return ""
    return f"The shadow raised this alarm, and told nobody. {raisers}" if alarm.shadow else raisers


def show_alarm(alarm: AlarmRecord) -> None:
    facts = (
        f"{local_time(alarm.confirmed)}, {ago(alarm.confirmed)}. "
        f"{'Closed' if alarm.closed else 'Still open'}, last seen {ago(alarm.end)}. "
        f"Highest {score_and_threshold(alarm.peak, alarm.threshold, 'confidence')}, "
        f"by {alarm.model.name} version {alarm.model.version}. Alarm {alarm.id}."
    )
    tone = "note" if alarm.verdict == "false" else "smoke" if alarm.verdict or not alarm.closed else "unsure"
    notice(tone, facts, alarm.camera)
    if raisers := who_raised(alarm):
        notice("note" if alarm.twin else "unsure", raisers)
    for column, (moment, caption) in zip(st.columns(len(_MOMENTS)), _MOMENTS.items(), strict=True):
        if moment in alarm.pictures:
            with suppress(NotFound):  # it was deleted a moment ago
                column.image(picture_of(alarm.id, moment), caption, width="stretch")
    show_verdict(alarm)


@st.fragment(run_every=_CHECK_SECONDS)
def offer_newer(camera: str | None, by: Raisers, newest: list[str]) -> None:
    """The list itself keeps still, or a click could land on another alarm."""
    with suppress(PlumelineError):
        has_newer = [alarm.id for alarm in store.page(camera, limit=1, by=by).alarms] > newest
        if has_newer and st.button("Show new alarms", type="primary"):
            trail.clear()
            st.rerun()


def choose_raisers() -> Raisers:
    linked = [raisers for raisers in _RAISERS if raisers == st.query_params.get("by")]
    options = list(_RAISERS)
    chosen = st.pills(
        "Raised by",
        options,
        default=(linked or options)[0],
        required=True,
        format_func=_RAISERS.__getitem__,
        on_change=trail.clear,
    )
    return chosen or "champion"


st.title("Alarms", anchor=False)
stop_strangers("see the alarms")
trail = st.session_state.setdefault("alarm_trail", [])  # the `after` of each page up to this one
counts_by = {raisers: store.counts(raisers) for raisers in _RAISERS}
names = sorted({name for counts in counts_by.values() for name in counts})
with st.container(horizontal=True, vertical_alignment="bottom"):
    asked = st.query_params.get("camera")
    camera = st.selectbox(
        "Camera",
        names,
        names.index(asked) if asked in names else None,
        placeholder="All cameras",
        key="alarm_camera",
        on_change=trail.clear,
        width=260,
    )
    wanted = st.pills("Review", list(_REVIEWS), format_func=_REVIEWS.__getitem__, on_change=trail.clear)
    by = choose_raisers() if counts_by["shadow"] or counts_by["one"] else "champion"
    offer_newer(camera, by, [alarm.id for alarm in store.page(camera, limit=1, by=by).alarms])
counts = counts_by[by]
totals = {
    kind: sum(counts[name].get(kind, 0) for name in counts if camera in (None, name)) for kind in _REVIEWS
}
st.text(f"{totals['unreviewed']:,} to review, {totals['smoke']:,} real and {totals['false']:,} false.")
if by == "champion" and (disputed := sum(own.get("unreviewed", 0) for own in counts_by["one"].values())):
    st.html(
        f'<a href="alarms?by=one" target="_self">{disputed:,} that only one version raised, to review</a>'
    )

page = store.page(camera, review=wanted, after=trail[-1] if trail else None, limit=_PER_PAGE, by=by)
refused, refusal = st.session_state.pop("refusal", (None, None))
if refusal and refused not in {alarm.id for alarm in page.alarms}:
    notice("problem", refusal)
if not page.alarms:
    notice("note", "No alarm fits." if names else "No camera has raised an alarm.")
for alarm in page.alarms:
    with st.container(border=True, key=f"alarm-{alarm.id}"):
        show_alarm(alarm)
        if alarm.id == refused:
            notice("problem", refusal)
with st.container(horizontal=True):
    if trail:
        st.button("Newer", on_click=trail.pop)
    if page.next:
        st.button("Older", on_click=trail.append, args=(page.next,))
