"""The dashboard in Chromium, which shares the machine with the servers."""

from support.browser import open_page

from benchmarks.bench import SIZES, Bench
from benchmarks.timing import seconds_of, with_peak_mb
from benchmarks.video import panning_clip


def run(bench: Bench) -> None:
    stack, photos = bench.stack, bench.photos(SIZES["12 MP"])
    with open_page("about:blank") as visitor:
        page = visitor.page

        def until(script: str) -> None:
            page.wait_for_function(script, polling=20, timeout=900_000)

        def visit(path: str, text: str) -> float:
            return seconds_of(
                lambda: (
                    page.goto(stack.dashboard + path),
                    until(f"document.body.innerText.includes('{text}')"),
                )
            )

        def upload(content: bytes, shown: str) -> None:
            visit("", "made-up example")
            (file := bench.folder / "upload").write_bytes(content)
            taken = seconds_of(lambda: (page.locator("input[type=file]").set_input_files(file), until(shown)))
            print(f"{len(content) / 1e6:.1f} MB, from upload to results: {taken:.2f} s", flush=True)

        print(f"First page, first visitor since the start: {visit('', 'made-up example'):.2f} s")
        for photo in photos[:3]:
            upload(
                photo,
                "[...document.querySelectorAll('[data-testid=stImage] img')]"
                ".filter(picture => picture.complete).length == 2",
            )
        for path, text in (("/registry", "History"), ("/compare?on=recorded", "Parameters that differ")):
            print(f"{path}: {visit(path, text):.2f} s at first, then {visit(path, text):.2f} s")
        for seconds in (60, 60, 600):
            clip = panning_clip(bench, (640, 360), 5, seconds, 200_000).read_bytes()
            peak = with_peak_mb(
                stack.process.family("streamlit"),
                lambda clip=clip: upload(clip, "document.body.innerText.includes('CSV')"),
            )
            files = (len(clip) + len(visitor.download("Video"))) / 2**20
            print(
                f"{seconds // 60}-minute video: the dashboard peaks at {peak:.0f} MB, "
                f"with {files:.0f} MB of files",
                flush=True,
            )
