"""Replaying footage through real predictors, without a registry."""

import zipfile

import av
import onnx
import pytest
from support.footage import write_footage, write_recording
from support.graphs import detector

from plumeline.cameras.config.model import Camera
from plumeline.cameras.frame import Frame
from plumeline.cameras.recorder import Recorder
from plumeline.cameras.store.leases import Claim
from plumeline.core.errors import InvalidDataset, InvalidRequest
from plumeline.evaluation.replays import caveats
from plumeline.evaluation.trade_off import plot_trade_off
from plumeline.inference.predictor import Predictor
from plumeline.lifecycle.importing import read_detector
from plumeline.lifecycle.replay import cache, playing
from plumeline.lifecycle.replay.footage_set import FootageSet
from plumeline.lifecycle.replay.pins import check_pinnable
from plumeline.lifecycle.replay.replayer import replay_footage
from plumeline.video.alarms import lowest_confidence


@pytest.fixture(scope="module")
def predictors(tmp_path_factory):
    """The first boxes what is red, and the second is deaf."""
    loaded = []
    for number, score in enumerate((0.85, 0.001), 1):
        folder = tmp_path_factory.mktemp("version")
        onnx.save(detector(candidates=[(0, [0, score])]), file := tmp_path_factory.mktemp("graph") / "a.onnx")
        read_detector(file, None).write("yolo", folder)
        loaded.append(Predictor.load(folder, number, threads=1))
    return loaded


@pytest.fixture
def replay(predictors, tmp_path):
    def run(scripts=None, cameras=None, versions=predictors[:1]):
        if scripts:
            write_footage(tmp_path / "footage", scripts)
        if cameras:
            (tmp_path / "cameras.yaml").write_text(f"cameras:\n  {cameras}")
        footage = FootageSet.read(tmp_path / "footage", cameras and tmp_path / "cameras.yaml")
        return replay_footage(tmp_path / "cache", footage, versions)

    return run


def test_fires_delays_and_false_alarms_are_scored_overall_and_by_camera(replay, predictors, tmp_path):
    scripts = {
        "fire,ridge,60,300": ".....######",
        "cloud,tower,120,": ".....####.",
        "faint,tower,60,120": ".....",
    }
    keen, deaf = replay(scripts, versions=predictors)
    fire, cloud, faint = keen.recordings
    [alarm] = fire.alarms
    assert 300 <= alarm.confirmed <= 420 and alarm.region == pytest.approx((100, 60, 200, 140), abs=3)
    assert fire.delay_frames == fire.delay_minutes == (alarm.confirmed - 300) / 60
    assert (cloud.false_alarms, faint.outcome, faint.wait_minutes) == (1, "missed", 2)
    overall = keen.overall
    assert (overall.fires, overall.found, overall.frames, overall.clear_frames) == (2, 1, 26, 17)
    assert (overall.hours, overall.clear_hours) == pytest.approx((36 / 60, 27 / 60))
    assert overall.false_alarms_per_day == pytest.approx(24 * 60 / 27)
    assert overall.false_alarms_interval == pytest.approx((0.0253 * 1440 / 27, 5.572 * 1440 / 27), rel=1e-3)
    assert [(c.found, c.false_alarms) for c in keen.cameras.values()] == [(1, 0), (0, 1)]
    assert (deaf.overall.found, deaf.overall.false_alarms, deaf.overall.delay_minutes) == (0, 0, None)
    assert keen.trade_off[0].found == 1 and keen.trade_off[0].threshold < keen.trade_off[-1].threshold
    assert "The interval is wide: with 27 min" in caveats({"a": keen, "b": deaf})[-1]
    plot_trade_off({"a": keen, "b": deaf}, tmp_path / "plot.svg")
    assert "Fires found" in (tmp_path / "plot.svg").read_text()


