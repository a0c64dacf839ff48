"""A page's choices, which live in its URL: a link shares them, a reload keeps them, and Back undoes them.

Widgets only show them. Streamlit forgets a widget that is not drawn, and matches its options by label.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import streamlit as st

_SHARED = "model"
"""The choice that follows a visitor from page to page."""


def change(name: str, value: object, resets: Sequence[str] = ()) -> None:
    """For the next run of the page, as in a button's `on_click`. None returns a choice to its default."""
    text = ",".join(value) if isinstance(value, list) else None if value is None else str(value)
    st.session_state["changes"] |= dict.fromkeys(resets) | {name: text}


class Link:
    """Use as a context manager. All that one click changes becomes one step of the browser's history."""

    def __init__(self, page: str | None = None) -> None:
        """The choices of a named `page` come back when the visitor returns to it by the menu."""
        self._page = page
        self._left: dict[str | None, dict[str, str]] = st.session_state.setdefault("links", {})
        values = (st.query_params.to_dict() or self._as_left()) | st.session_state.setdefault("changes", {})
        self._values: dict[str, str] = {name: value for name, value in values.items() if value is not None}

    def _as_left(self) -> dict[str, str]:
        shared, own = self._left.get(None, {}), self._left.get(self._page, {})
        return own if own.get(_SHARED) == shared.get(_SHARED) else shared

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.publish()

    def publish(self) -> None:
        """Call this before anything slow, once the page's defaults are settled."""
        if self._values != st.query_params.to_dict():
            st.query_params.from_dict(self._values)
        st.session_state["changes"] = {}
        self._left[self._page] = dict(self._values)
        self._left[None] = {name: value for name, value in self._values.items() if name == _SHARED}

    def get(self, name: str, default: str | None = None) -> str | None:
        """A default goes into the link, so that it means the same later, when the default has changed."""
        return self._values.get(name) if default is None else self._values.setdefault(name, default)

    def bind(self, name: str, shown: object, resets: Sequence[str] = ()) -> dict[str, Any]:
        """The arguments that make a widget show this value, and write its changes to the link."""
        key = f"link {name}"
        st.session_state[key] = shown
        return {"key": key, "on_change": lambda: change(name, st.session_state[key], resets)}

    def choose(
        self,
        widget: Callable[..., object],
        label: str,
        name: str,
        titles: Mapping[str, str],
        default: str | None = None,
        resets: Sequence[str] = (),
        **options: Any,
    ) -> str | None:
        """One of the keys of `titles`, or None if the link names something else."""
        asked = self.get(name, default)
        chosen = asked if asked in titles else None
        widget(label, list(titles), format_func=titles.get, **self.bind(name, chosen, resets), **options)
        return chosen
