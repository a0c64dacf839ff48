"""What `plumeline predict` says of each file."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from plumeline.cli.batch.runner import Result
from plumeline.schema.prediction import Reply, in_words
from plumeline.schema.video_lines import Summary

_MOST_LISTED = 20


def _of_picture(reply: Reply) -> str:
    details = [f"score {reply.score:.2f}"]
    if reply.ignored:
        details.append(f"{len(reply.ignored)} found in ignored zones")
    if reply.blind:
        details.append(f"the picture is {in_words([reply.blind])}")
    return f"{'smoke' if reply.smoke else 'no smoke'} ({'; '.join(details)})"


def _of_clip(result: Result, summary: Summary) -> str:
    if summary.alarms:
        outcome = f"alarm from {summary.alarm_times()}"
    elif result.error or summary.blind:
        outcome = "only partly seen; no alarm in that part"
    else:
        outcome = "no alarm"
    smoky = sum(line.smoke for line in result.frames)
    counts = [f"smoke in {smoky} of {summary.frames - summary.blind_frames} frames seen"]
    if summary.blind:
        counts.append(f"{summary.blind_frames} more were blind")
    if result.frames and (skipped := result.frames[-1].frame + 1 - summary.frames):
        counts.append(f"{skipped} between them were not sampled")
    lines = [f"{outcome} ({'; '.join(counts)})", *filter(None, [summary.blind_note(), *summary.notes])]
    return "\n  ".join(lines)


def verdict(result: Result) -> str | None:
    """None where there is only the error to tell."""
    if summary := result.summary:
        return None if summary.cannot_see else _of_clip(result, summary)
    if first := next((line for line in result.frames if line.alarm), None):
        return f"alarm at {first.time:.1f} s, before the reply broke off"
    reply = None if result.error else result.lines[-1]
    return _of_picture(reply) if isinstance(reply, Reply) else None


def skipped_files(files: Sequence[Path]) -> str:
    """By name, and by suffix where there are many."""
    lines = [f"Skipped {len(files)} that cannot be read as an image or a video:"]
    lines += [f"  {file}" for file in files[:_MOST_LISTED]]
    rest = Counter(file.suffix.lower() or "no suffix" for file in files[_MOST_LISTED:])
    lines += [f"  and {count} more with {suffix}" for suffix, count in rest.most_common()]
    return "\n".join(lines)
