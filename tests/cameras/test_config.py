from pathlib import Path
from textwrap import dedent
from urllib.parse import unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.cameras import PASSWORD

from plumeline.cameras.config import urls
from plumeline.cameras.config.reader import ConfigFile
from plumeline.core.errors import InvalidRequest


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (file := tmp_path / "cameras.yaml").write_text(text, encoding)
        return ConfigFile(file)

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_people_type_it(read, tmp_path, monkeypatch, encoding):
    monkeypatch.setenv("PACE", "2")
    text = """
x-usual: &usual {every: 5 min, ref: 3}
cameras:
  007: drop
  no:
    <<: *usual
    source: RTSP://camera.example/a
    every: ${PACE}
    confidence:
    ignore: [0, 0, 200, 120]
  Côte 2:
    <<: *usual
    source: /clips/a.mp4
    tile: false
    ignore:
      - 0, 0, 20, 12
notify:
  webhook: https://example.org/smoke
  events: alarm.opened
"""
    config = read(text.replace("\n", "\r\n"), encoding).config
    first, second, third = config.cameras.values()
    assert list(config.cameras) == ["007", "no", "Côte 2"]
    assert (first.source, first.every) == (str(tmp_path / "drop"), 10)
    assert (second.source, second.every, second.ref) == ("rtsp://camera.example/a", 2, "3")
    assert (second.ignore, third.ignore) == ([(0, 0, 200, 120)], [(0, 0, 20, 12)])
    assert (third.every, third.tile) == (300, 0)
    assert config.notify[0].wanted == {"alarm.opened"}


START = "cameras:\n  ridge:\n    source: rtsp://u:hunter2@camera.example/a\n"


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("", 1, "cameras: this is required"),
        (START + "    evrey: 2", 4, "Write every"),
        (START + "    every: soon", 4, "5 min"),
        (START + "    confidence: 50", 4, "less than 1"),
        (START + "    confidence: 1", 4, "less than 1"),
        (START + "    confidence: 0,5", 4, "such as 0.5"),
        (START + "    ignore:\n      - [0, 0, 9, 9]\n      - [0, 0, .5, .5]", 6, "in pixels"),
        (START + "  ridge: other", 4, "given twice"),
        (START + "  valley:", 4, "source: this is required"),
        (START + "\tevery: 2", 4, "Indent with spaces"),
        (START + "    ref: *hunter2", 4, "not valid YAML"),
        (START + "    ref: 'hunter2\n\n\n", 4, "not valid YAML"),
        (START + "    ref: ${UNSET_HERE}", 4, "UNSET_HERE is not set"),
        (START.replace("source: ", "source:"), 2, "must start with rtsp://"),
        (START.replace("source", "url"), 3, "no such setting"),
        (START.replace("rtsp://", ""), 3, "must start with rtsp://"),
        (START.replace("hunter2", "hunter2 #1"), 3, "no valid host"),
        (START.replace("hunter2", "1@hunter2/x"), 3, "which @ ends the password"),
        (START + "notify:\n  - apprise: nosuch://hunter2", 5, "Apprise cannot use"),
        (START + "notify:\n  - webhook: http://a.example\n  - secret: hunter2", 6, "either webhook or"),
        (START + "notify:\n  - webhook: http://a.example\n    events: [fire]", 6, "alarm.opened"),
        (START + "notify:\n  - webhook: http://a.example\n    secret: '!'", 6, "base64"),
    ],
)
def test_a_fault_names_its_line_and_the_fix_but_no_password(read, text, line, words):
    with pytest.raises(InvalidRequest, match=f"cameras.yaml, line {line}: ") as refusal:
        read(text)
    assert words in str(refusal.value)
    assert "hunter2" not in str(refusal.value)


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1))
def test_any_password_in_a_variable_reaches_the_camera_as_it_is(password):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WORD", password)
        url = urls.tidy(urls.expand("rtsp://viewer:${WORD}@camera.example:554/a?key=${WORD}"))
    parts = urlsplit(url)
    assert (unquote(parts.password), unquote(parts.query)) == (password, f"key={password}")
    assert urls.origin(url) == "rtsp://camera.example:554"


@pytest.mark.parametrize(
    ("typed", "meant"), [("p@ss#1?", "p@ss#1?"), ("a/b[c]", "a/b[c]"), ("100%", "100%"), ("p%40ss", "p@ss")]
)
def test_a_typed_password_needs_no_escaping(typed, meant):
    parts = urlsplit(urls.tidy(f"http://admin:{typed}@camera.example/snap.jpg"))
    assert (unquote(parts.password), parts.hostname, parts.path) == (meant, "camera.example", "/snap.jpg")


@pytest.mark.parametrize("url", ["http://camera.example/a@2x.jpg", "http://[::1]/a@b", "http://cam?to=a@b"])
def test_an_at_sign_after_the_host_changes_nothing(url):
    assert urls.tidy(url) == url


def test_a_librarys_message_loses_every_secret_of_the_url(monkeypatch):
    monkeypatch.setenv("WORD", PASSWORD)
    url = urls.expand("mailto://me:${WORD}@mail.example/T0KEN?key=k3y")
    said = urls.scrub(f"Login with {PASSWORD} and k3y to /T0KEN failed at {url}", url)
    assert said == "Login with *** and *** to /*** failed at its URL"


def test_an_edit_is_taken_up_whole_and_a_broken_one_not_at_all(read):
    file = read(START)
    for text, names, problem in [
        (START + "  valley: [", ["ridge"], "line 4"),
        (START + "  valley: drop", ["ridge", "valley"], None),
        (None, ["ridge", "valley"], "cannot be read"),
        (START, ["ridge"], None),
    ]:
        before = file.config
        file.path.write_text(text) if text else file.path.unlink()
        file.refresh()
        assert file.config == before
        file.refresh()
        assert list(file.config.cameras) == names
        assert problem in file.problem if problem else file.problem is None


def test_the_manuals_example_is_valid(read, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/cameras.md").read_text()
    for name, value in {
        "RIDGE_PASSWORD": "a",
        "HOOK_SECRET": "c2VjcmV0",
        "PHONE_URL": "json://localhost",
    }.items():
        monkeypatch.setenv(name, value)
    for block in manual.split("```yaml\n")[1:]:
        assert "ridge" in read(dedent(block.partition("```")[0])).config.cameras
