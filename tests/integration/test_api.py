import base64
import io
import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import av
import hypothesis
import numpy as np
import pytest
import requests
import supervision
from hypothesis import strategies as st
from PIL import Image
from pycocotools import mask as coco
from support.media import (
    audio_only,
    captioned,
    damages,
    flat,
    interrupted_clip,
    noise_frames,
    png_declaring,
    quadrants,
    saved,
    smoke_clip,
    smoke_photo,
    with_orientation,
    write_clip,
)
from support.servers import BIN, Load, Node, Stack, eventually, program

from plumeline import Client
from plumeline.core import errors
from plumeline.datasets.synthetic import example

PHOTO = smoke_photo()
models = pytest.mark.parametrize("model", ["dcnfyolo", "bepanet"])


@pytest.fixture(scope="module")
def settings():
    return {"PLUMELINE_TOKEN_MINUTES": 0.05, "PLUMELINE_MAX_REQUESTS": 8}


@cache
def small_photo(kind):
    return saved(example((160, 120)), kind)


def result(response):
    assert response.status_code == 200, response.text
    return {key: value for key, value in response.json().items() if key != "time"}


def lines(response):
    assert response.headers["content-type"] == "application/x-ndjson", response.text
    return [json.loads(line) for line in response.text.splitlines()]


