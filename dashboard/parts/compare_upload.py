"""Versions side by side on an upload."""

from collections.abc import Sequence
from statistics import median

import streamlit as st

from parts import charts
from parts.notices import friendly_errors, notice
from parts.uploads import choose_files, client, progress
from plumeline.core.prediction import Reply
from plumeline.media import images, overlay
from plumeline.workflows import findings
from plumeline.workflows.highlights import widest_differences
from plumeline.workflows.trial import Clip, Photo


def _caption(reply: Reply) -> str:
    verdict = "smoke" if reply.smoke else "no smoke"
    return f"**Version {reply.model.version}** · {verdict} · score {reply.score:.0%}"


def _on_photo(photo: Photo, model: str, numbers: Sequence[int]) -> None:
    with st.spinner("Asking each version. One that is not loaded takes a few seconds."):
        replies = [photo.look(client(), model, number) for number in numbers]
    for column, reply in zip(st.columns(len(replies)), replies, strict=True):
        column.image(photo.drawn(reply), width="stretch")
        column.caption(f"{_caption(reply)} · {reply.time * 1000:.0f} ms")
    st.subheader("Where they disagree", anchor=False)
    for column, other in zip(st.columns(len(replies)), replies[1:], strict=False):
        picture, share = overlay.disagreement(photo.pixels, replies[0], other)
        column.image(images.encode(picture, ".jpg"), width="stretch")
        column.caption(
            f"Orange: only version {numbers[0]}. Blue: only version {other.model.version}. Green: both. "
            f"They differ on {share:.0%} of what they marked."
        )


def _on_clip(clip: Clip, model: str, numbers: Sequence[int]) -> None:
    watches = {}
    for number in numbers:
        with progress(f"Version {number} is watching") as tell:
            watches[f"Version {number}"] = clip.watch(client(), model, tell, number)
    every = list(watches.values())
    notice("note", findings.who_alarmed_first(every))
    if damage := next((watch.damage for watch in every if watch.damage), None):
        notice("unsure", damage)
    charts.timeline(watches)
    st.caption(
        " · ".join(
            f"{name}: {1000 * median(line.latency for line in w.lines):.0f} ms a frame"
            for name, w in watches.items()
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
