"""`plumeline predict` against a server on loopback that fails on request."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from plumeline.cli.batch.runner import Batch, PredictOptions
from plumeline.client import Client
from plumeline.core.errors import Unavailable

CLEAR = {
    "model": {"name": "dcnfyolo", "version": 1},
    "image": {"width": 64, "height": 64},
    "smoke": False,
    "score": 0,
    "threshold": 0.5,
    "time": 0,
    "predictions": [],
}


class Moody(BaseHTTPRequestHandler):
    def do_POST(self):
        status = int(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(status)
        self.send_header("X-Model-Name", "dcnfyolo")
        self.end_headers()
        body = CLEAR if status == 200 else {"code": "unavailable", "message": "Restarting."}
        self.wfile.write(json.dumps(body).encode())


@pytest.fixture
def run(tmp_path):
    def results(statuses):
        files = [tmp_path / f"{number}.jpg" for number in range(len(statuses))]
        for file, status in zip(files, statuses, strict=True):
            file.write_text(str(status))
        with Client(f"http://127.0.0.1:{server.server_port}", retries=0) as client:
            return list(Batch(client, PredictOptions("dcnfyolo"), None, print).run(files))

    with ThreadingHTTPServer(("127.0.0.1", 0), Moody) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield results
        server.shutdown()


def test_a_503_fails_its_file_and_no_other(run):
    statuses = [503, 200, 503, 503, 200, 503]
    assert [result.error.status if result.error else 200 for result in run(statuses)] == statuses


@pytest.mark.parametrize(
    ("statuses", "words"), [([503], "^Restarting"), ([200] + [503] * 9, "1.jpg and those")]
)
def test_a_server_that_stays_down_ends_the_batch(run, statuses, words):
    with pytest.raises(Unavailable, match=words):
        run(statuses)
