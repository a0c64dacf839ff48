"""The starter segmenter against LR-ASPP MobileNetV3 in stock TorchServe, at the same input size."""

from benchmarks.bench import SIZES, Bench
from benchmarks.peers.stock import stock_torchserve
from benchmarks.timing import latencies, over_http, rates, show
from plumeline.core.geometry import bucket_for


def run(bench: Bench) -> None:
    [served] = (loaded for loaded in bench.stack.status("bepanet")["loaded"] if loaded["version"] == 1)
    print(f"Ours: {served['image_size']} px, {served['precision']}")
    for name, size in SIZES.items():
        with stock_torchserve(bench.photos(size)[0], size=bucket_for(size, served["image_size"])) as url:
            # At confidence 0 every photo has a mask to encode, as it has for the peer.
            calls = {
                "ours": over_http(f"{bench.stack.url}/predictions/bepanet?confidence=0&tile=false"),
                "LR-ASPP": over_http(url),
            }
            show(f"{name}, one client", latencies(calls, bench.photos(size)), "ms")
            show(
                f"{name}, four clients",
                rates(calls, bench.photos(size), warming=4 * (size == SIZES["640×480"])),
                "/s",
            )
