"""What the benchmarks share: photos, datasets and a running stack."""

import io
import itertools
from contextlib import ExitStack
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from PIL import Image
from support.servers import Stack

from plumeline.datasets.readers.tree import Tree
from plumeline.datasets.synthetic import example, write_dataset
from plumeline.media import images

SIZES = {"640×480": (640, 480), "1080p": (1920, 1080), "12 MP": (4000, 3000)}


class Bench(ExitStack):
    def __init__(self, folder: Path, photos: Path | None, **labelled: Path | None) -> None:
        super().__init__()
        self.folder, self._photos, self._labelled = folder, photos, labelled
        self.photos, self.dataset = cache(self._photos_at), cache(self._dataset_of)

    @cached_property
    def stack(self) -> Stack:
        return self.enter_context(Stack(self.folder / "home", PLUMELINE_WORKERS=""))

    @cached_property
    def originals(self) -> list[np.ndarray]:
        if self._photos:
            return [images.decode(file.read_bytes()).pixels for file in Tree(self._photos).images[:8]]
        return [example((1920, 1080), seed) for seed in range(4)]

    def _photos_at(self, size: tuple[int, int]) -> list[bytes]:
        """JPEGs. A larger size is a mosaic of the photos, since enlarging would make decoding too easy."""
        files = []
        for first, original in enumerate(self.originals):
            picture, (height, width) = Image.new("RGB", size), original.shape[:2]
            if size[0] <= width:
                picture = Image.fromarray(original).resize(size)
            else:
                places = itertools.product(range(0, size[0], width), range(0, size[1], height))
                for number, place in enumerate(places, first):
                    picture.paste(Image.fromarray(self.originals[number % len(self.originals)]), place)
            picture.save(file := io.BytesIO(), "JPEG", quality=85)
            files.append(file.getvalue())
        return files

    def labelled(self, task: str) -> Path:
        return self._labelled.get(task) or self.dataset(150)

    def _dataset_of(self, count: int) -> Path:
        """Synthetic smoke on the photos, at 640 pixels."""
        list(write_dataset(folder := self.folder / f"data-{count}", count, 640, count, self._photos))
        return folder
