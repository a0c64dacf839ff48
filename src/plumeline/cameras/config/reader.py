"""Reading a cameras file. A fault is reported with its line, and never with that line's text."""

import difflib
import logging
import re
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from plumeline.cameras.config import urls
from plumeline.cameras.config.model import Camera, Config, Destination, Keep
from plumeline.core.errors import InvalidRequest, complaint_in

DEMO = Path("demo")
_DEMO_TEXT = b"""
cameras:
  demo-ridge: {source: "demo:fire", every: 1, hold: 30}
  demo-valley: {source: "demo:clear", every: 2, ignore: [[40, 380, 260, 520]]}
  demo-lookout: {source: "demo:night", every: 4}
"""
_SECTIONS: dict[object, type[BaseModel]] = {"cameras": Camera, "notify": Destination, "keep": Keep}
_PAIRS = "write it as `name: value` lines, indented under it, with a space after each colon"
_REWORDED = {
    "missing": "this is required. Add it",
    "dict_type": _PAIRS,
    "model_type": _PAIRS,
    "list_type": "write it as a list, with a dash before each entry",
    "string_type": "write one value, in quotes if it has brackets or braces",
    "float_parsing": "write a plain number, such as 0.5",
}
_NOT_YAML = (
    "this is not valid YAML. Indent with spaces, put an ordinary space after each colon, and quote a "
    "value that has special characters"
)
Place = tuple[str | int, ...]

logging.getLogger("apprise").propagate = False  # its messages quote URLs


class _Fault(Exception):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"line {line}: {problem}")


class _Document:
    """Every scalar stays the text that was typed, so that a camera may be called `007` or `no`."""

    def __init__(self, data: bytes) -> None:
        self._lines: dict[Place, int] = {(): 1}
        self._loader = yaml.SafeLoader(data)
        root = self._loader.get_single_node()
        self.content = (root and self._plain(root, ())) or {}

    def _mapping(self, node: yaml.MappingNode, place: Place) -> dict[str, Any]:
        """An empty setting counts as not given. `x-` entries only hold anchors."""
        typed: set[str] = set()
        for key, _ in node.value:
            if str(key.value) in typed:
                raise _Fault(key.start_mark.line + 1, "this name is given twice. Rename or remove one")
            typed.add(str(key.value))
        merged = yaml.MappingNode(node.tag, list(node.value))
        self._loader.flatten_mapping(merged)
        node.value = list({str(key.value): (key, value) for key, value in merged.value}.values())
        content = {}
        for key, value in node.value:
            name = str(key.value)
            self._lines[*place, name] = key.start_mark.line + 1
            if not place and name.startswith("x-"):
                continue
            if (plain := self._plain(value, (*place, name))) is not None:
                content[name] = plain
            elif place == ("cameras",):
                content[name] = {}
        return content

    def _plain(self, node: yaml.Node, place: Place) -> Any:
        line = self._lines.setdefault(place, node.start_mark.line + 1)
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, place)
        if isinstance(node, yaml.SequenceNode):
            return [self._plain(item, (*place, n)) for n, item in enumerate(node.value)]
        if node.tag.endswith(":null"):
            return None
        try:
            return urls.expand(node.value).strip() or None
        except ValueError as error:
            raise _Fault(line, str(error)) from None

    def fault(self, error: ErrorDetails) -> _Fault:
        place = error["loc"]
        known = next(place[:n] for n in range(len(place), -1, -1) if place[:n] in self._lines)
        problem = _REWORDED.get(error["type"], complaint_in(error))
        if error["type"] == "extra_forbidden":
            names = list((_SECTIONS[place[0]] if len(place) > 1 else Config).model_fields)
            close = difflib.get_close_matches(str(place[-1]).lower(), names, 1)
            problem = f"there is no such setting here. Write {' or '.join(close or names)}"
        path = ".".join(part for part in place if isinstance(part, str) and re.fullmatch(r"[\w .-]+", part))
        return _Fault(self._lines[known], f"{path}: {problem}" if path else problem)


def _parse(data: bytes, folder: Path) -> Config:
    try:
        document = _Document(data)
    except yaml.MarkedYAMLError as error:
        unfinished = (error.context or "").startswith(("while scanning", "while parsing a flow"))
        mark = (unfinished and error.context_mark) or error.problem_mark
        raise _Fault(mark.line + 1 if mark else 1, _NOT_YAML) from None
    except yaml.YAMLError as error:
        line = data[: getattr(error, "position", 0)].count(b"\n") + 1
        raise _Fault(line, "this is not plain text in UTF-8. Save it as that") from None
    except RecursionError:
        raise _Fault(1, "an anchor holds itself. Write it out") from None
    try:
        return Config.model_validate(document.content, context=folder)
    except ValidationError as error:
        # A misspelt name also leaves the right one missing.
        raise document.fault(min(error.errors(), key=lambda e: e["type"] != "extra_forbidden")) from None


class ConfigFile:
    def __init__(self, path: Path) -> None:
        self.path = path if path == DEMO else path.expanduser().absolute()
        self._taken = self._seen = self._read()
        self.config = self._parse(self._taken)
        self.problem: str | None = None
        """Why the file as it now stands is not the configuration in use."""

    def _read(self) -> bytes:
        try:
            return _DEMO_TEXT if self.path == DEMO else self.path.read_bytes()
        except OSError as error:
            raise InvalidRequest(f"The cameras file {self.path} cannot be read: {error.strerror}.") from None

    def _parse(self, data: bytes) -> Config:
        try:
            return _parse(data, self.path.parent)
        except _Fault as fault:
            raise InvalidRequest(f"{self.path}, {fault}.") from None

    def refresh(self) -> None:
        """Take up an edit once two reads agree, since half a saved file may be valid too.

        Reading sees what file events miss: a ConfigMap's swapped link, and a network share.
        """
        try:
            before, self._seen = self._seen, self._read()
            if self._seen == self._taken:
                self.problem = None
            elif self._seen == before:
                self.config = self._parse(self._seen)
                self._taken = self._seen
                self.problem = None
        except InvalidRequest as error:
            self.problem = f"{error} The cameras go on as they were."
