"""Real watchers, cameras, brokers, databases and a browser, around one `plumeline up --cameras demo`."""

import base64
import json
import shutil
import signal
import subprocess
import tempfile
import uuid
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml
from standardwebhooks import Webhook
from support.browser import open_page
from support.cameras import (
    PASSWORD,
    SECRET,
    USER,
    HttpCamera,
    MediaMtx,
    Mosquitto,
    Publisher,
    Receiver,
    encode_stream,
    view,
)
from support.media import saved, smoke_photo
from support.postgres import Postgres
from support.registering import copy_version
from support.servers import BIN, Process, Stack, clean_environment, eventually

from plumeline.cameras.store.alarms import Alarms
from plumeline.cameras.store.cameras import Cameras
from plumeline.cameras.store.database import Database
from plumeline.core.settings import load_settings
from plumeline.media import images
from plumeline.processes.ports import free_ports

KEY = {"headers": {"Authorization": "Bearer key"}}


@pytest.fixture(scope="module")
def stack(first_home, tmp_path_factory):
    home = shutil.copytree(first_home, tmp_path_factory.mktemp("stack") / "home", symlinks=True)
    running = Stack(home, PLUMELINE_API_KEY="key", PLUMELINE_ADMIN_SECRET="engineers-only")
    running.arguments += ["--cameras", "demo"]
    with running:
        yield running


class Site(ExitStack):
    """A cameras file with a store of its own, and its watchers."""

    def __init__(self, folder, stack):
        super().__init__()
        self.folder, self.file, self.watchers = folder, folder / "cameras.yaml", []
        self.environment = clean_environment(
            PLUMELINE_HOME=folder, PLUMELINE_URL=stack.url, PLUMELINE_API_KEY="key", CAMERA_PASSWORD=PASSWORD
        )
        self.receiver = self.enter_context(Receiver())
        self.use("")

    def use(self, database):
        self.environment["PLUMELINE_DATABASE"] = database
        self.database = Database(load_settings(home=self.folder, database=database))
        self.callback(self.database.close)

    def write(self, cameras, *notify):
        hook = {"webhook": self.receiver.url, "secret": SECRET}
        self.file.write_text(yaml.safe_dump({"cameras": cameras, "notify": [*notify, hook]}))

    def watch(self):
        log = self.folder / f"{uuid.uuid4().hex}.log"
        self.watchers.append(
            watcher := Process([BIN / "plumeline", "watch", self.file], self.environment, log)
        )
        self.callback(watcher.kill)
        return watcher

    def cameras(self):
        return {camera.name: camera for camera in Cameras(self.database).page().cameras}

    def await_looks(self, count, *names):
        """That many more."""

        def looks(name):
            return camera.counts.looks if (camera := self.cameras().get(name)) else 0

        targets = {name: looks(name) + count for name in names}
        eventually(lambda: all(looks(name) >= target for name, target in targets.items()))

    def await_events(self, camera, *types):
        eventually(lambda: len(self.receiver.events(camera)) >= len(types))
        assert self.receiver.events(camera) == list(types)

    def check_discretion(self):
        said = [watcher.log.read_text() for watcher in self.watchers]
        said += [str(self.receiver.tries), Cameras(self.database).page().model_dump_json()]
        assert not [text for text in said if "w0rd" in text or "Traceback" in text]


@pytest.fixture
def site(tmp_path, stack):
    with Site(tmp_path, stack) as site:
        yield site
        site.check_discretion()


def snapshots(camera, **settings):
    return {"source": f"http://{USER}:${{CAMERA_PASSWORD}}@{camera.address}/now.jpg", "every": 0.3} | settings


