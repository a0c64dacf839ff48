"""YOLO26n behind LitServe: python -m benchmarks.peers.lit_yolo EXPORT PORT."""

import sys
from pathlib import Path

import litserve
from fastapi import UploadFile


class Api(litserve.LitAPI):
    exported: Path

    def setup(self, device: str) -> None:
        from benchmarks.peers.yolo import Predict

        self._predict = Predict(self.exported)

    def decode_request(self, request: UploadFile) -> bytes:
        return request.file.read()

    def predict(self, jpeg: bytes) -> dict[str, object]:
        return {"boxes": self._predict(jpeg)}


if __name__ == "__main__":
    api = Api()
    api.exported = Path(sys.argv[1])
    server = litserve.LitServer(api, accelerator="cpu")
    server.run(host="127.0.0.1", port=int(sys.argv[2]), log_level="error", generate_client_file=False)
