"""Refusing work at once when there is too much of it."""

from collections.abc import Iterator
from contextlib import contextmanager

from plumeline.core.errors import Overloaded


class Admission:
    def __init__(self, what: str, limit: int) -> None:
        self._what, self._limit, self._admitted = what, limit, 0

    @contextmanager
    def place(self) -> Iterator[None]:
        if self._admitted >= self._limit:
            raise Overloaded(
                f"This node is already working on {self._limit} {self._what}. Try again shortly."
            )
        self._admitted += 1
        try:
            yield
        finally:
            self._admitted -= 1