def test_streams_that_are_cut_and_restored_say_so_once_and_their_fire_stays_one_alarm(site, tmp_path):
    server = site.enter_context(MediaMtx(tmp_path))
    broker = site.enter_context(Mosquitto(tmp_path))
    phone = site.enter_context(Receiver())
    smoke = [view(smoky=True) for _ in range(30)]
    clips = {
        "h264": encode_stream(tmp_path / "a.ts", smoke),
        "h265": encode_stream(tmp_path / "b.ts", smoke, "libx265"),
        "few-keyframes": encode_stream(tmp_path / "c.ts", smoke, keyframe_every=30),
    }
    steady = site.enter_context(HttpCamera("Digest"))
    cameras = {name: {"source": server.source(name), "every": 0.5} for name in clips}
    site.write(
        cameras | {"steady": snapshots(steady)},
        {"apprise": f"mqtt://127.0.0.1:{broker.port}/smoke?qos=1"},
        {"apprise": f"json://{phone.address}/"},
    )
    told = ["alarm.opened", "camera.offline", "camera.ok"]
    with ExitStack() as streams:
        for name, clip in clips.items():
            streams.enter_context(Publisher(server, name, clip))
        site.watch()
        for name in clips:
            site.await_events(name, *told[:1])
    for name in clips:
        site.await_events(name, *told[:2])
    site.await_looks(3, "steady")
    for name, clip in clips.items():
        site.enter_context(Publisher(server, name, clip))
    site.await_looks(5, *clips)
    for name in clips:
        site.await_events(name, *told)
    assert not site.receiver.events("steady") and len(list(Alarms(site.database).all())) == 3

    for _, headers, body, _ in site.receiver.tries:
        assert set(Webhook(SECRET).verify(body, headers)) == {"type", "timestamp", "data"}
    eventually(lambda: len(broker.messages) == len(phone.tries) == 9)
    assert sorted(message["type"] for message in broker.messages) == sorted(told * 3)
    first = json.loads(phone.tries[0][2])
    assert first["title"].startswith("Smoke at ")
    assert images.decode(base64.b64decode(first["attachments"][0]["base64"])).size == (320, 240)


def test_a_failing_receiver_and_a_killed_watcher_lose_nothing_and_a_promotion_repeats_nothing(site, stack):
    silent, prompt = site.enter_context(Receiver(None)), site.enter_context(Receiver())
    site.receiver.status = 503
    (drop := site.folder / "drop").mkdir()
    site.write(
        {"ridge": {"source": "drop", "model": "bepanet"}}, *({"webhook": r.url} for r in (silent, prompt))
    )
    for number in range(4):
        (drop / f"{number}.jpg").write_bytes(saved(view(smoky=number > 0)))
    watcher = site.watch()
    eventually(lambda: len(site.receiver.tries) > 1 and prompt.tries)
    eventually(lambda: "answers 503" in str(Cameras(site.database).page().problems))
    watcher.kill()

    stack.registry.set_alias("bepanet", "champion", 2)
    eventually(lambda: stack.status("bepanet", **KEY)["live"] == 2)
    for number in range(4, 8):
        (drop / f"{number}.png").write_bytes(saved(view(smoky=True), "PNG"))
    site.receiver.status = 200
    site.watch()
    site.await_events("ridge", "alarm.opened")
    eventually(lambda: site.cameras()["ridge"].counts.looks == 8)
    [alarm] = Alarms(site.database).all()
    assert (alarm.model.version, site.cameras()["ridge"].last_look.version) == (1, 2)
    assert alarm.pictures == ["before", "at", "after"] and not alarm.closed
    assert len({headers["webhook-id"] for _, headers, *_ in site.receiver.tries}) == 1


