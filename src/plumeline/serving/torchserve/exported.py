"""The handler of an exported archive, which strangers call with no front door between."""

from pathlib import Path
from typing import Any

from plumeline.core.errors import CannotSee, PlumelineError
from plumeline.inference.predictor import Predictor, PreparedImage
from plumeline.schema.options import parse_options
from plumeline.schema.prediction import Reply
from plumeline.schema.spec import Spec
from plumeline.serving.torchserve.handler import Handler


class ExportedHandler(Handler):
    def _load(self, context: Any) -> Predictor:
        type(self).task = Spec.read(Path(context.system_properties["model_dir"])).task
        return super()._load(context)

    def _prepare(self, row: dict[str, Any], headers: dict[str, Any]) -> PreparedImage:
        """Options are form fields. A node's header is not read, since it can name a file."""
        files = {name: value for name, value in row.items() if isinstance(value, bytes | bytearray)}
        fields: dict[str, str] = {
            name: files[name].decode(errors="replace") for name in ("confidence", "tile") if name in files
        }
        image = next((files[name] for name in ("body", "data", "file", "image") if name in files), b"")
        return self.predictor.prepare(bytes(image), *parse_options(fields))

    def _encode(self, result: Reply | PlumelineError, context: Any, slot: int) -> str:
        try:
            return super()._encode(result.answered() if isinstance(result, Reply) else result, context, slot)
        except CannotSee as error:
            return super()._encode(error, context, slot)
