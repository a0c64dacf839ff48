import pytest

from plumeline.core.errors import InvalidRequest, Unauthorized

from logic import access
from logic.access import SignIns, is_local, mlflow_for

DIRECT = {"Host": "127.0.0.1:8501", "Origin": "http://127.0.0.1:8501"}


def test_a_browser_that_comes_straight_to_loopback_is_local():
    assert is_local("127.0.0.1", 8501, DIRECT)
    assert is_local("::1", 8501, {"host": "[::1]:8501", "origin": "http://[::1]:8501"})
    assert not is_local("0.0.0.0", 8501, DIRECT)


@pytest.mark.parametrize(
    "change",
    [
        {"X-Forwarded-For": "192.0.2.1"},
        {"X-Forwarded-Proto": "https"},
        {"Forwarded": "for=192.0.2.1"},
        {"X-Real-Ip": "192.0.2.1"},
        {"Via": "1.1 proxy"},
        {"Origin": "https://smoke.example"},
        {"Origin": "http://smoke.example:8501", "Host": "smoke.example:8501"},
        {"Origin": "http://127.0.0.1:9000", "Host": "127.0.0.1:9000"},
        {"Origin": "http://[:x"},
        {"Origin": ""},
    ],
)
def test_a_proxied_visitor_is_never_local(change):
    assert not is_local("127.0.0.1", 8501, DIRECT | change)


def test_a_sign_in_needs_the_secret_and_a_name(monkeypatch):
    monkeypatch.setattr(access, "_WRONG_GUESS_SECONDS", 0)
    for secret, given in (("sésame", "guess"), ("", "")):
        with pytest.raises(Unauthorized):
            SignIns(secret).open("night shift", given)
    with pytest.raises(InvalidRequest, match="your name"):
        SignIns("sésame").open(" ", "sésame")


def test_a_sign_in_lasts_until_it_is_closed_or_expires(monkeypatch):
    sign_ins = SignIns("secret")
    night, day = sign_ins.open(" night\nshift ", "secret"), sign_ins.open("day shift", "secret")
    sign_ins.close(day)
    assert [sign_ins.name_of(ticket) for ticket in (night, day, "")] == ["night shift", None, None]
    monkeypatch.setattr(access, "SIGN_IN_SECONDS", -1)
    assert sign_ins.name_of(sign_ins.open("late", "secret")) is None


@pytest.mark.parametrize(
    ("browser", "listening_on", "tracking", "public", "link"),
    [
        ("http://localhost:8501", "127.0.0.1", "http://127.0.0.1:5000", "", "http://127.0.0.1:5000"),
        ("http://smoke.example", "0.0.0.0", "http://127.0.0.1:5000", "", None),
        ("http://localhost:8501", "0.0.0.0", "http://mlflow:5000", "", None),
        ("http://smoke.example", "0.0.0.0", "http://mlflow:5000", "http://localhost:5000", None),
        ("http://smoke.example", "0.0.0.0", "http://mlflow:5000", "https://ml.example", "https://ml.example"),
        ("http://localhost:8501", "127.0.0.1", "sqlite:///mlflow.db", "", None),
    ],
)
def test_links_to_mlflow_work_or_are_absent(browser, listening_on, tracking, public, link):
    assert mlflow_for(browser, listening_on, tracking, public) == link
