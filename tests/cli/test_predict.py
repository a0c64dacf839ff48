"""What `plumeline predict` says, with the replies made in this process."""

import pytest
from support.media import quadrants, saved
from typer import Exit

from plumeline.cli.predict import predict
from plumeline.client import Client
from plumeline.core.errors import InvalidRequest
from plumeline.media import images
from plumeline.schema import zones
from plumeline.schema.prediction import ModelId, Reply
from plumeline.video.analysis import ClipAnalysis

MODEL = ModelId(name="dcnfyolo", version=1)


def clear(size=(64, 64), blind=None):
    image = {"width": size[0], "height": size[1]}
    return Reply(
        model=MODEL, image=image, smoke=False, score=0, threshold=0.5, time=0, predictions=[], blind=blind
    )


@pytest.fixture
def failing(capsys):
    def said(*paths, **options):
        with pytest.raises(Exit) as stop:
            predict("dcnfyolo", list(paths), **options)
        assert stop.value.exit_code == 1
        return " ".join("".join(capsys.readouterr()).split())

    return said


def test_blind_and_unsampled_frames_are_not_counted_as_clear(tmp_path, monkeypatch, failing):
    analysis = ClipAnalysis(MODEL, 0.5)
    lines = [analysis.add(clear(blind="too_dark" if n else None), n / 2, 5 * n, 0) for n in range(4)]
    monkeypatch.setattr(Client, "video", lambda *_, **__: [*lines, analysis.summary()])
    said = failing(tmp_path / "a.mp4")
    assert "smoke in 0 of 1 frames seen; 3 more were blind; 12 between them were not sampled" in said


def test_an_empty_file_is_called_so_and_has_no_copy(tmp_path, failing):
    (tmp_path / "a.mp4").touch()
    said = failing(tmp_path / "a.mp4", folder=tmp_path / "out")
    assert "The file is empty" in said and "Results are in" in said and "annotated copies" not in said


def test_a_zone_outside_one_picture_fails_that_one_alone(tmp_path, monkeypatch, failing):
    def answer(_client, _model, file, _ref, ignore, **_):
        zones.check_inside(ignore, size := images.decode(file.read_bytes()).size)
        return clear(size)

    monkeypatch.setattr(Client, "predict", answer)
    (tmp_path / "a.jpg").write_bytes(saved(quadrants(96, 64)))
    (tmp_path / "b.jpg").write_bytes(saved(quadrants(200, 64)))
    said = failing(tmp_path, ignore=["96,0,150,50"])
    assert "wholly outside the picture, which has 96×64" in said and "no smoke" in said


def test_a_still_gif_is_a_picture(tmp_path):
    (tmp_path / "a.gif").write_bytes(saved(quadrants(), "GIF"))
    with pytest.raises(InvalidRequest, match="these are pictures"):
        predict("dcnfyolo", [tmp_path], fps=5)
