"""The client's retries, against a server on loopback."""

import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from plumeline import Client
from plumeline.core.errors import BrokenMedia, Overloaded, Unavailable

ERRORS = {400: "broken_media", 429: "overloaded", 503: "unavailable"}


class Scripted(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
        step = self.server.script.pop(0)
        if step == "silence":
            time.sleep(1)
        if step in ERRORS:
            self.send_response(step)
            self.end_headers()
            self.wfile.write(f'{{"code": "{ERRORS[step]}", "message": "No."}}'.encode())


@pytest.mark.parametrize(
    ("script", "error"),
    [([503, "hang up", 400], BrokenMedia), ([429, 429, 429], Overloaded), (["silence"], Unavailable)],
)
def test_the_whole_file_is_sent_again_while_that_may_help(tmp_path, script, error):
    (photo := tmp_path / "a.jpg").write_bytes(b"the whole file")
    with ThreadingHTTPServer(("127.0.0.1", 0), Scripted) as server:
        server.script, server.bodies = list(script), []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url, timeout = f"http://127.0.0.1:{server.server_port}", 0.5 if "silence" in script else 30
        with pytest.raises(error), Client(url, timeout=timeout, retries=2) as client:
            client.predict("dcnfyolo", photo)
        server.shutdown()
    assert server.bodies == [b"the whole file"] * len(script)