@pytest.mark.parametrize("hold", [0, 1800])
def test_the_alarms_are_those_that_the_watcher_stores(replay, predictors, tmp_path, hold):
    script = "....####......####nnnn.@@@@..."
    [found] = replay({"day,ridge,60,": script}, f"ridge: {{source: ftp, hold: {hold}}}")
    camera, predictor = Camera(source="ftp", hold=hold), predictors[0]
    recorder = Recorder("ridge", camera, Claim(None, None), 0, list)
    for number in range(len(script)):
        frame = Frame.from_file((tmp_path / f"footage/day/{number}.jpg").read_bytes(), 0, 1e6 + 60 * number)
        reply = predictor.predict(frame.data, lowest_confidence(predictor.threshold))
        recorder.looked(frame.time, frame, reply, 0)
    stored = [
        (record.confirmed.timestamp() - 1e6, record.end.timestamp() - 1e6, record.region)
        for record in recorder.changes.alarms.values()
    ]
    assert [(a.confirmed, a.end, a.region) for a in found.recordings[0].alarms] == stored
    assert len(stored) == (2 if hold else 3)


def test_a_false_alarm_that_is_still_open_does_not_find_the_fire(replay):
    [result] = replay({"fire,ridge,60,540": "....####.####"})[0].recordings
    assert result.outcome == "missed; 1 false alarm" and "still open at its onset" in result.notes[0]


def test_blind_broken_and_frozen_frames_are_listed_and_never_clear(replay, tmp_path):
    scripts = {"a,ridge,60,": "..nnn.!..", "b,ridge,600,": ".=======", "c,ridge,60,": "nnn"}
    [found] = replay(scripts)
    mixed, frozen, night = found.recordings
    assert [(s.start, s.end, s.frames) for s in mixed.unseen] == [(120, 240, 3), (360, 360, 1)]
    assert "too dark" in mixed.unseen[0].reason and "6.jpg cannot be read" in mixed.unseen[1].reason
    assert (mixed.clear_frames, mixed.clear_seconds, mixed.seconds) == (5, 300, 540)
    assert frozen.clear_frames == 2 and "same picture" in frozen.unseen[0].reason
    assert night.outcome == "nothing was seen" and night.clear_seconds == 0
    assert "a: 4 of 9 frames were not seen" in found.remarks()[0]
    plot_trade_off({"smoke-free": found}, tmp_path / "plot.png")


def test_a_videos_gap_and_what_is_lost_of_it_are_not_clear(replay, tmp_path):
    folder = write_footage(
        tmp_path / "footage", {f"{n}.mkv,ridge,,": "." * 40 for n in ("gap", "cut", "junk")}
    )
    write_recording(folder / "gap.mkv", "." * 40, times=[n / 10 + 600 * (n >= 20) for n in range(40)])
    (folder / "cut.mkv").write_bytes((whole := (folder / "cut.mkv").read_bytes())[: len(whole) - 700])
    (folder / "junk.mkv").write_text("not a video")
    gap, cut, junk = replay()[0].recordings
    assert gap.clear_seconds == pytest.approx(4, abs=0.3) and "no frames from" in gap.notes[0]
    assert 0 < cut.clear_seconds < 3.9 and "cut off" in cut.notes[-1]
    assert not junk.readable and junk.outcome == "nothing was seen" and junk.notes


def test_an_onset_after_a_whole_videos_end_is_refused_and_after_a_cut_is_a_miss(replay, tmp_path):
    assert replay({"a.mkv,ridge,,3.9": "." * 40})[0].overall.fires == 1
    folder = tmp_path / "footage"
    check_pinnable(FootageSet.read(folder))
    (folder / "footage.csv").write_text("path,camera,interval,onset\na.mkv,ridge,,39")
    for use in (replay, lambda: check_pinnable(FootageSet.read(folder))):
        with pytest.raises(
            InvalidDataset, match=r"a.mkv: the onset is at 39 s, and the last picture at 3.9 s"
        ):
            use()
    (folder / "a.mkv").write_bytes((folder / "a.mkv").read_bytes()[:-700])
    assert replay()[0].recordings[0].outcome == "missed"


def test_a_missing_picture_is_told_of_and_an_empty_file_in_its_place_keeps_the_clock(replay, tmp_path):
    [whole] = replay({"a,ridge,60,480": "........####"})[0].recordings
    (tmp_path / "footage/a/2.jpg").unlink()
    assert "it lacks 1 picture, the first after 1.jpg" in replay()[0].remarks()[0]
    (tmp_path / "footage/a/2.jpg").touch()
    [mended] = replay()[0].recordings
    assert (mended.outcome, mended.unseen_frames, mended.notes) == (whole.outcome, 1, [])


