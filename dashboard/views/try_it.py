"""Upload something, and get a plain verdict."""

from collections.abc import Callable, Sequence
from functools import partial

import streamlit as st

from plumeline.media import images, overlay

from logic import findings
from logic.highlights import key_frames
from logic.trial import NEUTRAL, Clip, Photo, check_seen
from parts.notices import friendly_errors, notice
from parts.uploads import Choice, choose_files, client, progress

MODELS = {"dcnfyolo": "Boxes", "bepanet": "Outline"}
COLOURS = overlay.ORANGE, overlay.BLUE


def downloads(choice: Choice, files: Sequence[tuple[str, str, bytes | Callable[[], str]]]) -> None:
    with st.container(horizontal=True):
        for label, name, content in files:
            st.download_button(
                label, content, name, key=f"{choice.id} {name}", icon=":material/download:", on_click="ignore"
            )


def show_photo(choice: Choice, photo: Photo, sensitivity: int) -> None:
    answers = photo.replies(client(), [(model, None) for model in MODELS], sensitivity)
    replies = [reply for reply in answers if reply]
    finding = findings.photo_finding(answers)
    pictures = list(map(photo.drawn, answers, COLOURS))
    notice(finding.tone, finding.detail, finding.headline)
    for column, title, reply, picture in zip(st.columns(2), MODELS.values(), answers, pictures, strict=True):
        column.image(picture, width="stretch")
        if reply:
            model = f"{reply.model.name} version {reply.model.version}"
            column.caption(f"**{title}** · smoke score {reply.score:.0%} · {model}")
        else:
            column.caption(f"**{title}** · cannot see")
    downloads(
        choice,
        [
            ("Boxes", "smoke-boxes.jpg", pictures[0]),
            ("Outline", "smoke-outline.jpg", pictures[1]),
            ("JSON", "smoke.json", partial(findings.as_json, photo.name, replies)),
            ("CSV", "smoke.csv", partial(findings.as_csv, photo.name, replies)),
        ],
    )


def show_clip(choice: Choice, clip: Clip, sensitivity: int) -> None:
    results = st.container()  # above the option, which few clips need
    interval = st.number_input(
        "Real seconds between frames",
        0.001,
        86400.0,
        None,
        1.0,
        "%g",
        key=f"{choice.id} interval",
        placeholder="As the file says",
        help="For a time-lapse. Times are then real ones, and more of its frames are looked at.",
        width=260,
    )
    with results:
        show_analysis(choice, clip, sensitivity, interval)


def show_analysis(choice: Choice, clip: Clip, sensitivity: int, interval: float | None) -> None:
    from parts import charts  # Altair and pandas would slow the first page

    outcomes = []
    for step, model in enumerate(MODELS, 1):
        with progress(f"Looking for smoke ({step} of {len(MODELS)})") as tell:
            outcomes.append(clip.analyse(client(), model, tell, sensitivity=sensitivity, interval=interval))
    check_seen(outcomes)
    finding = findings.clip_finding(outcomes)
    notice(finding.tone, finding.detail, finding.headline)
    if notes := findings.notes_on(outcomes):
        notice("note", notes)
    left, right = st.columns(2)
    with right:
        charts.timeline(dict(zip(MODELS.values(), outcomes, strict=True)))
    with left:
        with progress("Drawing the results") as tell:
            copy = clip.annotated(outcomes, tell)
        st.video(copy, autoplay=True, muted=True)
    if moments := key_frames(outcomes):
        st.subheader("Key frames", anchor=False)
        for column, moment, pixels in zip(
            st.columns(4), moments, clip.frames([m[0] for m in moments]), strict=False
        ):
            drawn = overlay.annotate(overlay.annotate(pixels, moment[1], COLOURS[1]), moment[0], COLOURS[0])
            column.image(images.encode(drawn, ".jpg"), findings.clock(moment[0].time), width="stretch")
    downloads(
        choice,
        [
            ("Video", "smoke.mp4", copy),
            ("JSON", "smoke.json", partial(findings.as_json, clip.name, outcomes=outcomes)),
            (
                "CSV",
                "smoke.csv",
                partial(findings.as_csv, clip.name, [line for w in outcomes for line in w.lines]),
            ),
        ],
    )


st.title("Is there smoke?", anchor=False)
st.write("Drop in photos or a video. Two models look: one draws boxes, and the other traces the outline.")
if choices := choose_files("try", several=True):
    sensitivity = st.slider(
        "Sensitivity",
        0,
        100,
        NEUTRAL,
        5,
        help="Higher finds fainter smoke, with more false alarms.",
        width=420,
    )
    for choice in choices:
        with st.container(border=True):
            st.text(choice.name)
            with friendly_errors("This could not be checked"):
                if isinstance(opened := choice.open(), Photo):
                    show_photo(choice, opened, sensitivity)
                else:
                    show_clip(choice, opened, sensitivity)
st.caption("Your files are not kept. This is not a certified fire alarm.")
