"""JSON and XML files, each parsed once and handed to the reader that recognises it."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from plumeline.datasets.readers import coco, cvat, label_studio, labelme, voc
from plumeline.datasets.readers.listing import NOT_UTF8, LabelError, Listing, Record

SUFFIXES = (".json", ".xml")
_READERS = {"COCO": coco, "CVAT": cvat, "Label Studio": label_studio, "Pascal VOC": voc, "LabelMe": labelme}


def _parse(file: Path) -> Any:
    data = file.read_bytes()
    if file.suffix.lower() == ".json":
        return json.loads(data)
    try:
        return ElementTree.fromstring(data)
    except (ValueError, LookupError):  # it declares an encoding that the parser lacks
        raise LabelError(file, NOT_UTF8) from None
    except ElementTree.ParseError:
        data.decode()  # the parser calls bytes that are not UTF-8 an invalid token; this names the cause
        raise


def read(files: Sequence[Path]) -> tuple[list[Listing], list[Record]]:
    """A listing for each format that was found, and a record for each file that is broken."""
    listings: dict[str, Listing] = {}
    broken = []
    for file in files:
        whole = Record.of_file(file)
        with whole.reading():
            content = _parse(file)
            if name := next((name for name in _READERS if _READERS[name].recognises(content)), None):
                listing = listings.setdefault(name, Listing(name))
                _READERS[name].read(file, content, listing)
                listing.read.add(file)
        if whole.problem:
            broken.append(whole)
    return [listings[name] for name in _READERS if name in listings], broken
