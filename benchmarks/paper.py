"""The papers' networks against the same weights in stock TorchServe. They are trained for one short epoch."""

from benchmarks.arithmetic import report
from benchmarks.bench import SIZES, Bench
from benchmarks.peers.stock import stock_torchserve
from benchmarks.timing import over_http, rates, show
from plumeline.core.catalog import TASKS


def run(bench: Bench) -> None:
    stack = bench.stack
    for model in TASKS:
        stack.run(
            "train", model, "--data", bench.dataset(15), "--preset", "paper", "--epochs", 1, "--batch-size", 4
        )
        number, folder = stack.registry.resolve(model, "challenger"), bench.folder / f"paper-{model}"
        spec, ours = (
            stack.registry.download(model, number, folder),
            over_http(f"{stack.url}/predictions/{model}/{number}?confidence=0.25"),
        )
        ours(first := bench.photos(SIZES["1080p"])[0])
        report(f"paper {model}", folder)
        with stock_torchserve(first, version=str(folder), size=[spec.image_size] * 2) as url:
            for name, size in SIZES.items():
                for clients in (1, 4):
                    show(
                        f"{model}, {name}, clients {clients}",
                        rates({"ours": ours, "stock": over_http(url)}, bench.photos(size), clients),
                        "/s",
                    )
