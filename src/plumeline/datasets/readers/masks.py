"""Images with masks of the same names, in a folder of their own or with a suffix such as `_mask`."""

from plumeline.datasets.readers.listing import ImageName, Listing, Record
from plumeline.datasets.readers.tree import MASK_SUFFIX, Tree


def read(tree: Tree) -> Listing:
    listing = Listing("masks")
    for file in tree.images:
        if file in tree.masks and not tree.is_instance_mask(file) and not tree.is_preview(file):
            stems = dict.fromkeys([file.stem, MASK_SUFFIX.sub("", file.stem)])
            listing.records.append(Record(file, [ImageName(stem) for stem in stems], is_mask=True))
    return listing
