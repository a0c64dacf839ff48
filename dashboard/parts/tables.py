"""Tables that wrap their text and fit a phone, which Streamlit's grid does not. All of it stays text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import TypeVar

import streamlit as st

T = TypeVar("T")


@dataclass(frozen=True)
class Cell:
    text: str
    note: str = ""
    """In small type below it."""
    link: str = ""
    more: tuple[str, str] | None = None
    """A summary, and the text that it unfolds."""


def _html(cell: Cell | str) -> str:
    if isinstance(cell, str):
        return escape(cell)
    html = escape(cell.text)
    if cell.link:
        html = f'<a href="{escape(cell.link)}" target="_blank">{html}</a>'
    if cell.note:
        html += f"<small>{escape(cell.note)}</small>"
    if cell.more:
        html += "<details><summary>{}</summary>{}</details>".format(*map(escape, cell.more))
    return html


def table(rows: Sequence[Mapping[str, Cell | str]], side_by_side: bool = False) -> None:
    """On a phone each row becomes a card, unless its cells are to be compared `side_by_side`."""
    columns = [name for name in rows[0] if any(_html(row[name]) for row in rows)]

    def cell(row: Mapping[str, Cell | str], name: str) -> str:
        html = _html(row[name])
        return f'<td data-label="{escape(name)}">{html and f"<div>{html}</div>"}</td>'

    head = "".join(f"<th>{escape(name)}</th>" for name in columns)
    body = "".join(f"<tr>{''.join(cell(row, name) for name in columns)}</tr>" for row in rows)
    kind = "figures" if side_by_side else "cards"
    st.html(
        f'<div class="table {kind}"><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>'
    )


def paged(items: Sequence[T], key: str, size: int = 10) -> Sequence[T]:
    """The chosen page of them, with the control to choose it where there are several."""
    pages = -(-len(items) // size)
    page = st.pagination(pages, key=key, persist_state="session") if pages > 1 else 1
    return items[(page - 1) * size : page * size]
