"""`plumeline export`: a version as one file, for use without Plumeline's servers."""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Literal

import onnx
from model_archiver.model_archiver import ModelArchiver
from model_archiver.model_archiver_config import ModelArchiverConfig

from plumeline.core.assets import asset
from plumeline.core.errors import InvalidRequest
from plumeline.core.geometry import PADDING_GREY, buckets
from plumeline.inference import portable
from plumeline.registry.versions import Registry
from plumeline.schema.prediction import with_odds
from plumeline.schema.spec import GRAPH, Spec

Format = Literal["onnx", "mar"]

_ENDINGS: dict[str, Format] = {".onnx": "onnx", ".mar": "mar"}
_OUTPUT = {
    "boxes": "(1, candidates, 5), in the input's pixels and before non-maximum suppression",
    "masks": "(1, height / 4, width / 4) logits of smoke",
}
_COLUMNS = {"boxes": ["x_centre", "y_centre", "width", "height", "score"], "masks": ["logit"]}


def _description(spec: Spec, version: int) -> dict[str, object]:
    """The graph gives the network's own scores, so the threshold is put back on their scale."""
    point, imported = spec.point_at("fp32"), spec.imported
    return {
        "model": spec.model,
        "version": version,
        "task": spec.task,
        "image_size": spec.image_size,
        "input": f"(1, height, width, 3) RGB bytes, padded with grey {PADDING_GREY}",
        "input_sizes": [imported.input_size] if imported else buckets(spec.image_size),
        "placement": "centre" if imported else "top left",
        "output": _OUTPUT[spec.task],
        "columns": _COLUMNS[spec.task],
        "threshold": with_odds(point.threshold, 1 / point.odds),
        "odds": point.odds,
        "terms": spec.notice,
    }


def _as_onnx(folder: Path, spec: Spec, version: int, scratch: Path) -> Path:
    graph = onnx.load(folder / GRAPH, load_external_data=False)
    facts = _description(spec, version).items()
    onnx.helper.set_model_props(graph, {k: v if isinstance(v, str) else json.dumps(v) for k, v in facts})
    onnx.save(graph, file := scratch / GRAPH)
    return file


def _as_mar(folder: Path, spec: Spec, version: int, scratch: Path) -> Path:
    """TorchServe puts an archive's folder on the path, so the predictor's code needs no installing."""
    for name, content in portable.modules().items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    (requirements := scratch / "requirements.txt").write_text("\n".join([*portable.requirements(), ""]))
    ModelArchiver.generate_model_archive(
        ModelArchiverConfig(
            model_name=spec.model,
            handler=str(asset("handlers") / "exported_handler.py"),
            version=str(version),
            extra_files=str(folder),
            requirements_file=str(requirements),
            export_path=str(scratch),
        )
    )
    return scratch / f"{spec.model}.mar"


def format_for(target: Path | None, asked: Format | None) -> Format:
    """A file's ending tells its format, and must not tell another than the one that is asked for."""
    named = _ENDINGS.get(target.suffix.lower()) if target else None
    if asked and named and asked != named:
        raise InvalidRequest(f"--format is {asked}, but {target} ends in .{named}. Change one of them.")
    return asked or named or "onnx"


def _write_new(file: Path, target: Path) -> None:
    """Only creating it shows that the name is free, since another export may be at work."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        target.touch(exist_ok=False)
    except FileExistsError as error:
        raise InvalidRequest(f"{error.filename} exists. Remove it, or give --output another name.") from None
    try:
        shutil.copyfile(file, target)
    except BaseException:
        target.unlink()
        raise


def export(registry: Registry, model: str, version: int, form: Format, target: Path) -> Spec:
    with tempfile.TemporaryDirectory() as scratch:
        spec = registry.download(model, version, folder := Path(scratch, "version"))
        file = (_as_onnx if form == "onnx" else _as_mar)(folder, spec, version, Path(scratch))
        _write_new(file, target)
    return spec