def test_damaged_frames_are_not_clear_until_the_next_key_frame(replay, tmp_path):
    video = write_footage(tmp_path / "footage", {"a.mp4,ridge,60,": "."}) / "a.mp4"
    write_recording(video, "." * 30, tags={"gop_size": 10})
    with av.open(str(video)) as container:
        lost = list(container.demux())[13]
    with video.open("r+b") as file:
        file.seek(lost.pos)
        file.write(bytes(lost.size))
    [result] = replay()[0].recordings
    [stretch] = result.unseen
    assert "damaged" in stretch.reason and stretch.frames == 6 and result.clear_frames == 23


def test_a_cameras_settings_apply_to_its_recordings(replay):
    script = "." * 20 + "#" * 20
    scripts = {"a,ridge,1,20": script, "b.mp4,ridge,1,20": script, "c,tower,1,20": script}
    [paced] = replay(scripts, 'ridge: {source: "rtsp://127.0.0.1/unused", every: 5, confidence: 0.6}')
    assert [(r.frames, r.threshold, r.seconds) for r in paced.recordings] == [(8, 0.6, 40)] * 2 + [
        (40, 0.25, 40)
    ]
    assert paced.overall.found == 3
    [zoned] = replay(cameras="ridge: {source: ftp, every: 5, ignore: [[90, 50, 210, 150], [900, 0, 990, 9]]}")
    assert [(r.frames, len(r.alarms)) for r in zoned.recordings] == [(40, 0), (40, 0), (40, 1)]
    assert "wholly outside" in zoned.recordings[0].notes[0] and zoned.footage != paced.footage
    [hidden] = replay(cameras="ridge: {source: ftp, ignore: [[0, 0, 999, 999]]}")
    assert hidden.cameras["ridge"].clear_frames == 0
    with pytest.raises(InvalidRequest, match="none of the footage's cameras"):
        replay(cameras="Ridge: ftp")


def test_a_recording_is_decoded_once_for_all_versions_and_then_not_again(
    replay, predictors, tmp_path, monkeypatch
):
    opened, video = [], playing.Video
    monkeypatch.setattr(playing, "Video", lambda *arguments: opened.append(1) or video(*arguments))
    first = replay({"a.mp4,ridge,60,300": ".....#####"}, versions=predictors)
    table = tmp_path / "footage/footage.csv"
    assert replay(versions=predictors) == first
    table.write_text(table.read_text().replace("300", "240"))
    assert replay()[0].overall.delay_frames == first[0].overall.delay_frames + 1
    assert len(opened) == 1

    for entry in (tmp_path / "cache").iterdir():
        entry.write_bytes(entry.read_bytes()[:-9])
    assert replay()[0].overall.found == 1 and len(opened) == 2
    write_recording(tmp_path / "footage/a.mp4", "." * 10)
    monkeypatch.setattr(cache, "_KEPT_BYTES", 0)
    assert replay()[0].overall.found == 0 and not list((tmp_path / "cache").iterdir())


def test_a_long_recordings_scores_are_thinned_to_their_peaks(replay):
    [result] = replay({"a.mp4,ridge,60,": "." * 401 + "#" + "." * 20})[0].recordings
    assert len(result.scores) == 211 and max(result.scores, key=lambda point: point[1]) == (401 * 60, 0.85)


def test_packed_footage_keeps_its_fingerprint_and_no_cameras_address(tmp_path):
    folder = write_footage(tmp_path / "footage", {"a,ridge,60,60": "..", "b.mp4,tower,,": ".."})
    (file := tmp_path / "cameras.yaml").write_text(
        "cameras: {ridge: {source: 'rtsp://u:hush@127.0.0.1', tile: 96}}"
    )
    footage = FootageSet.read(folder, file)
    footage.pack(archive := tmp_path / "packed.zip")
    unpacked = FootageSet.unpack(archive, tmp_path / "unpacked", "footage")
    assert unpacked.record == footage.record and unpacked.cameras["ridge"].camera.tile == 96
    assert (unpacked.recordings[0].folder / "1.jpg").read_bytes() == (folder / "a/1.jpg").read_bytes()
    assert b"hush" not in zipfile.ZipFile(archive).read("footage.json")
