"""Each command on a small input and on one ten times larger."""

from statistics import median

from benchmarks.bench import SIZES, Bench
from benchmarks.timing import command_cost


def run(bench: Bench) -> None:
    stack = bench.stack
    (photo := bench.folder / "photo.jpg").write_bytes(bench.photos(SIZES["1080p"])[0])

    def cost(*arguments: object) -> tuple[float, float]:
        return command_cost([*stack.command, *arguments], stack.environment)

    for title, arguments in {
        "--help": ["--help"],
        "predict, one photo": ["predict", "dcnfyolo", photo],
        "predict --output, one photo": ["predict", "dcnfyolo", photo, "--output", bench.folder / "out"],
        "models": ["models"],
    }.items():
        print(f"{title}: {median(cost(*arguments)[0] for _ in range(5)):.2f} s", flush=True)

    for count in (150, 1500):
        data = ["--data", folder := bench.dataset(count), "--split", "all"]
        for title, arguments in {
            "data check": ["data", "check", folder],
            "predict": ["predict", "dcnfyolo", folder / "train/images", folder / "val/images"],
            "evaluate": ["evaluate", "dcnfyolo", 1, *data],
            "compare, one version's predictions known": ["compare", "dcnfyolo", 1, 2, *data],
            "promote, both known": ["promote", "dcnfyolo", 2, *data, "--max-latency-ms", 0],
            "promote from stored results": ["promote", "dcnfyolo", 2, "--max-latency-ms", 0],
        }.items():
            print("{}, {} images: {:.1f} s, {:.0f} MB".format(title, count, *cost(*arguments)), flush=True)
