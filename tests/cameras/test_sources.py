import asyncio
import os
import time
from contextlib import aclosing
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.cameras import PASSWORD, USER, HttpCamera, view
from support.media import numbered, saved, write_clip

from plumeline.cameras.config.model import Camera
from plumeline.cameras.sources import folder as folder_module
from plumeline.cameras.sources.base import SourceError
from plumeline.cameras.sources.folder import FolderSource
from plumeline.cameras.sources.http import MjpegParts
from plumeline.cameras.sources.opening import open_source
from plumeline.core.errors import PlumelineError
from plumeline.media import images


def frames_from(source, count=2, pause=0, **settings):
    async def take():
        frames = []
        async with aclosing(await open_source(Camera(source=source, **settings))) as opened:
            for _ in range(count):
                frames.append(frame := await opened.next())
                if frame:
                    opened.done(frame)
                await asyncio.sleep(pause)
        return frames

    return asyncio.run(take())


@pytest.mark.parametrize("path", ["snapshot.jpg", "mjpeg"])
@pytest.mark.parametrize("auth", ["Basic", "Digest"])
def test_http_cameras_sign_in_as_they_are_asked_to(auth, path):
    with HttpCamera(auth) as camera:
        first, second = frames_from(f"http://{USER}:{quote(PASSWORD, safe='')}@{camera.address}/{path}")
        assert first.size == (320, 240) and first.digest != second.digest
        assert camera.schemes == {"", auth}
        with pytest.raises(SourceError, match="Check the user and the password"):
            frames_from(f"http://{USER}:wrong@{camera.address}/{path}")


def test_a_snapshot_that_has_not_changed_is_not_seen_twice_and_half_of_one_not_at_all():
    with HttpCamera() as camera:
        picture = saved(view())
        camera.picture = lambda _: picture
        assert frames_from(f"http://{camera.address}/")[1] is None
        camera.picture = lambda _: picture[:2000]
        with pytest.raises(PlumelineError, match="cut short"):
            frames_from(f"http://{camera.address}/")
    with pytest.raises(SourceError, match=r"^It cannot be reached: Connection refused\.$"):
        frames_from(f"http://u:hunter2@{camera.address}/?password=hunter2")


@given(st.integers(1, 90), st.sampled_from(["b0undary", "--b0undary", '"b0undary"']))
def test_mjpeg_is_cut_into_whole_pictures_wherever_its_chunks_end(size, boundary):
    thumbnail = b"\xff\xd8\xff\xdbsmall\xff\xd9"
    pictures = [b"\xff\xd8\xff\xe1" + thumbnail + bytes([n]) * 90 + b"\xff\xd9" for n in range(4)]
    stream = b"".join(b"--b0undary\r\nContent-Length: 1\r\n\r\n" + picture + b"\r\n" for picture in pictures)
    parts = MjpegParts(f"multipart/x-mixed-replace;boundary={boundary}")
    found = [parts.newest(stream[start : start + size]) for start in range(0, len(stream), size)]
    assert [picture[: len(pictures[0])] for picture in found if picture] == pictures


def test_a_video_plays_in_real_time_and_starts_again(tmp_path):
    clip = write_clip(tmp_path / "clip.mp4", numbered(range(10)))
    frames = frames_from(str(clip), 5, pause=0.3, every=60)
    shown = [frame.digest for frame in frames]
    assert len(set(shown)) > 2 and frames[-1].time - frames[0].time > 1
    (photo := tmp_path / "photo.jpg").write_bytes(saved(view()))
    with pytest.raises(SourceError, match="give their folder"):
        frames_from(str(photo))


class Dropbox:
    """Each picture is known by its width."""

    def __init__(self, folder):
        self.folder, self.source = folder, FolderSource(folder, None)

    def drop(self, name, width, part=slice(None)):
        time.sleep(0.02)  # file times are that coarse
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_bytes(saved(images.resize(view(), (width, 64)))[part])

    def restart(self):
        self.source = FolderSource(self.folder, self.source.cursor)

    def looks(self, most=99):
        async def drain():
            widths, idle = [], 0
            while idle < 3 and len(widths) < most:
                if frame := await self.source.next():
                    self.source.done(frame)
                    widths.append(frame.size[0])
                idle = 0 if frame else idle + 1
            return widths

        return asyncio.run(drain())


@pytest.fixture
def dropbox(tmp_path, monkeypatch):
    monkeypatch.setattr(folder_module, "_PAUSE_SECONDS", 0.01)
    return Dropbox(tmp_path)


def test_a_folders_files_are_each_seen_once_in_whatever_order_they_come(dropbox):
    for name, width in [
        ("3.jpg", 103),
        ("1.jpg", 101),
        ("day/2.JPG", 104),
        (".4.jpg", 1),
        ("5.jpg.part", 105),
    ]:
        dropbox.drop(name, width)
    assert dropbox.looks() == [101, 103, 104]
    dropbox.drop("0.jpg", 100)
    os.utime(dropbox.folder / "0.jpg", (0, 0))  # a camera whose clock is not set
    (dropbox.folder / "5.jpg.part").rename(dropbox.folder / "5.jpg")
    (dropbox.folder / "1.jpg").chmod(0o600)
    dropbox.drop("3.jpg", 113)
    assert dropbox.looks() == [100, 113, 105]


def test_a_half_written_file_is_waited_for_and_holds_up_no_other(dropbox, monkeypatch):
    dropbox.drop("1.jpg", 101, slice(900)), dropbox.drop("2.jpg", 102), dropbox.drop("3.jpg", 103, slice(0))
    assert dropbox.looks() == [102]
    dropbox.drop("1.jpg", 101)
    assert dropbox.looks() == [101]
    monkeypatch.setattr(folder_module, "_WRITING_SECONDS", 0)
    with pytest.raises(SourceError, match=r"'3\.jpg' cannot be read"):
        dropbox.looks()
    assert dropbox.looks() == []


def test_a_picture_behind_many_broken_files_is_seen_without_backing_off(dropbox, monkeypatch):
    monkeypatch.setattr(folder_module, "_WRITING_SECONDS", 0)
    for number in range(5):
        dropbox.drop(f"{number}.jpg", 100, slice(0))
    dropbox.drop("9.jpg", 109)
    assert dropbox.looks() == [109]


def test_a_folder_is_resumed_where_it_was_left(dropbox):
    for number in (3, 1, 4, 2):
        dropbox.drop(f"{number}.jpg", 100 + number)
    assert dropbox.looks(2) == [101, 102]
    dropbox.restart()
    dropbox.drop("0.jpg", 100)
    assert dropbox.looks() == [100, 103, 104]
    dropbox.restart()
    assert dropbox.looks() == [] and dropbox.source.cursor.also == []


def test_an_archive_that_was_there_before_raises_nothing(dropbox, monkeypatch):
    monkeypatch.setattr(folder_module, "_RECENT_SECONDS", 0)
    dropbox.drop("old.jpg", 101)
    assert dropbox.looks() == []
    dropbox.drop("new.jpg", 102)
    assert dropbox.looks() == [102]
