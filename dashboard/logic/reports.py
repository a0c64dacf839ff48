"""What the live models made of an upload, and that as files to download."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath

from plumeline.client import Client
from plumeline.core.errors import PlumelineError
from plumeline.schema.prediction import Reply
from plumeline.schema.video_lines import FrameLine

from logic.findings import NOT_CHECKED, Finding, clip_finding, photo_finding
from logic.refs import Ref
from logic.trial import ClipResult, Photo, Step
from logic.upload import Upload
from logic.wording import clock, may_pass, plain

_BOX_COLUMNS = ["x", "y", "width", "height", "confidence"]
_COLUMNS = ["file", "model", "version", "time", "smoke", "score", "coverage", *_BOX_COLUMNS, "blind"]


def spreadsheet(rows: Iterable[Sequence[object]]) -> str:
    """CSV in which text stays text, even where it starts like a formula."""

    def quoted(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@")) else cell

    csv.writer(text := io.StringIO()).writerows(map(quoted, row) for row in rows)
    return text.getvalue()


@dataclass(frozen=True)
class Report:
    name: str
    finding: Finding
    may_pass: bool
    """Whether something failed that may work at another try."""
    replies: dict[Ref, Reply] = field(default_factory=dict)
    """For a photo."""
    results: dict[Ref, ClipResult] = field(default_factory=dict)
    """For a clip."""

    def file_name(self, ending: str) -> str:
        """With the upload's own suffix, so that a.jpg and a.png do not share one."""
        path = PurePath(self.name)
        return "-".join(filter(None, [path.stem, path.suffix[1:], ending]))

    @property
    def alarms(self) -> str:
        """When each model had one on."""
        return "; ".join(
            f"{ref.title} {clock(onset)} to {clock(end)}"
            for ref, result in self.results.items()
            for onset, end in result.summary.alarm_spans()
        )

    def as_json(self) -> str:
        results = [reply.model_dump(exclude_none=True) for reply in self.replies.values()]
        for result in self.results.values():
            summary = result.summary.model_dump(
                include={"model", "alarms", "blind", "notes"}, exclude_none=True
            )
            frames = [line.model_dump(exclude_none=True) for line in result.lines]
            results.append(summary | {"error": result.damage, "frames": frames})
        verdict = {"verdict": self.finding.headline, "detail": self.finding.detail}
        return json.dumps({"file": self.name, **verdict, "results": results})

    def as_csv(self) -> str:
        """A row for each prediction, or for each picture that has none. `smoke` is empty if unknown."""
        rows: list[Sequence[object]] = [[*_COLUMNS, "threshold", "alarm"]]
        lines = [line for result in self.results.values() for line in result.lines]
        for reply in (*self.replies.values(), *lines):
            time, alarm = (reply.time, reply.alarm) if isinstance(reply, FrameLine) else (None, None)
            smoke = None if reply.cannot_see else reply.smoke
            start = [
                self.name,
                reply.model.name,
                reply.model.version,
                time,
                smoke,
                reply.score,
                reply.coverage,
            ]
            boxes = [[getattr(found, name) for name in _BOX_COLUMNS] for found in reply.predictions]
            for box in boxes or [[None] * len(_BOX_COLUMNS)]:
                rows.append([*start, *box, reply.blind, reply.threshold, alarm])
        return spreadsheet(rows)

    def summary(self) -> dict[str, object]:
        """One row. A clip's score is its highest."""
        row: dict[str, object] = {
            "file": self.name,
            "verdict": self.finding.headline,
            "detail": self.finding.detail,
            "alarms": self.alarms,
        }
        peaks = [max(result.lines, key=lambda line: line.score) for result in self.results.values()]
        for reply in (*self.replies.values(), *peaks):
            facts = {"version": reply.model.version, "score": reply.score, "threshold": reply.threshold}
            row |= {f"{reply.model.name} {name}": value for name, value in facts.items()}
        return row


def summary_csv(reports: Sequence[Report]) -> str:
    rows = [report.summary() for report in reports]
    columns = list(dict.fromkeys(column for row in rows for column in row))
    return spreadsheet([columns, *([row.get(column) for column in columns] for row in rows)])


def check(upload: Upload, client: Client, sensitivity: int, step: Step) -> Report:
    try:
        media = upload.media
        champions = upload.champions(client, step)
        if isinstance(media, Photo):
            photo = media.answers(client, champions, step, sensitivity)
            again = any(map(may_pass, photo.failures.values()))
            return Report(upload.name, photo_finding(photo), again, replies=photo.results)
        clip = media.answers(client, champions, step, sensitivity)
        again = any(map(may_pass, clip.failures.values()))
        return Report(upload.name, clip_finding(clip), again, results=clip.results)
    except PlumelineError as error:
        return Report(upload.name, Finding("problem", NOT_CHECKED, plain(error)), may_pass(error))
