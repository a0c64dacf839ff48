"""Each upload's verdict, as a card.

Until a run ends, Streamlit shows what the last one drew. So every card is laid out before anything slow is
done, and one whose results are not yet known says so.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import cycle
from weakref import WeakKeyDictionary

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from plumeline.media import overlay

from logic.findings import NOT_CHECKED, Finding, notes_on
from logic.highlights import key_frames
from logic.refs import Ref
from logic.reports import Report, check
from logic.trial import Clip, Playback
from logic.upload import Upload
from parts.notices import explain, notice, show_finding, show_score, try_again, waiting
from parts.player import COLOURS, clip_area, player, still
from parts.uploads import ask_interval, client, remove

Settings = tuple[int, float | None]
"""The sensitivity, and a clip's interval."""


@dataclass(frozen=True)
class _Card:
    settings: Settings
    report: Report
    pictures: dict[Ref, bytes] = field(default_factory=dict)
    playback: Playback | None = None


def _cards() -> WeakKeyDictionary[Upload, _Card]:
    return st.session_state.setdefault("cards", WeakKeyDictionary())


def _forget(upload: Upload) -> None:
    upload.jobs.forget_failures()
    _cards().pop(upload, None)


def _work_out(upload: Upload, settings: Settings, place: DeltaGenerator) -> _Card:
    try:
        report = check(upload, client(), settings[0], waiting(place))
        if not (report.replies or report.results):
            return _Card(settings, report)
        if isinstance(media := upload.media, Clip):
            results, step = (
                list(report.results.values()),
                waiting(place, report.finding.headline, report.finding.tone),
            )
            stills = [moment[0] for moment in key_frames(results)]
            return _Card(settings, report, playback=media.playback(results, stills, step))
        pictures = map(media.drawn, report.replies.values(), cycle(COLOURS.values()))
        return _Card(settings, report, dict(zip(report.replies, pictures, strict=True)))
    except Exception as error:  # so that the other uploads are still checked
        return _Card(settings, Report(upload.name, Finding("problem", NOT_CHECKED, explain(error)), True))


def _downloads(upload: Upload, report: Report, drawings: Sequence[tuple[str, str, bytes]]) -> None:
    files: list[tuple[str, str, bytes | Callable[[], str]]] = [*drawings]
    files += [("JSON", "smoke.json", report.as_json), ("CSV", "smoke.csv", report.as_csv)]
    with st.container(horizontal=True):
        for label, ending, content in files:
            name, key = report.file_name(ending), f"{upload.id} {ending}"
            st.download_button(label, content, name, key=key, icon=":material/download:", on_click="ignore")


def _show_photo(upload: Upload, report: Report, pictures: dict[Ref, bytes]) -> None:
    grid, drawings = st.grid(2, min_column_width=300), []
    for ref, reply in report.replies.items():
        kind = "Boxes" if reply.coverage is None else "Outline"
        with grid.container(gap="xsmall"):
            st.image(pictures[ref], width="stretch")
            show_score(f"{kind} · {Ref(ref.model, reply.model.version).title}", reply.score, reply.threshold)
        drawings.append((f"{kind} · {ref.title}", f"{ref.model}.jpg", pictures[ref]))
    _downloads(upload, report, drawings)


def _show_clip(upload: Upload, report: Report, playback: Playback) -> None:
    results = list(report.results.values())
    if notes := notes_on(results):
        notice("note", notes)
    titles = [Ref(ref.model, result.summary.model.version).title for ref, result in report.results.items()]
    player(playback, dict(zip(titles, results, strict=True)))
    if moments := [moment for moment in key_frames(results) if moment[0].frame in playback.frames]:
        st.subheader("Key frames", anchor=False)
        with st.grid(4, min_column_width=130):
            for moment in moments:
                pixels = playback.frames[moment[0].frame]
                for line, colour in reversed(list(zip(moment, COLOURS.values(), strict=False))):
                    pixels = overlay.annotate(pixels, line, colour)
                still(pixels, moment[0].time)
    _downloads(upload, report, [("Video", "smoke.mp4", playback.video)])


def _show(upload: Upload, card: _Card) -> None:
    with clip_area(upload):
        show_finding(card.report.finding)
        if card.report.may_pass:
            try_again(upload.id, partial(_forget, upload))
        if card.playback:
            _show_clip(upload, card.report, card.playback)
        elif card.pictures:
            _show_photo(upload, card.report, card.pictures)


def show_cards(uploads: Sequence[Upload], sensitivity: int) -> list[Report]:
    unknown = []
    for upload in uploads:
        settings = sensitivity, upload.clip.interval if upload.clip else None
        with st.container(border=True, key=f"card-{upload.id}"):
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                st.text(upload.name, width="stretch")
                st.button("Remove", f"remove {upload.id}", on_click=remove, args=(upload,), type="tertiary")
            if (card := _cards().get(upload)) and card.settings == settings:
                with st.container():
                    _show(upload, card)
            else:
                waiting(place := st.empty())
                unknown.append((upload, settings, place))
            ask_interval(upload)
    for upload, settings, place in unknown:
        _cards()[upload] = card = _work_out(upload, settings, place)
        with place.container():
            _show(upload, card)
    return [_cards()[upload].report for upload in uploads]
