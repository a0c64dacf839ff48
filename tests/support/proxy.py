"""A proxy on loopback that fails chosen requests to a server of the test's own."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import requests


class FaultyProxy(ThreadingHTTPServer):
    """`fault` gets each request's method and path, and returns a status to fail it with, or None."""

    def __init__(self, upstream, fault):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream, self.fault = upstream, fault
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if status := self.server.fault(self.command, self.path):
            content = b'{"error_code": "INTERNAL_ERROR", "message": "Connection to the store timed out"}'
        else:
            headers = {"Content-Type": self.headers.get("Content-Type", "")}
            reply = requests.request(
                self.command, self.server.upstream + self.path, data=body, headers=headers
            )
            status, content = reply.status_code, reply.content
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay

    def log_message(self, *_):
        pass
