"""A folder of images beside a folder of masks with the same names."""

import re
from pathlib import Path

from plumeline.datasets.readers.listing import Entry, Listing
from plumeline.datasets.readers.tree import Tree, comparable
from plumeline.datasets.sample import Problem


def read(tree: Tree, chosen: Path | None) -> Listing | None:
    masks = set(filter(tree.is_mask, tree.images))
    listing, paired = Listing("masks", classes=["smoke"]), {}
    for mask in sorted(masks):
        stems = (mask.stem, re.sub(r"[ _-](mask|gt|seg|label)$", "", comparable(mask.stem)))
        found = (tree.find_image(f"{stem}.image", mask) for stem in stems)
        if image := next((image for image in found if image and image not in masks), None):
            paired[image] = mask
        else:
            listing.problems.append(Problem(str(mask), "there is no image of this name"))
    listing.entries = [
        Entry(image, tree.split_of(image), mask=paired.get(image), labelled=image in paired)
        for image in tree.images
        if image not in masks
    ]
    return listing if paired else None
