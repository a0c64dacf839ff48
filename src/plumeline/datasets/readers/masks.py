"""Images with masks of the same names, in a folder of their own or with a suffix such as `_mask`."""

from pathlib import Path

from plumeline.datasets.readers.listing import Entry, Listing
from plumeline.datasets.readers.tree import MASK_SUFFIX, Tree
from plumeline.datasets.sample import Problem


def read(tree: Tree, chosen: Path | None) -> Listing | None:
    masks = set(filter(tree.is_mask, tree.images))
    listing, paired = Listing("masks"), {}
    for mask in sorted(masks):
        found = (
            tree.find_image(f"{stem}.image", mask) for stem in (mask.stem, MASK_SUFFIX.sub("", mask.stem))
        )
        if image := next((image for image in found if image and image not in masks), None):
            paired[image] = mask
        else:
            listing.problems.append(Problem(str(mask), "there is no image of this name"))
    described = {file.stem for file in tree.ending(".txt", ".xml", ".json") if file.stat().st_size}
    unmasked = {image for image in tree.images if image.stem in described} - masks - set(paired)
    if unmasked:
        listing.notes.append(f"{len(unmasked)} images have other labels but no mask, and are left out.")
    listing.entries = [
        Entry(image, tree.split_of(image), mask=paired.get(image), labelled=image in paired)
        for image in tree.images
        if image not in masks and image not in unmasked
    ]
    return listing if paired else None
