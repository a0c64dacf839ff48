"""Versions side by side on an upload."""

from collections.abc import Sequence
from statistics import median

import streamlit as st

from plumeline.media import images, overlay
from plumeline.schema.prediction import Reply

from logic import findings
from logic.highlights import widest_differences
from logic.trial import Clip, Photo, check_seen
from parts import charts
from parts.notices import friendly_errors, notice
from parts.uploads import choose_files, client, progress


def _caption(reply: Reply) -> str:
    verdict = "smoke" if reply.smoke else "cannot see" if reply.cannot_see else "no smoke"
    return f"**Version {reply.model.version}** · {verdict} · score {reply.score:.0%}"


def _on_photo(photo: Photo, model: str, numbers: Sequence[int]) -> None:
    with st.spinner("Asking each version. One that is not loaded takes a few seconds."):
        looks = photo.replies(client(), [(model, number) for number in numbers])
    for column, number, reply in zip(st.columns(len(looks)), numbers, looks, strict=True):
        column.image(photo.drawn(reply), width="stretch")
        if reply:
            column.caption(f"{_caption(reply)} · {reply.time * 1000:.0f} ms")
        else:
            column.caption(f"**Version {number}** · cannot see")
    if len(replies := [reply for reply in looks if reply]) < 2:
        return
    st.subheader("Where they disagree", anchor=False)
    for column, other in zip(st.columns(len(replies)), replies[1:], strict=False):
        picture, share = overlay.disagreement(photo.pixels, replies[0], other)
        column.image(images.encode(picture, ".jpg"), width="stretch")
        column.caption(
            f"Orange: only version {replies[0].model.version}. Blue: only version {other.model.version}. "
            f"Green: both. They differ on {share:.0%} of what they marked."
        )


def _on_clip(clip: Clip, model: str, numbers: Sequence[int]) -> None:
    outcomes = {}
    for number in numbers:
        with progress(f"Version {number} is watching") as tell:
            outcomes[f"Version {number}"] = clip.analyse(client(), model, tell, number)
    every = list(outcomes.values())
    check_seen(every)
    notice("note", f"{findings.who_alarmed_first(every)} {findings.notes_on(every)}")
    if gaps := findings.not_seen(every):
        notice("unsure", gaps)
    charts.timeline(outcomes)
    st.caption(
        " · ".join(
            f"{name}: {1000 * median(line.latency for line in w.lines):.0f} ms a frame"
            for name, w in outcomes.items()
        )
    )
    st.subheader("Where they differ most", anchor=False)
    moments = widest_differences(every)
    for moment, pixels in zip(moments, clip.frames([moment[0] for moment in moments]), strict=False):
        for column, line in zip(st.columns(len(moment)), moment, strict=True):
            column.image(images.encode(overlay.annotate(pixels, line), ".jpg"), width="stretch")
            column.caption(f"{_caption(line)} · at {findings.clock(line.time)}")


def compare_on_upload(model: str, numbers: Sequence[int]) -> None:
    for choice in choose_files("compare", several=False):
        with friendly_errors("This could not be checked"):
            if isinstance(opened := choice.open(), Photo):
                _on_photo(opened, model, numbers)
            else:
                _on_clip(opened, model, numbers)
