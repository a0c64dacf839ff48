"""Work that outlives a run of the page. Streamlit abandons a run at each click, and a job goes on."""

import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import CancelledError, Future, wait
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from plumeline.core.errors import PlumelineError

from logic.wording import plain

T = TypeVar("T")
Progress = Callable[[float], object]
"""Is told the share that is done."""
_TELL_SECONDS = 0.25


class Job(Generic[T]):
    def __init__(self, work: Callable[[Progress], T]) -> None:
        self._future: Future[T] = Future()
        self._share = 0.0
        self._cancelled = False
        self.started = time.monotonic()
        threading.Thread(target=self._run, args=[work], daemon=True).start()

    def _run(self, work: Callable[[Progress], T]) -> None:
        try:
            self._future.set_result(work(self._tell))
        except Exception as error:
            self._future.set_exception(error)

    def _tell(self, share: float) -> None:
        if self._cancelled:
            raise CancelledError
        self._share = share

    def cancel(self) -> None:
        """It stops when it next tells its progress."""
        self._cancelled = True

    def ends_within(self, seconds: float) -> bool:
        return bool(wait([self._future], max(0, seconds)).done)

    @property
    def failed(self) -> bool:
        return self._future.done() and self._future.exception() is not None

    def result(self, progress: Progress = lambda share: None) -> T:
        while not self.ends_within(_TELL_SECONDS):
            progress(self._share)
        return self._future.result()


class Jobs:
    """Each is done once. A failure stands until it is forgotten, so a redraw does not wait for it again."""

    def __init__(self) -> None:
        self._jobs: dict[Hashable, Job[Any]] = {}

    def result(self, key: Hashable, work: Callable[[Progress], T], progress: Progress) -> T:
        if key not in self._jobs:
            self._jobs[key] = Job(work)
        return self._jobs[key].result(progress)

    def forget_failures(self) -> None:
        self._jobs = {key: job for key, job in self._jobs.items() if not job.failed}

    def cancel(self) -> None:
        for job in self._jobs.values():
            job.cancel()


@dataclass(frozen=True)
class Reading(Generic[T]):
    """A value, or else why there is none."""

    value: T | None = None
    problem: str = ""


class Poll(Generic[T]):
    """Asks a service again and again, one question at a time, and waits only so long for an answer."""

    def __init__(self, service: str, ask: Callable[[], T], patience: float) -> None:
        self._ask = ask
        self._patience = patience
        self._silence: Reading[T] = Reading(problem=f"{service} is not answering.")
        self._job = self._start()
        self._is_read = False
        self.shown = self._silence
        """What `read` last gave."""

    def _start(self) -> Job[T]:
        return Job(lambda _: self._ask())

    def _time_left(self) -> float:
        return self._job.started + self._patience - time.monotonic()

    def _reading(self) -> Reading[T]:
        if not self._job.ends_within(self._time_left()):
            return self._silence
        try:
            return Reading(self._job.result())
        except PlumelineError as error:
            return Reading(problem=plain(error))

    def read(self) -> Reading[T]:
        """The answer to a new question, unless the last is still open."""
        if self._is_read and self._job.ends_within(0):
            self._job = self._start()
        self._is_read = True
        self.shown = self._reading()
        return self.shown

    def has_news(self) -> bool:
        """Whether an answer differs from the one that is shown. This never waits."""
        if not self._job.ends_within(0):
            return self._time_left() <= 0 and self.shown != self._silence
        if self._reading() != self.shown:
            self._is_read = False
            return True
        self._job = self._start()
        return False
