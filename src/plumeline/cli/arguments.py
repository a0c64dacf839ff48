"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Model = Annotated[
    str, Argument(metavar="MODEL", help="dcnfyolo (boxes), bepanet (masks), or an imported one.")
]
Ref = Annotated[str, Argument(metavar="REF", help="A version number or an alias.")]
AnyRef = Annotated[
    str, Argument(metavar="[MODEL/]REF", help="A version number or an alias, perhaps of another model.")
]
DATA_HELP = "A YOLO, COCO, Pascal VOC, LabelMe, CVAT, Label Studio or mask dataset, or a zip of one."
Data = Annotated[Path, Option(help=DATA_HELP)]
Negatives = Annotated[Path | None, Option(help="A folder of smoke-free photos.")]
SmokeClass = Annotated[str | None, Option(help="The class that is smoke, if its name does not say so.")]
Split = Annotated[str, Option(help="train, val, test or all. auto is val, or else test, or else all.")]
Cameras = Annotated[
    Path | None, Option(metavar="FILE", help="A cameras file, whose settings apply to the footage by name.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
