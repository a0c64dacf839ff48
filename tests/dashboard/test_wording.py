import pytest

from plumeline.client import Client
from plumeline.core.errors import BrokenMedia, PlumelineError, Unauthorized
from plumeline.media.images import EMPTY

from logic.refs import Ref, names_of, read_refs
from logic.wording import clock, plain, refusals_and_rest, score_and_threshold


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (Client("http://127.0.0.1:8080")._unreachable(), "Plumeline is not answering."),
        (BrokenMedia(EMPTY), "The image is empty."),
        (
            BrokenMedia("It is damaged (Box[iloc] is cut (short)). Save it again."),
            "It is damaged. Save it again.",
        ),
        (PlumelineError("http://node:8080 answered 404. Check PLUMELINE_URL."), "The service answered 404."),
        (
            PlumelineError("MLflow at http://mlflow:5000 failed. Check its disk."),
            "MLflow failed. Check its disk.",
        ),
        (PlumelineError("It takes 1.5 s. Give --data. Try again."), "It takes 1.5 s. Try again."),
        (
            Unauthorized("Set PLUMELINE_API_KEY."),
            "The service does not accept this dashboard's key. Tell whoever runs it.",
        ),
    ],
)
def test_errors_say_what_happened_and_name_no_command(error, words):
    assert plain(error) == words


def test_the_gates_refusals_are_set_apart():
    report = ["Passed: Quick.", "Refused: Too little data. Give a larger --data."]
    assert refusals_and_rest(report) == ("Refused: Too little data.", "Passed: Quick.")


def test_times_and_scores_do_not_round_into_nonsense():
    assert [clock(seconds) for seconds in (3, 59.96, 3725)] == ["0:03.0", "1:00.0", "1:02:05.0"]
    assert score_and_threshold(0.497, 0.5) == "score 49.7%, threshold 50.0%"


def test_a_link_names_versions_of_several_models():
    known = [Ref("dcnfyolo", 1), Ref("dcnfyolo", 2), Ref("baseline", 1)]
    refs, gone = read_refs("1,baseline/1,dcnfyolo/1,4,x/", "dcnfyolo", known, [])
    assert list(names_of(refs).values()) == ["DCNFYOLO version 1", "baseline version 1"]
    assert gone == "This link names what the registry does not have: DCNFYOLO version 4 and x version ."
    assert list(names_of(known[:2]).values()) == ["Version 1", "Version 2"]


def test_a_link_gives_the_true_reason_for_each_version_that_is_left_out():
    known = [Ref("dcnfyolo", number) for number in range(1, 6)]
    assert read_refs("1,2", "dcnfyolo", known, ["bepanet"]) == (known[:2], "")
    assert read_refs("1,bepanet/1,2,3,4,5", "dcnfyolo", known, ["bepanet"]) == (
        known[:4],
        "Left out for having a different task from DCNFYOLO: BEPA-Net version 1. "
        "Left out because only 4 versions fit: DCNFYOLO version 5.",
    )
