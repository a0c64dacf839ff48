"""A version's folder as an MLflow model: with a signature, an example and an environment."""

import base64
from pathlib import Path

import mlflow
from mlflow.models import ModelSignature
from mlflow.types.schema import Array, ColSpec, Object, ParamSchema, ParamSpec, Property, Schema, TensorSpec

from plumeline.datasets.synthetic import example
from plumeline.inference import portable
from plumeline.media import images
from plumeline.schema.pictures import IMAGE_COLUMN
from plumeline.schema.spec import Spec


def _signature(spec: Spec) -> ModelSignature:
    def properties(kind: str, *names: str) -> list[Property]:
        return [Property(name, kind) for name in names]

    finding = [
        *properties("double", "x", "y", "width", "height", "confidence"),
        Property("class", "string"),
        Property("class_id", "long"),
    ]
    if spec.task == "masks":
        rle = Object([Property("size", Array("long")), Property("counts", "string")])
        finding += [Property("rle", rle), Property("coverage", "double")]
    reply: list[ColSpec | TensorSpec] = [
        ColSpec(Object([Property("name", "string"), Property("version", "long")]), "model"),
        ColSpec(Object(properties("long", "width", "height")), "image"),
        ColSpec("boolean", "smoke"),
        *(ColSpec("double", name) for name in ("score", "threshold", "time")),
        ColSpec(Array(Object(finding)), "predictions"),
        *(ColSpec("double", name, required=False) for name in ("default_threshold", "coverage")),
        ColSpec("string", "blind", required=False),
    ]
    parameters = [
        ParamSpec("confidence", "double", spec.preferred.threshold),
        ParamSpec("tile", "string", "auto"),
    ]
    signature = ModelSignature(
        Schema([ColSpec("binary", IMAGE_COLUMN)]), Schema(reply), ParamSchema(parameters)
    )
    # MLflow's mark for a model that checks its own input. Without it, all input is forced into a data
    # frame, which arrays and PIL images do not survive.
    signature._is_signature_from_type_hint = True
    return signature


def save_pyfunc(folder: Path, spec: Spec, scratch: Path) -> Path:
    """Returns the model's folder, which is inside `scratch`."""
    (data := scratch / "version").symlink_to(folder)
    wheel, packed = portable.write_wheel(scratch), scratch / "model"
    mlflow.pyfunc.save_model(
        packed,
        "plumeline.registry.pyfunc",
        str(data),
        signature=_signature(spec),
        input_example=[{IMAGE_COLUMN: base64.b64encode(images.encode(example((160, 120)), ".jpg")).decode()}],
        pip_requirements=[f"mlflow=={mlflow.__version__}", f"./{wheel.name}", *portable.requirements()],
    )
    wheel.rename(packed / wheel.name)
    return packed
