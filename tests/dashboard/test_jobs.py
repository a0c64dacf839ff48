import threading

import pytest
from support.servers import eventually

from plumeline.core.errors import Unavailable

from logic.jobs import Jobs, Poll, Reading


def test_a_job_goes_on_when_its_page_is_abandoned_and_is_done_once():
    jobs, go, calls = Jobs(), threading.Event(), []

    def work(progress):
        calls.append(go.wait())
        return "done"

    def abandon(share):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        jobs.result("key", work, abandon)
    go.set()
    assert jobs.result("key", work, print) == "done" and len(calls) == 1


def test_a_failure_stands_until_it_is_forgotten():
    jobs = Jobs()
    for work in (lambda _: 1 / 0, lambda _: 1):
        with pytest.raises(ZeroDivisionError):
            jobs.result("key", work, print)
    jobs.forget_failures()
    assert jobs.result("key", lambda _: 1, print) == 1


def test_a_poll_tells_of_changes_failures_and_silence():
    awake, answers = threading.Event(), [1]

    def ask():
        awake.wait()
        if not answers:
            raise Unavailable("It is down. Start it with plumeline up.")
        return answers[0]

    poll = Poll("MLflow", ask, patience=0.5)
    assert poll.read() == Reading(problem="MLflow is not answering.") and not poll.has_news()
    changes = {
        awake.set: Reading(1),
        answers.clear: Reading(problem="It is down."),
        awake.clear: Reading(problem="MLflow is not answering."),
    }
    for change, reading in changes.items():
        change()
        eventually(poll.has_news)
        assert poll.read() == reading and not poll.has_news()
    awake.set()
