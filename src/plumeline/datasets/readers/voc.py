"""Pascal VOC: an XML file of boxes for each image."""

from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from plumeline.datasets.readers.listing import ImageName, Listing, Record, Shape, declared_extent, points
from plumeline.datasets.readers.regions import upright_box


def _shape(thing: Element, where: str) -> Shape:
    label = thing.findtext("name", "").strip()
    if not label:
        raise KeyError("an object's name")
    corners = points([thing.findtext(f"bndbox/{side}") for side in ("xmin", "ymin", "xmax", "ymax")], where)
    rotation = thing.findtext("attributes/attribute[name='rotation']/value")  # as CVAT writes it
    return Shape(label, where, upright_box(corners, float(rotation or 0)))


def recognises(content: Any) -> bool:
    return isinstance(content, Element) and content.tag == "annotation"


def read(file: Path, root: Element, listing: Listing) -> None:
    with listing.adding(Record.of_file(file)) as record:
        if name := root.findtext("filename"):  # second, because renaming leaves the name inside stale
            record.names.append(ImageName.parse(name))
        things = enumerate(root.iter("object"), 1)
        record.shapes = [_shape(thing, f"{file}, object {number}") for number, thing in things]
        for shape, thing in zip(record.shapes, root.iter("object"), strict=True):
            attributes = thing.findall("attributes/attribute")
            record.describe(shape.label, {a.findtext("name", ""): a.findtext("value") for a in attributes})
        record.extent = declared_extent(root.findtext("size/width"), root.findtext("size/height"))
