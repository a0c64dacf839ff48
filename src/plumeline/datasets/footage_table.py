"""`footage.csv`, as people and spreadsheets save it. A value that could mean two things is refused."""

import csv
import io
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from plumeline.core.errors import InvalidDataset

TABLE = "footage.csv"
_COLUMNS = ("path", "camera", "interval", "onset")
_HEADER = ",".join(_COLUMNS)
_NUMBER = re.compile(r"\+?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
_MAYBE_THOUSANDS = {",": re.compile(r"[1-9]\d{0,2},\d{3}"), ";": re.compile(r"[1-9]\d{0,2}[.,]\d{3}")}
_DELIMITERS = ",;\t"


@dataclass(frozen=True)
class Row:
    where: str
    path: str
    camera: str
    interval: float | None
    onset: float | None


def _cells(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not empty, with its line."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        if any(cells := [cell.strip() for cell in row]):
            yield reader.line_num, cells


def _header(file: Path, text: str) -> tuple[str, list[str], Iterator[tuple[int, list[str]]]]:
    """The delimiter, the columns' names, and the rows below them. A title may stand above."""
    for delimiter in _DELIMITERS:
        rows = _cells(text, delimiter)
        for line, cells in rows:
            names = [cell.lower() for cell in cells]
            if not {"path", "onset"} <= set(names):
                continue
            if wrong := [column for column in _COLUMNS if names.count(column) != 1]:
                raise InvalidDataset(f"{file}, line {line}: it needs one column {wrong[0]}. Write {_HEADER}.")
            return delimiter, names, rows
    raise InvalidDataset(f"{file} has no header with these columns, which it needs: {_HEADER}.")


def _seconds(where: str, column: str, text: str, delimiter: str) -> float | None:
    if not text:
        return None
    if _MAYBE_THOUSANDS.get(delimiter, _MAYBE_THOUSANDS[","]).fullmatch(text):
        raise InvalidDataset(
            f"{where}: the {column} {text} could have thousands or decimals. "
            "Write it with no separator, or with two decimals."
        )
    if not _NUMBER.fullmatch(text) or not math.isfinite(seconds := float(text.replace(",", "."))):
        empty = "there is no smoke" if column == "onset" else "a video has its own times"
        raise InvalidDataset(
            f"{where}: the {column} is {text[:40]!r}. "
            f"Write seconds, such as 90 or 0.5, or nothing if {empty}."
        )
    return seconds


def _row(where: str, names: list[str], cells: list[str], delimiter: str) -> Row:
    if len(cells) <= max(map(names.index, _COLUMNS)) or any(cells[len(names) :]):
        raise InvalidDataset(
            f"{where}: it has {len(cells)} values, and the header has {len(names)}. "
            f"Keep the {delimiter!r} before an empty value, and quote a value that holds one."
        )
    values = dict(zip(names, cells, strict=False))
    if not (path := values["path"]):
        raise InvalidDataset(f"{where}: the path is empty. Name a video or a folder of pictures.")
    interval, onset = (_seconds(where, name, values[name], delimiter) for name in ("interval", "onset"))
    if interval == 0:
        raise InvalidDataset(f"{where}: the interval is 0. Write the seconds between two pictures.")
    return Row(where, path, values["camera"] or path, interval, onset)


def read_table(file: Path) -> list[Row]:
    try:
        delimiter, names, rows = _header(file, file.read_bytes().decode("utf-8-sig"))
        return [_row(f"{file}, line {line}", names, cells, delimiter) for line, cells in rows]
    except UnicodeDecodeError:
        raise InvalidDataset(f"{file} is not plain text in UTF-8. Save it as CSV UTF-8.") from None
    except csv.Error as error:
        raise InvalidDataset(f"{file} is not a CSV file ({error}). Save it as CSV UTF-8.") from None