def test_watchers_share_cameras_take_over_from_the_dead_and_outlast_their_database(site):
    account = {"POSTGRES_USER": "me", "POSTGRES_PASSWORD": "password", "POSTGRES_DB": "cameras"}
    port = str(free_ports(1)[0])
    postgres = Postgres(account, port, Path(site.enter_context(tempfile.TemporaryDirectory())))
    site.callback(postgres.stop)
    site.use(f"postgresql://me:password@127.0.0.1:{port}/cameras")
    early, late = site.enter_context(HttpCamera("Basic")), site.enter_context(HttpCamera())
    burning = ["a", "b", "c"]
    site.write({name: snapshots(early) for name in burning} | {"late": snapshots(late)})

    def shares():
        watchers = [camera.watcher for camera in site.cameras().values()]
        return sorted(map(watchers.count, set(watchers) - {None}))

    first, second = site.watch(), site.watch()
    eventually(lambda: shares() == [2, 2])
    early.smoky = True
    for name in burning:
        site.await_events(name, "alarm.opened")
    first.kill()
    eventually(lambda: shares() == [4])
    site.await_looks(4, *burning)

    postgres.stop()
    late.smoky = True
    site.await_events("late", "alarm.opened")
    postgres.start()
    eventually(lambda: list(Alarms(site.database).all("late")))
    site.await_looks(4, "late")
    assert sorted(alarm.camera for alarm in Alarms(site.database).all()) == [*burning, "late"]
    assert all(site.receiver.events(name) == ["alarm.opened"] for name in [*burning, "late"])

    second.popen.send_signal(signal.SIGINT)
    assert second.popen.wait(60) == 0
    assert {camera.state for camera in site.cameras().values()} == {"unwatched"}


def test_edits_are_taken_up_and_a_watcher_that_cannot_keep_up_says_so(site):
    camera = site.enter_context(HttpCamera())
    camera.smoky = True
    site.write({"ridge": snapshots(camera), "gone": snapshots(camera, ignore=[[0, 0, 320, 220]])})
    watcher = site.watch()
    site.await_events("ridge", "alarm.opened")
    site.file.write_text(f"cameras:\n  ridge:\n\tsource: http://u:{PASSWORD}@{camera.address}")
    watcher.wait_for("line 3")
    eventually(lambda: "line 3" in str(Cameras(site.database).page().problems))
    site.await_looks(2, "ridge", "gone")

    slow = site.enter_context(HttpCamera())
    slow.picture = lambda _: slow.closed.wait(0.3) or saved(view())
    site.write({"ridge": snapshots(camera, hold=0), "slow": snapshots(slow, every=0.1)})
    watcher.wait_for("Cannot keep up with slow")
    eventually(lambda: list(site.cameras()) == ["ridge", "slow"] and site.cameras()["slow"].late)
    camera.smoky = False
    site.await_events("ridge", "alarm.opened", "alarm.closed")
    assert not site.receiver.events("gone") and not Cameras(site.database).page().problems


def test_the_test_option_tries_each_camera_and_destination(site, tmp_path):
    camera, server = site.enter_context(HttpCamera("Basic")), site.enter_context(MediaMtx(tmp_path))
    [closed] = free_ports(1)
    cameras = {
        "good": snapshots(camera),
        "zoned": snapshots(camera, ignore=[[900, 0, 990, 90]]),
        "model": snapshots(camera, ref="99"),
        "refused": server.source("a").replace("}@", "}x@"),
        "nowhere": "missing",
    }
    site.write(cameras, {"apprise": f"json://u:${{CAMERA_PASSWORD}}@127.0.0.1:{closed}/"})
    command = [BIN / "plumeline", "watch", "--test", site.file]
    done = subprocess.run(command, env=site.environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "") and "w0rd" not in done.stdout
    for line in (
        "ok     good: 320×240 pixels. dcnfyolo version 1 sees no smoke.",
        "FAILED zoned: The ignored zone",
        "FAILED model: ",
        "FAILED refused: It answers 401",
        "FAILED nowhere: There is no folder",
        "FAILED json://: The test message failed",
        f"ok     http://{site.receiver.address}: A test message was sent.",
    ):
        assert line in done.stdout
    assert not site.cameras()


