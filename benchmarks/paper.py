"""The papers' networks against the same weights in stock TorchServe.

They are trained for one short epoch, which says nothing of whether a real training would keep INT8. So
each is served both with and without it.
"""

from benchmarks.arithmetic import report
from benchmarks.bench import SIZES, Bench
from benchmarks.peers.stock import stock_torchserve
from benchmarks.timing import over_http, rates, show
from plumeline.models.catalog import MODELS


def run(bench: Bench) -> None:
    stack, first = bench.stack, bench.photos(SIZES["1080p"])[0]
    for model in MODELS:
        train, ours = ["train", model, "--data", bench.dataset(15), "--preset", "paper"], {}
        for options in (
            ["--epochs=1", "--batch-size=4"],
            ["--epochs=0", "--from=challenger", "-Pint8=false"],
        ):
            stack.run(*train, *options)
            number = stack.registry.resolve(model, "challenger")
            spec = stack.registry.download(model, number, folder := bench.folder / f"paper-{model}-{number}")
            if not ours:
                report(f"paper {model}", folder)
            ours[next(iter(spec.precisions))] = over_http(
                f"{stack.url}/predictions/{model}/{number}?confidence=0.25&tile=false"
            )
        with stock_torchserve(first, version=str(folder), size=[spec.image_size] * 2) as url:
            for call in ours.values():
                call(first)
            for name, size in SIZES.items():
                for clients in (1, 4):
                    found = rates(ours | {"stock": over_http(url)}, bench.photos(size), clients)
                    for precision in ours:
                        show(
                            f"{model}, {name}, clients {clients}",
                            {key: found[key] for key in (precision, "stock")},
                            "/s",
                        )
