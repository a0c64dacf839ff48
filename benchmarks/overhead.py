"""What the front door, TorchServe and the client add to the predictor, and what tiles cost."""

from support.media import saved

from benchmarks.bench import SIZES, Bench
from benchmarks.timing import latencies, over_http
from plumeline.inference.predictor import Predictor
from plumeline.models.catalog import MODELS


def run(bench: Bench) -> None:
    stack = bench.stack
    candidates = [saved(bench.originals[0], quality=quality) for quality in range(30, 96, 3)]
    photo = min(candidates, key=lambda file: abs(len(file) - 200_000))
    for model in MODELS:
        stack.registry.download(model, 1, folder := bench.folder / f"overhead-{model}")
        url = f"{stack.url}/predictions/{model}"
        calls = {
            "in-process": Predictor.load(folder).predict,
            "HTTP": over_http(url),
            "Client": lambda data, m=model: stack.client.predict(m, data),
        }
        taken = latencies(calls, [photo])
        added = "; ".join(
            f"{name} adds {taken[name] - taken['in-process']:.1f} ms" for name in ("HTTP", "Client")
        )
        print(f"{model}, {len(photo) // 1000} KB: in-process {taken['in-process']:.1f} ms; {added}")
        for name in ("1080p", "12 MP"):
            queries = ("tile=false", "tile=auto", "tile=1024", "tile=640", "format=mask", "format=overlay")
            taken = latencies(
                {query: over_http(f"{url}?{query}") for query in queries}, bench.photos(SIZES[name]), 0.3
            )
            print(
                f"{model}, {name}: " + "; ".join(f"{query} {ms:.0f} ms" for query, ms in taken.items()),
                flush=True,
            )