def test_the_api_gives_the_demos_cameras_and_alarm_only_for_a_key(stack):
    alarm = eventually(lambda: stack.get("/alarms?camera=demo-ridge", **KEY).json()["alarms"])[-1]
    picture = f"/alarms/{alarm['id']}/picture"
    for path in ("/cameras", "/cameras/demo-ridge/picture", "/alarms", picture, "/metrics/cameras"):
        assert stack.get(path).status_code == 401 and stack.get(path, **KEY).ok
    assert images.decode(stack.get(picture, **KEY).content).size == (960, 540)
    assert stack.get(f"/alarms/{alarm['id']}", **KEY).json()["confirmed"] == alarm["confirmed"]
    for path, status in (
        ("/alarms/none", 404),
        ("/alarms?since=today", 400),
        ("/alarms?cam=demo-ridge", 400),
    ):
        assert stack.get(path, **KEY).status_code == status
    first = stack.get("/cameras?limit=2", **KEY).json()
    rest = stack.get(f"/cameras?after={first['next']}", **KEY).json()
    assert [camera["name"] for camera in first["cameras"] + rest["cameras"]] == [
        "demo-lookout",
        "demo-ridge",
        "demo-valley",
    ]
    blind = 'plumeline_camera_state{camera="demo-lookout",state="blind"} 1.0'
    eventually(lambda: blind in stack.get("/metrics/cameras", **KEY).text)


def test_people_sign_in_to_see_cameras_and_to_review_an_alarm_which_is_then_exported(stack, tmp_path):
    eventually(lambda: stack.get("/alarms", **KEY).json()["alarms"])
    with open_page(f"{stack.dashboard}/cameras") as first:
        second = first.another(f"{stack.dashboard}/alarms")
        for visitor, name in ((first, "first"), (second, "second")):
            visitor.sees("Sign in to see")
            assert "demo-ridge" not in visitor.text() and not visitor.page.get_by_test_id("stImage").count()
            visitor.sign_in(name, "engineers-only")
        first.sees("demo-ridge", "Cannot see", "Watching. No alarm.")
        latest = first.page.locator("[data-testid=stMain] [data-testid=stImage] img").last
        before = latest.get_attribute("src")
        eventually(lambda: latest.get_attribute("src") != before)
        first.page.get_by_role("link", name="Its alarms").click()
        for visitor in (first, second):
            visitor.sees("At the alarm", "0 false")
        first.page.get_by_role("button", name="False alarm").last.click()
        first.sees("Marked false by first")
        second.page.get_by_role("button", name="Smoke", exact=True).last.click()
        second.sees("first has just marked this alarm false", "Marked false by first")
    assert stack.json("alarms", "--camera", "demo-ridge", "--since", "1h")["alarms"][-1]["verdict"] == "false"
    assert "--negatives" in stack.run("alarms", "export", tmp_path / "out").stdout
    assert list((tmp_path / "out/false/train").glob("demo-ridge-*-at.jpg"))


def test_a_shadow_sees_uploads_and_cameras_tells_nobody_and_is_promoted_with_its_worker(site, stack):
    model, camera = "bepanet", site.enter_context(HttpCamera())
    stack.registry.set_alias(model, "champion", 1)
    eventually(lambda: stack.status(model, **KEY)["live"] == 1)
    twin = copy_version(stack.registry, model, site.folder / "twin")
    assert "runs on 1 node" in stack.run("shadow", model, twin).stdout
    warm = set(stack.process.family())

    assert stack.post(f"/predictions/{model}", smoke_photo(), **KEY).json()["model"]["version"] == 1
    eventually(lambda: f'outcome="both",version="{twin}"}} 1.0' in stack.get("/metrics", **KEY).text)
    site.write({"ridge": snapshots(camera, model=model, every=0.5)})
    watcher = site.watch()
    eventually(lambda: (ridge := site.cameras().get("ridge")) and ridge.shadow)
    camera.smoky = True
    store = Alarms(site.database)
    eventually(lambda: [alarm for alarm in store.all() if alarm.twin])
    [sent], [silent] = store.all(), store.all(by="shadow")
    assert (sent.twin, sent.beside, silent.model.version) == (silent.id, twin, twin)

    with open_page(f"{stack.dashboard}/registry?model={model}") as visitor:
        visitor.sees("They agree on 100.0%", "It runs on 1 node")
    report = stack.run("promote", model, "shadow").stdout
    assert "It ran as the shadow of version 1. They agree on 100.0%" in report
    assert stack.json("shadow", model)["version"] is None
    assert set(stack.process.family()) <= warm
    eventually(lambda: store.get(silent.id).closed)
    site.await_events("ridge", "alarm.opened")
    watcher.stop()
