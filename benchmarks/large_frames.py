"""A 4K frame and a 4K clip at the defaults, through each interface."""

from benchmarks.bench import Bench
from benchmarks.timing import command_cost, latencies, over_http, seconds_of
from benchmarks.video import panning_clip
from plumeline.media import images
from plumeline.models.catalog import MODELS

_SIZE = 3840, 2160
_SECONDS = 16


def _frames(bench: Bench, model: str) -> None:
    stack, photos = bench.stack, bench.photos(_SIZE)
    route, pixels = f"{stack.url}/predictions/{model}", images.decode(photos[0]).pixels
    png = images.encode(pixels, ".png")
    calls = {
        "HTTP": over_http(route),
        "in one pass": over_http(f"{route}?tile=false"),
        "as an overlay": over_http(f"{route}?format=overlay"),
        "as a mask": over_http(f"{route}?format=mask"),
        "DeepStack": over_http(f"{stack.url}/v1/vision/custom/{model}", form_field="image"),
        "the client": lambda photo: stack.client.predict(model, photo),
        "the client, from a PNG": lambda _: stack.client.predict(model, png),
        "the client, from an array": lambda _: stack.client.predict(model, pixels),
    }
    for title, ms in latencies(calls, photos).items():
        print(f"{model}, a 4K frame, {title}: {ms:.0f} ms", flush=True)
    (file := bench.folder / "4k.jpg").write_bytes(photos[0])
    seconds, _ = command_cost([*stack.command, "predict", model, file], stack.environment)
    print(f"{model}, a 4K frame, plumeline predict: {1000 * seconds:.0f} ms", flush=True)


def run(bench: Bench) -> None:
    stack, clip = bench.stack, panning_clip(bench, _SIZE, 30, _SECONDS, 25_000_000)
    for model in MODELS:
        _frames(bench, model)
        for tile in (None, False):
            taken = seconds_of(lambda m=model, tile=tile: list(stack.client.video(m, clip, tile=tile)))
            print(f"{model}, 4K H.264, tile={tile}: {_SECONDS / taken:.1f}x real time", flush=True)