class TestImages:
    @models
    def test_the_starters_find_a_plume_and_leave_a_clear_day_alone(self, stack, model):
        reply = stack.client.predict(model, PHOTO)
        best = reply.predictions[0]
        assert reply.smoke and reply.score == best.confidence and 160 < best.x < 480 and 60 < best.y < 380
        assert not stack.client.predict(model, smoke_photo(with_smoke=False)).smoke

    @models
    def test_supervision_reads_the_reply(self, stack, model):
        reply = result(stack.post(f"/predictions/{model}", PHOTO))
        detections = supervision.Detections.from_inference(reply)
        assert detections.xyxy.tolist() == [
            list(p.xyxy) for p in stack.client.predict(model, PHOTO).predictions
        ]
        assert (
            detections.mask is None
            if model == "dcnfyolo"
            else detections.mask.mean() == pytest.approx(reply["coverage"] / len(detections))
        )

    def test_pycocotools_decodes_the_masks_to_what_format_mask_gives(self, stack):
        regions = [found["rle"] for found in result(stack.post("/predictions/bepanet", PHOTO))["predictions"]]
        mask = np.asarray(Image.open(io.BytesIO(stack.client.render("bepanet", PHOTO, format="mask"))))
        assert mask.any() and np.array_equal(mask, 255 * coco.decode(regions).max(2))

    @models
    @pytest.mark.parametrize(("form", "kind"), [("overlay", "JPEG"), ("mask", "PNG")])
    def test_pictures_come_back_upright_and_name_their_version(self, stack, model, form, kind):
        response = stack.post(f"/predictions/{model}?format={form}", with_orientation(example((640, 480)), 6))
        picture = Image.open(io.BytesIO(response.content))
        assert (picture.format, picture.size, response.headers["x-model-version"]) == (kind, (640, 480), "1")

    @pytest.mark.parametrize(
        "arguments",
        [
            "-T {}",
            "--data-binary @{}",
            "--data-binary @{} -H Content-Type:",
            "-F data=@{}",
            "-F file=@{}",
            "-F image=@{}",
        ],
    )
    def test_each_way_of_calling_curl_gives_the_same(self, stack, tmp_path, arguments):
        (file := tmp_path / "photo.PNG").write_bytes(PHOTO)
        sent = subprocess.check_output(
            [program("curl"), "-s", *arguments.format(file).split(), f"{stack.url}/predictions/dcnfyolo"]
        )
        assert (
            json.loads(sent)["predictions"]
            == result(stack.post("/predictions/dcnfyolo", PHOTO))["predictions"]
        )

    @pytest.mark.parametrize("prefix", ["", "data:image/jpeg;base64,"])
    def test_base64_json_gives_the_same(self, stack, prefix):
        body = {"image": prefix + base64.encodebytes(PHOTO).decode()}
        assert result(stack.post("/predictions/bepanet", json=body)) == result(
            stack.post("/predictions/bepanet", PHOTO)
        )

    @models
    @pytest.mark.parametrize(
        ("size", "kind"),
        [
            ((1, 1), "PNG"),
            ((8000, 200), "WEBP"),
            ((3775, 1571), "TIFF"),
            ((8000, 6000), "JPEG"),
            ((640, 480), "HEIF"),
        ],
    )
    def test_any_size_and_format_is_served_inside_its_bounds(self, stack, model, size, kind):
        response = stack.post(
            f"/predictions/{model}?confidence=0",
            saved(Image.fromarray(example((640, 480))).resize(size, 0), kind),
        )
        reply = result(response)
        assert (
            reply["image"] == {"width": size[0], "height": size[1]}
            and reply["predictions"]
            and len(response.content) < 100_000
        )
        for found in reply["predictions"]:
            assert found["width"] / 2 <= found["x"] <= size[0] - found["width"] / 2
            assert found["height"] / 2 <= found["y"] <= size[1] - found["height"] / 2

    @models
    def test_tiles_never_lower_the_score(self, stack, model):
        photo = saved(example((1280, 720)), "PNG")
        assert (
            stack.client.predict(model, photo, tile=640).score
            >= stack.client.predict(model, photo).score - 0.01
            > 0
        )

    @pytest.mark.parametrize(
        ("path", "body", "status", "words"),
        [
            ("dcnfyolo", b"", 400, "empty"),
            ("dcnfyolo", PHOTO[:9000] + b"\xff\xd9", 400, "cut short"),
            ("dcnfyolo", PHOTO + PHOTO, 415, "/videos"),
            ("dcnfyolo", saved(captioned(flat(0))), 422, "too dark"),
            ("bepanet?confidence=1&format=mask", saved(flat(255)), 422, "too bright"),
            ("dcnfyolo?confidence=1", saved(flat(90, 1, 1), "PNG"), 422, "too small"),
            ("dcnfyolo?confidence=0.1&confidence=0.9", PHOTO, 400, "twice"),
            ("dcnfyolo?fps=2", PHOTO, 400, "fps"),
            ("dcnfyolo", PHOTO[:2000], 400, "cut short"),
            ("bepanet", b"some text", 415, "not an image"),
            ("bepanet", b"%PDF-1.7 ...", 415, "not an image"),
            ("dcnfyolo", png_declaring(60_000, 60_000), 413, "120 megapixels"),
            ("dcnfyolo", b'{"image": "http://localhost/a.jpg"}', 400, "never fetched"),
            ("dcnfyolo?confidence=2", PHOTO, 400, "confidence"),
            ("dcnfyolo?confidence=nan", PHOTO, 400, "confidence"),
            ("dcnfyolo?confidance=0.5", PHOTO, 400, "confidance"),
            ("bepanet?format=gif", PHOTO, 400, "format"),
            ("bepanet?tile=3", PHOTO, 400, "tile"),
            ("yolo", PHOTO, 404, "dcnfyolo or bepanet"),
            ("dcnfyolo/99", PHOTO, 404, "no version 99"),
            ("dcnfyolo/staging", PHOTO, 404, "challenger or champion"),
            ("dcnfyolo/1/more", PHOTO, 404, "/docs"),
        ],
        ids=lambda value: value if isinstance(value, str) else "",
    )
    def test_a_bad_request_is_told_what_is_wrong(self, stack, path, body, status, words):
        response = stack.post(f"/predictions/{path}", body)
        assert (response.status_code, set(response.json())) == (status, {"code", "message"})
        assert words in response.json()["message"]

    @pytest.mark.parametrize(
        "send",
        [
            lambda options: {"files": {"data": PHOTO}, "data": options},
            lambda options: {"json": {"image": base64.b64encode(PHOTO).decode()} | options},
        ],
        ids=["form", "JSON"],
    )
    def test_options_beside_the_file_are_honoured_or_refused(self, stack, send):
        options = {"confidence": 0.05, "tile": 320, "ignore": ["0,0,9,9", "0,0,640,480"]}
        reply = result(stack.post("/predictions/dcnfyolo", **send(options)))
        assert reply == result(stack.post("/predictions/dcnfyolo", PHOTO, params=options))
        assert reply["threshold"] == 0.05 and reply["ignored"]
        for query, fields in (("", {"confidance": 0.5}), ("", {"tile": 3}), ("?tile=200", {"tile": 300})):
            refusal = stack.post(f"/predictions/dcnfyolo{query}", **send(fields))
            assert refusal.status_code == 400 and next(iter(fields)) in refusal.json()["message"]

    def test_zones_apply_to_pictures(self, stack):
        assert stack.client.predict("bepanet", PHOTO, ignore=[(0, 0, 20, 20)], tile=True).smoke
        reply = stack.client.predict("bepanet", PHOTO, ignore=[(0, 0, 640, 480)], tile=False)
        assert (reply.smoke, reply.predictions, reply.coverage) == (False, [], 0) and reply.ignored
        mask = stack.client.render("bepanet", PHOTO, format="mask", ignore=[(0, 0, 640, 480)])
        assert not np.asarray(Image.open(io.BytesIO(mask))).any()

    def test_two_files_in_a_form_are_refused_rather_than_one_dropped(self, stack):
        assert (
            stack.post("/predictions/dcnfyolo", files=[("data", PHOTO), ("data", PHOTO)]).status_code == 400
        )

    def test_good_and_bad_requests_at_once_each_get_their_own_reply(self, stack):
        with ThreadPoolExecutor(6) as pool:
            replies = pool.map(
                lambda body: stack.post("/predictions/bepanet", body).status_code, [PHOTO, b"text"] * 10
            )
        assert list(replies) == [200, 415] * 10

    @models
    def test_other_versions_answer_by_number_or_alias(self, stack, model):
        replies = [stack.client.predict(model, PHOTO, ref) for ref in (2, "challenger", "champion")]
        assert [reply.model.version for reply in replies] == [2, 2, 1] and replies[0].score != replies[
            2
        ].score


