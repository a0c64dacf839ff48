"""Made-up pictures that carry no sign of being made up, to stand for photographs."""

import numpy as np

from plumeline.datasets import plumes
from plumeline.datasets.labels import boxes_of
from plumeline.datasets.synthetic import composite
from plumeline.media import images

SIZE = (320, 240)


def photograph(seed, smoke=False, view=None):
    """Its pixels and its mask. Frames with the same `view` come from one fixed camera."""
    rng = np.random.default_rng(seed)
    scene = plumes.landscape(rng if view is None else np.random.default_rng(view), SIZE)
    scene = (scene + rng.normal(0, 2, scene.shape)).clip(0, 255).astype(np.uint8)
    if not smoke:
        return scene, np.zeros(SIZE[::-1], np.uint8)
    side = 150 if view is None else 24
    return composite(scene, plumes.plume(rng, (side, side)), int(rng.integers(150)), 50)


def write_photographs(folder, seeds, smoke, split="val", view=None, labelled=True):
    for seed in seeds:
        pixels, mask = photograph(seed, smoke, view)
        corners = boxes_of(mask).reshape(-1, 2, 2) / SIZE if labelled else []
        rows = ["0 {} {} {} {}\n".format(*(low + high) / 2, *high - low) for low, high in corners]
        for name, content in (
            (f"images/frame{seed}.jpg", images.encode(pixels, ".jpg")),
            (f"labels/frame{seed}.txt", "".join(rows).encode()),
        ):
            (file := folder / split / name).parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
    return folder
