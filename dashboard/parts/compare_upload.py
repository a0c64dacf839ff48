"""Versions side by side on an upload."""

from collections.abc import Mapping
from itertools import cycle
from statistics import median

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from plumeline.core.errors import PlumelineError
from plumeline.media import images, overlay
from plumeline.schema.prediction import Reply

from logic import findings
from logic.highlights import disagreements, widest
from logic.refs import Ref
from logic.trial import Clip, Photo
from logic.upload import Upload
from logic.wording import may_pass
from parts.notices import friendly_errors, notice, show_finding, show_score, try_again, waiting
from parts.player import COLOURS, clip_area, player, still
from parts.uploads import ask_interval, choose_files, client

Names = Mapping[Ref, str]


def _verdict(name: str, reply: Reply) -> str:
    return f"{name} · {'smoke' if reply.smoke else 'cannot see' if reply.cannot_see else 'no smoke'}"


def _show_failures(upload: Upload, failures: Mapping[Ref, PlumelineError]) -> None:
    if failures:
        notice("problem", findings.failures_in_words(failures))
    if any(map(may_pass, failures.values())):
        try_again("versions", upload.jobs.forget_failures)


def _show_overlap(photo: Photo, replies: Mapping[str, Reply]) -> None:
    (first_name, first), *others = replies.items()
    st.subheader("Where they disagree", anchor=False)
    grid = st.grid(len(replies), min_column_width=240)
    for name, other in others:
        with grid.container(gap="xsmall"):
            if not (first.smoke or other.smoke):
                st.text(f"Nowhere: neither {first_name} nor {name} marked anything.")
                continue
            picture, share = overlay.disagreement(photo.pixels, first, other)
            st.image(images.encode(picture, ".jpg"), width="stretch")
            st.text(
                f"Orange: only {first_name}. Blue: only {name}. Green: both. "
                f"They differ on {share:.0%} of what they marked."
            )


def _on_photo(upload: Upload, photo: Photo, names: Names, place: DeltaGenerator) -> None:
    answers = photo.answers(client(), list(names), waiting(place))
    replies = {names[ref]: reply for ref, reply in answers.results.items()}
    with place.container():
        _show_failures(upload, answers.failures)
        grid = st.grid(len(names), min_column_width=240)
        for name, reply in replies.items():
            with grid.container(gap="xsmall"):
                st.image(photo.drawn(reply), width="stretch")
                show_score(
                    f"{_verdict(name, reply)} · {reply.time * 1000:.0f} ms", reply.score, reply.threshold
                )
        if len(replies) > 1:
            _show_overlap(photo, replies)


def _on_clip(upload: Upload, clip: Clip, names: Names, place: DeltaGenerator) -> None:
    step = waiting(place)
    answers = clip.answers(client(), list(names), step)
    results = {names[ref]: result for ref, result in answers.results.items()}
    every = list(results.values())
    differing = disagreements(every)
    moments = widest(differing, every)
    playback = clip.playback(every, [moment[0] for moment in moments], step)
    with place.container(), clip_area(upload):
        _show_failures(upload, answers.failures)
        show_finding(findings.who_alarmed_first(results))
        if gaps := f"{findings.not_seen(every)} {findings.notes_on(every)}".strip():
            notice("unsure", gaps)
        player(playback, results)
        speeds = {name: median(line.latency for line in result.lines) for name, result in results.items()}
        st.text(" · ".join(f"{name}: {1000 * seconds:.0f} ms a frame" for name, seconds in speeds.items()))
        if len(results) < 2:
            return
        st.subheader("Where they differ most", anchor=False)
        frames = f"of the {min(len(result.lines) for result in every)} frames that were looked at"
        st.text(f"In {len(differing) or 'none'} {frames}, they differ on whether there is smoke or where.")
        for moment in (moment for moment in moments if moment[0].frame in playback.frames):
            grid = st.grid(len(moment), min_column_width=150)
            for name, line, colour in zip(results, moment, cycle(COLOURS.values()), strict=False):
                with grid.container(gap="xsmall"):
                    still(overlay.annotate(playback.frames[line.frame], line, colour), line.time)
                    show_score(_verdict(name, line), line.score, line.threshold)


def _choose_one(uploads: list[Upload]) -> Upload:
    """The newest, until the visitor picks another. Numbers keep files of one name apart."""
    labels = {upload.id: f"{number}. {upload.name}" for number, upload in enumerate(uploads, 1)}
    key = f"file {uploads[0].id} {len(uploads)}"
    chosen = st.selectbox(
        "File", labels, format_func=labels.__getitem__, key=key, persist_state="session", width=420
    )
    return next(upload for upload in uploads if upload.id == chosen)


def compare_on_upload(names: Names) -> None:
    if not (uploads := choose_files()):
        return
    upload = _choose_one(uploads)
    with st.container(key="results"):
        place = st.empty()
        ask_interval(upload)
    try:
        if isinstance(media := upload.media, Photo):
            _on_photo(upload, media, names, place)
        else:
            _on_clip(upload, media, names, place)
    except Exception:
        with place.container(), friendly_errors(findings.NOT_CHECKED, "upload", upload.jobs.forget_failures):
            raise