class TestVideo:
    @models
    def test_an_alarm_begins_with_the_smoke(self, stack, tmp_path, model):
        data = smoke_clip(tmp_path / "a.mp4").read_bytes()
        *frames, summary = lines(stack.post(f"/videos/{model}?fps=2", data))
        assert [(frame["time"], frame["smoke"]) for frame in frames] == [(n / 2, n >= 4) for n in range(12)]
        assert summary["frames"] == 12 and (model == "bepanet") == ("growth" in summary["alarms"][0])
        assert [(alarm["onset"], alarm["confirmed"], alarm["end"]) for alarm in summary["alarms"]] == [
            (2, 3, 5.5)
        ]

    @pytest.mark.parametrize("kept", [1, 0.8])
    def test_two_versions_at_once_say_what_each_says_alone(self, stack, tmp_path, kept):
        data = smoke_clip(tmp_path / "a.mkv").read_bytes()
        data = data[: int(kept * len(data))]

        def told(path):
            return [line | {"latency": 0} for line in lines(stack.post(f"/videos/{path}", data))]

        together = told("dcnfyolo?fps=1&also=bepanet/1")
        assert (together[0::2], together[1::2]) == (told("dcnfyolo?fps=1"), told("bepanet?fps=1"))
        through = stack.client.video_through([("dcnfyolo", None), ("bepanet", 1)], data, fps=1)
        assert [line.type for line in through] == [line["type"] for line in together]

    def test_further_versions_are_checked_before_the_upload(self, stack):
        for also, words in {
            "dcnfyolo/1": "named twice",
            "smoke": "no model",
            "a/b/c": "also",
            "bepanet/7&also=bepanet/8&also=bepanet/9": "PLUMELINE_MAX_LOADED",
        }.items():
            assert words in stack.post(f"/videos/dcnfyolo?also={also}", b"").json()["message"]

    def test_a_zone_outside_the_picture_is_refused(self, stack, tmp_path):
        for route, data in (("predictions", PHOTO), ("videos", smoke_clip(tmp_path / "a.mp4").read_bytes())):
            response = stack.post(f"/{route}/dcnfyolo?ignore=700,0,900,100", data)
            assert response.status_code == 400 and "wholly outside" in response.json()["message"]

    def test_an_ignored_zone_raises_none(self, stack, tmp_path):
        *frames, summary = stack.client.video(
            "dcnfyolo", smoke_clip(tmp_path / "a.mkv"), fps=1, ignore=[(40, 0, 280, 240)]
        )
        assert len(frames) == 6 and frames[-1].smoke and summary.alarms == []

    def test_a_portrait_clip_in_a_form_is_upright_with_its_true_times(self, stack, tmp_path):
        clip = write_clip(
            tmp_path / "a.mov",
            [quadrants(1280, 720)] * 3,
            codec="libx265",
            pix_fmt="yuv420p10le",
            times=[0, 0.1, 2],
            rotation=90,
        )
        *frames, _ = lines(stack.post("/videos/bepanet?fps=30&tile=720", files={"file": clip.read_bytes()}))
        assert [(frame["time"], frame["image"]) for frame in frames] == [
            (t, {"width": 720, "height": 1280}) for t in (0, 0.1, 2)
        ]

    def test_a_cut_off_clip_ends_with_an_error_that_says_where(self, stack, tmp_path):
        data = write_clip(tmp_path / "a.mkv", noise_frames(60)).read_bytes()
        *frames, last = lines(stack.post("/videos/dcnfyolo", data[: len(data) // 2]))
        assert (last["code"], last["stopped_at"], last["partial"]["frames"]) == (
            "broken_media",
            frames[-1]["time"],
            len(frames),
        )
        assert "alarms" not in last
        with pytest.raises(errors.BrokenMedia):
            list(stack.client.video("dcnfyolo", data[: len(data) // 2]))

    def test_a_blind_stretch_is_listed_and_the_alarm_outlasts_it(self, stack, tmp_path):
        before = stack.counted("plumeline_blind_images_total")
        *frames, summary = stack.client.video("dcnfyolo", interrupted_clip(tmp_path / "a.mp4"), fps=2)
        assert [frame.blind for frame in frames] == [None] * 4 + ["too_dark"] * 8 + [None] * 2
        assert [(stretch.start, stretch.end) for stretch in summary.blind] == [(2, 5.5)]
        assert summary.alarm_spans() == [(0, 6.5)]
        assert stack.counted("plumeline_blind_images_total") - before == 8

    def test_a_clip_that_is_blind_throughout_is_an_error(self, stack, tmp_path):
        clip = write_clip(tmp_path / "a.mp4", [flat(0, 96, 64)] * 4)
        assert lines(stack.post("/videos/dcnfyolo", clip.read_bytes()))[-1]["code"] == "cannot_see"
        with pytest.raises(errors.CannotSee):
            list(stack.client.video("dcnfyolo", clip))

    def test_a_time_lapse_raises_an_alarm_at_its_real_time(self, stack, tmp_path):
        frames = [example((320, 240), with_smoke=False)] * 8 + [example((320, 240))] * 4
        data = write_clip(tmp_path / "a.mp4", frames, fps=30).read_bytes()
        assert lines(stack.post("/videos/dcnfyolo", data))[-1]["alarms"]
        timed = lines(stack.post("/videos/dcnfyolo", {"interval": 60}, files={"data": data}))[-1]
        assert [(alarm["onset"], alarm["confirmed"]) for alarm in timed["alarms"]] == [(480, 540)]

    def test_an_alarm_survives_damage_in_the_client_and_the_command(self, stack, tmp_path):
        data = smoke_clip(file := tmp_path / "a.ts").read_bytes()
        file.write_bytes(data[:-100])
        seen = []
        with pytest.raises(errors.BrokenMedia) as raised:
            seen.extend(stack.client.video("dcnfyolo", file))
        assert seen[-1] == raised.value.partial and seen[-1].alarms[0].onset == 2
        done = stack.run("predict", "dcnfyolo", file, "--output", tmp_path / "out", status=1)
        assert "alarm from 2.0 s" in done.stdout and "cut off" in done.stderr
        last = json.loads((tmp_path / "out/results.jsonl").read_text().splitlines()[-1])
        assert last["code"] == "broken_media" and last["partial"]["alarms"] and last["annotated"]

    def test_what_is_no_video_is_refused(self, stack, tmp_path):
        playlist = f"ffconcat version 1.0\nfile '{smoke_clip(tmp_path / 'real.mp4')}'\n".encode()
        for body in (b"text", playlist, audio_only(tmp_path / "a.m4a").read_bytes()):
            assert stack.post("/videos/dcnfyolo", body).status_code == 415
        assert "video is empty" in stack.post("/videos/dcnfyolo", b"").json()["message"]
        for query in ("fps=0", "ignore=1,2,3"):
            assert query.partition("=")[0] in stack.post(f"/videos/dcnfyolo?{query}", b"").json()["message"]

    def test_a_long_video_leaves_room_for_images_and_stops_when_its_client_leaves(self, stack, tmp_path):
        clip, before = (
            write_clip(tmp_path / "a.mp4", [quadrants()] * 6000).read_bytes(),
            stack.counted("plumeline_images_total"),
        )
        with stack.post("/videos/dcnfyolo?fps=10", clip, stream=True):
            assert all(stack.post("/predictions/dcnfyolo", PHOTO).ok for _ in range(5))
        eventually(lambda: not any(loaded["in_flight"] for loaded in stack.status()["loaded"]))
        assert stack.counted("plumeline_images_total") - before < 3000


class TestPredictCommand:
    def test_folders_videos_twins_and_a_bad_file(self, stack, tmp_path):
        for name, content in {
            "a/x.jpg": PHOTO,
            "b/x.jpg": smoke_photo(with_smoke=False),
            "b/bad.png": b"no",
            "x.smoke.jpg": PHOTO,
            "b/.DS_Store": b"",
        }.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(content)
        smoke_clip(tmp_path / "clip.mp4")
        write_clip(tmp_path / "odd.webm", [quadrants(65, 33)] * 3, codec="libvpx-vp9").rename(
            tmp_path / "misnamed.jpg"
        )
        inputs = {file: file.read_bytes() for file in tmp_path.rglob("*.*")}
        done = stack.run("predict", "bepanet", tmp_path, "--output", tmp_path, status=1)
        assert (
            "1 of 6 files" in done.stderr
            and "bad.png: This is not an image" in done.stderr
            and "alarm from 2.0 s" in done.stdout
        )
        assert all(file.read_bytes() == content for file, content in inputs.items())
        rows = [json.loads(line) for line in (tmp_path / "results.jsonl").read_text().splitlines()]
        copies = {row["annotated"] for row in rows if "annotated" in row}
        assert len(copies) == 5 and len({row["file"] for row in rows}) == 6
        with av.open(tmp_path / "misnamed.smoke.mp4") as copy:
            assert (copy.streams.video[0].name, copy.streams.video[0].frames) == ("h264", 3)

    def test_each_file_of_a_recorders_folder_is_looked_at_or_listed(self, stack, tmp_path):
        smoke_clip(tmp_path / "cam1.h264")
        smoke_clip(tmp_path / "cam2.ts").rename(tmp_path / "cam2.rec")
        smoky = Image.fromarray(example((320, 240)))
        smoky.save(tmp_path / "burst.tif", save_all=True, append_images=[smoky] * 2)
        (tmp_path / "black.jpg").write_bytes(saved(flat(0)))
        (tmp_path / "index.txt").write_text("cam1, cam2")
        done = stack.run("predict", "dcnfyolo", tmp_path, "--tile", "true", status=1)
        assert done.stdout.count(": alarm from") == 3 and "black.jpg" not in done.stdout
        assert "black.jpg: Nothing can be seen" in done.stderr and "index.txt" in done.stderr

    def test_options_on_photos_are_honoured_or_refused(self, stack, tmp_path):
        (file := tmp_path / "a.jpg").write_bytes(PHOTO)
        assert "ignored zones" in stack.run("predict", "dcnfyolo", file, "--ignore", "0,0,640,480").stdout
        assert "--fps" in stack.run("predict", "dcnfyolo", file, "--fps", 5, status=2).stderr

    def test_json_goes_to_standard_output(self, stack, tmp_path):
        (tmp_path / "a.jpg").write_bytes(PHOTO)
        assert (
            stack.json("predict", "dcnfyolo", tmp_path / "a.jpg", "--ref", "challenger")["model"]["version"]
            == 2
        )


class TestLimitsAndAccess:
    @pytest.mark.parametrize(
        ("path", "length", "limit"),
        [("/predictions/dcnfyolo", 2**27, "64 MB"), ("/videos/dcnfyolo", 2**33, "4096 MB")],
    )
    def test_a_body_past_the_limit_is_refused_before_it_is_sent(self, stack, path, length, limit):
        response = stack.begin_upload(path, length).getresponse()
        assert response.status == 413 and limit in response.read().decode()

    def test_a_body_of_undeclared_length_is_cut_off_at_the_limit(self, stack):
        assert stack.post("/predictions/dcnfyolo", (bytes(2**20) for _ in range(70))).status_code == 413

    @pytest.mark.parametrize(
        "headers", [{"Origin": "http://example.test"}, {"Origin": "null"}, {"Host": "example.test"}]
    )
    def test_without_keys_a_web_page_cannot_call(self, stack, headers):
        assert stack.post("/predictions/dcnfyolo", PHOTO, headers=headers).status_code == 403

    def test_listening_beyond_loopback_needs_a_key(self, stack):
        assert "PLUMELINE_API_KEY" in stack.run("serve", "--host", "0.0.0.0", status=2).stderr

    def test_several_keys_work_at_once_and_never_reach_a_worker(self, stack, tmp_path):
        with Node(tmp_path, stack.mlflow, PLUMELINE_API_KEY="old-key, new-key") as node:
            assert all(
                Client(node.url, key).predict("dcnfyolo", PHOTO).smoke for key in ("old-key", "new-key")
            )
            for key in (None, "wrong"):
                with pytest.raises(errors.Unauthorized):
                    Client(node.url, key).predict("dcnfyolo", PHOTO)
            assert [node.get(path).status_code for path in ("/ping", "/live", "/models", "/metrics")] == [
                200,
                200,
                401,
                401,
            ]
            asked = Stack(stack.home, PLUMELINE_URL=node.url).run("models").stderr
            assert "What is live is unknown. Send a valid API key" in asked
            [worker] = node.process.family("model_service_worker")
            assert not {"PLUMELINE_API_KEY", "MLFLOW_TRACKING_URI"} & set(worker.environ())

    def test_workers_come_with_a_crowd_and_go_after_it_and_no_request_fails(self, stack, tmp_path):
        settings = {"PLUMELINE_WORKERS": 2, "PLUMELINE_QUIET_SECONDS": 1}
        with Node(tmp_path, stack.mlflow, **settings) as node, Load(node, clients=1) as steady:
            for _ in range(2):
                with Load(node, pause=0) as crowd:
                    eventually(lambda: len(node.process.family("model_service_worker")) == 2)
                    crowd.more(300)
                eventually(lambda: len(node.process.family("model_service_worker")) == 1)
                steady.more()
                assert set(crowd.statuses) == {200}
        assert set(steady.statuses) == {200}

    def test_everything_listens_on_loopback_and_torchserve_wants_its_token(self, stack):
        listening = [
            c.laddr
            for process in stack.process.family()
            for c in process.net_connections()
            if c.status == "LISTEN"
        ]
        assert {address.ip for address in listening} == {"127.0.0.1"}
        configuration = (stack.home / "model_store/.torchserve/config.properties").read_text()
        management = configuration.split("\nmanagement_address=")[1].split()[0]
        assert "Token" in requests.get(f"{management}/models", timeout=10).text

    def test_torchserves_tokens_expire_unnoticed(self, stack):
        keys = stack.home / "model_store/.torchserve/key_file.json"
        with Load(stack) as load:
            for _ in range(2):
                before = keys.stat().st_mtime_ns
                eventually(lambda before=before: keys.stat().st_mtime_ns != before and not time.sleep(0.2))
                load.more()
        assert set(load.statuses) == {200}

    def test_metrics_count_by_model_and_version(self, stack):
        names = (
            "plumeline_requests_total",
            "plumeline_request_seconds_count",
            "plumeline_images_total",
            "plumeline_smoke_images_total",
        )
        before = [stack.counted(name, model="bepanet", version="1") for name in names]
        for body in (PHOTO, smoke_photo(with_smoke=False), b"text"):
            stack.post("/predictions/bepanet", body)
        assert [
            stack.counted(name, model="bepanet", version="1") - was
            for name, was in zip(names, before, strict=True)
        ] == [3, 2, 2, 1]


class TestFuzzing:
    """Seeded and brief, unless the Hypothesis profile is `long`."""

    def test_generated_requests_meet_no_500_and_replies_match_the_docs(self, stack, tmp_path):
        checks = (
            "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
        )
        profile = hypothesis.settings()
        options = ["--checks", checks, "--phases", "fuzzing", "-n", str(profile.max_examples // 4)]
        command = [BIN / "schemathesis", "run", f"{stack.url}/openapi.json", *options]
        done = subprocess.run(
            command + ["--seed=1"] * profile.derandomize, cwd=tmp_path, capture_output=True, text=True
        )
        print(done.stdout[-4000:])
        assert done.returncode == 0 and "cdn" not in stack.get("/docs").text

    @hypothesis.given(
        st.sampled_from(["dcnfyolo", "bepanet"]),
        st.sampled_from(["JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF", "PPM"]),
        damages(3000),
        st.fixed_dictionaries(
            {},
            optional={
                "confidence": st.sampled_from([0, 0.01, 0.5, 1]),
                "tile": st.integers(96, 200),
                "format": st.sampled_from(["overlay", "mask"]),
            },
        ),
    )
    def test_a_damaged_image_meets_no_500(self, stack, model, kind, damage, query):
        response = stack.post(f"/predictions/{model}", damage(small_photo(kind)), params=query)
        assert response.status_code in (200, 400, 413, 415, 422), response.text

    @hypothesis.given(
        st.sampled_from(["JPEG", "PNG", "WEBP", "AVIF", "HEIF", "GIF"]),
        st.floats(0, 1),
        st.sampled_from([b"", b"\xff\xd9"]),
    )
    def test_a_cut_image_gets_the_whole_ones_reply_or_is_refused(self, stack, kind, share, ending):
        whole = small_photo(kind)
        response = stack.post("/predictions/dcnfyolo", whole[: int(share * len(whole))] + ending)
        if response.status_code not in (400, 415):
            assert result(response) == result(stack.post("/predictions/dcnfyolo", whole))

    @hypothesis.given(st.sampled_from(["dcnfyolo", "bepanet"]), st.integers(0, 2), damages(7000))
    def test_a_damaged_video_meets_no_500(self, stack, clips, model, which, damage):
        response = stack.post(f"/videos/{model}", damage(clips[which]))
        assert response.status_code in (200, 400, 413, 415), response.text
        if response.ok:
            *frames, last = lines(response)
            assert last.get("partial", last)["frames"] == len(frames) > 0
            assert last["type"] == "summary" or last["code"] in ("broken_media", "too_large", "cannot_see")
