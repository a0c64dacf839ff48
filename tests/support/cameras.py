"""Cameras and receivers on loopback: HTTP ones, a real MediaMTX and a real Mosquitto."""

import base64
import hashlib
import itertools
import json
import socket
import threading
import time
from contextlib import suppress
from fractions import Fraction
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import parse_http_list, parse_keqv_list

import av
import numpy as np
import yaml
from paho.mqtt.client import CallbackAPIVersion, Client

from plumeline.datasets.synthetic import example
from plumeline.processes.ports import free_ports
from support.media import saved
from support.servers import Process, clean_environment, eventually, program

USER = "viewer"
PASSWORD = "p@ss/w0rd#1?%41&$x"
"""With no colon, which MediaMTX refuses."""
SECRET = "whsec_" + base64.b64encode(b"a secret of thirty-two bytes....").decode()
_numbers = itertools.count()


@cache
def _scene(size, smoky):
    return example(size, with_smoke=smoky)


def view(smoky=False, size=(320, 240)):
    """No two are the same."""
    pixels, number = _scene(size, smoky).copy(), next(_numbers)
    pixels[-16:, :16] = np.random.default_rng(number).integers(0, 256, 3)
    return pixels


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.address = f"127.0.0.1:{self.server_port}"
        self.closed = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closed.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Clients hang up."""


class _Handler(BaseHTTPRequestHandler):
    def reply(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def _md5(*parts):
    return hashlib.md5(":".join(parts).encode()).hexdigest()


class _CameraHandler(_Handler):
    def is_allowed(self):
        scheme, _, given = self.headers.get("Authorization", "").partition(" ")
        self.server.schemes.add(scheme)
        if scheme == "Digest":
            said = parse_keqv_list(parse_http_list(given))
            secret, request = _md5(USER, "camera", PASSWORD), _md5("GET", said["uri"])
            return said["response"] == _md5(secret, "n", said["nc"], said["cnonce"], "auth", request)
        return (
            self.server.auth == scheme == "Basic" and base64.b64decode(given).decode() == f"{USER}:{PASSWORD}"
        )

    def do_GET(self):
        if self.server.auth and not self.is_allowed():
            self.reply(401, WWW_Authenticate=f'{self.server.auth} realm="camera", nonce="n", qop="auth"')
        elif self.path == "/mjpeg":
            self.reply(200, Content_Type="multipart/x-mixed-replace; boundary=--frame")
            while not self.server.closed.wait(0.05):
                self.wfile.write(
                    b"--frame\r\nContent-Type: image/jpeg\r\n\r\n" + self.server.picture(self.path)
                )
        else:
            self.reply(200, self.server.picture(self.path), Content_Type="image/jpeg")


class HttpCamera(_Server):
    """`/mjpeg` is a stream, and any other path a snapshot."""

    def __init__(self, auth=None):
        super().__init__(_CameraHandler)
        self.auth, self.schemes, self.smoky = auth, set(), False
        self.picture = lambda path: saved(view(self.smoky))


class _ReceiverHandler(_Handler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status = self.server.status
        self.server.tries.append((status, dict(self.headers), body, time.monotonic()))
        if status:
            self.reply(status)
        else:
            self.server.closed.wait()


class Receiver(_Server):
    """It answers with `status`, or never if that is None."""

    def __init__(self, status=200):
        super().__init__(_ReceiverHandler)
        self.status, self.tries = status, []
        self.url = f"http://{self.address}/hook"

    def events(self, camera):
        """The types of those that it accepted, each id once."""
        accepted = {h["webhook-id"]: json.loads(body) for status, h, body, _ in self.tries if status == 200}
        return [
            event["type"]
            for event in accepted.values()
            if camera in (event["data"].get("camera"), event["data"].get("name"))
        ]


def _is_listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
        return True


class MediaMtx:
    def __init__(self, folder):
        [self.port] = free_ports(1)
        off = dict.fromkeys(["rtmp", "hls", "webrtc", "srt", "api", "metrics", "pprof", "playback"], False)
        hashed = "sha256:" + base64.b64encode(hashlib.sha256(PASSWORD.encode()).digest()).decode()
        settings = off | {
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                {"user": USER, "pass": hashed, "permissions": [{"action": "read"}]},
            ],
            "paths": {"all_others": {}},
        }
        (file := folder / "mediamtx.yml").write_text(yaml.safe_dump(settings))
        self.process = Process(
            [program("mediamtx"), file], clean_environment(), folder / "mtx.log", cwd=folder
        )

    def __enter__(self):
        eventually(lambda: _is_listening(self.port))
        return self

    def __exit__(self, *_):
        self.process.stop()

    def source(self, name):
        """As a cameras file has it."""
        return f"rtsp://{USER}:${{CAMERA_PASSWORD}}@127.0.0.1:{self.port}/{name}"


def encode_stream(path, frames, codec="libx264", fps=10, keyframe_every=5, bit_rate=400_000):
    options = {"preset": "ultrafast", "g": str(keyframe_every), "bf": "0"}
    options["x265-params"] = "log-level=none:open-gop=0"
    with av.open(str(path), "w", "mpegts") as container:
        stream = container.add_stream(codec, fps, options, bit_rate=bit_rate)
        for number, pixels in enumerate(frames):
            if not number:
                stream.height, stream.width = pixels.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode(None))
    return path


class Publisher:
    """Plays `clip` to MediaMTX in real time, over and over. Another clip may be set meanwhile."""

    def __init__(self, server, name, clip, fps=10):
        self.clip, self._fps, self._url = clip, fps, f"rtsp://127.0.0.1:{server.port}/{name}"
        self._stop, self._started = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._play, daemon=True)

    def _packets(self):
        while True:
            with av.open(str(self.clip)) as clip:
                yield from (packet for packet in clip.demux() if packet.size)

    def _play(self):
        with (
            av.open(str(self.clip)) as first,
            av.open(self._url, "w", "rtsp", {"rtsp_transport": "tcp"}) as out,
        ):
            stream = out.add_stream_from_template(first.streams.video[0])
            started = time.monotonic()
            for number, packet in enumerate(self._packets()):
                if self._stop.wait(started + number / self._fps - time.monotonic()):
                    return
                packet.stream, packet.time_base = stream, Fraction(1, self._fps)
                packet.pts = packet.dts = number
                packet.duration = 1
                out.mux(packet)
                self._started.set()

    def __enter__(self):
        self._thread.start()
        assert self._started.wait(30)
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()


class Mosquitto:
    """With a subscriber to everything."""

    def __init__(self, folder):
        [self.port] = free_ports(1)
        (file := folder / "mosquitto.conf").write_text(
            f"listener {self.port} 127.0.0.1\nallow_anonymous true\n"
        )
        command = [program("mosquitto", "/usr/sbin"), "-c", file]
        self.process = Process(command, clean_environment(), folder / "mosquitto.log")
        self.messages, self._client = [], Client(CallbackAPIVersion.VERSION2)

    def __enter__(self):
        eventually(lambda: _is_listening(self.port))
        subscribed = threading.Event()
        self._client.on_message = lambda *given: self.messages.append(json.loads(given[-1].payload))
        self._client.on_subscribe = lambda *_: subscribed.set()
        self._client.connect("127.0.0.1", self.port)
        self._client.subscribe("#")
        self._client.loop_start()
        assert subscribed.wait(30)
        return self

    def __exit__(self, *_):
        self._client.disconnect()
        self._client.loop_stop()
        self.process.stop()
