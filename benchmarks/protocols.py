"""Each protocol's route against `/predictions`, from the same lean client with bodies made beforehand."""

import base64
import json
import struct

from urllib3 import encode_multipart_formdata

from benchmarks.bench import SIZES, Bench
from benchmarks.timing import Call, latencies, over_http, rates

_MODEL = "dcnfyolo"
_BASELINE = "/predictions"
_BOUNDARY = "b6f1c2d0a94e4c77"
_FORM = {"Content-Type": f"multipart/form-data; boundary={_BOUNDARY}"}
_JSON_BYTES = 256


def _form(photo: bytes) -> bytes:
    return encode_multipart_formdata({"api_key": "", "image": ("a.jpg", photo)}, _BOUNDARY)[0]


def _request(**tensor: object) -> dict:
    return {"inputs": [{"name": "image", "datatype": "BYTES", "shape": [1]} | tensor]}


def _binary(photo: bytes) -> bytes:
    request = _request(parameters={"binary_data_size": 4 + len(photo)})
    header = json.dumps(request | {"parameters": {"binary_data_output": True}}).ljust(_JSON_BYTES)
    return header.encode() + struct.pack("<I", len(photo)) + photo


def _json(photo: bytes) -> bytes:
    return json.dumps(_request(data=[base64.b64encode(photo).decode()])).encode()


def _calls(url: str, photos: list[bytes]) -> dict[str, Call]:
    infer = f"/v2/models/{_MODEL}/infer"
    routes = {
        _BASELINE: (f"/predictions/{_MODEL}", bytes, {}),
        "DeepStack": (f"/v1/vision/custom/{_MODEL}", _form, _FORM),
        "v2 binary": (infer, _binary, {"Inference-Header-Content-Length": str(_JSON_BYTES)}),
        "v2 JSON": (infer, _json, {"Content-Type": "application/json"}),
    }
    calls = {}
    for name, (path, wrap, headers) in routes.items():
        send, bodies = over_http(url + path, headers=headers), {photo: wrap(photo) for photo in photos}
        calls[name] = lambda photo, send=send, bodies=bodies: send(bodies[photo])
    return calls


def _show(title: str, figures: dict[str, float], unit: str) -> None:
    parts = (f"{name} {v:.1f} {unit} ({v / figures[_BASELINE] - 1:+.0%})" for name, v in figures.items())
    print(f"{title}: {'; '.join(parts)}", flush=True)


def run(bench: Bench) -> None:
    for name, size in SIZES.items():
        calls = _calls(bench.stack.url, photos := bench.photos(size))
        _show(f"{name}, one client", latencies(calls, photos, turns=5), "ms")
    calls = _calls(bench.stack.url, photos := bench.photos(SIZES["640×480"]))
    _show("640×480, four clients", rates(calls, photos, warming=2), "a second")
