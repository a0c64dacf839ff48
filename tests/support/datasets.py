"""One small dataset, written in each format. Every smoky image has the box BOX."""

import base64
import json
from itertools import groupby
from urllib.parse import quote

import numpy as np

from plumeline.media import rle
from support.media import saved

SIZE = 100, 80
BOX = [20, 16, 60, 48]
RING = [[20, 16], [60, 16], [60, 48], [20, 48]]
YOLO_BOX = "0.4 0.4 0.4 0.4"
MASK = np.zeros(SIZE[::-1], np.uint8)
MASK[16:48, 20:60] = 1


def picture(seed):
    return np.random.default_rng(seed).integers(0, 255, (16, 20, 3), np.uint8).repeat(5, 0).repeat(5, 1)


def put(root, files):
    """An int stands for a picture, and a dict or a list for JSON."""
    for name, content in files.items():
        content = saved(picture(content)) if isinstance(content, int) else content
        content = json.dumps(content) if isinstance(content, dict | list) else content
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def yolo(seed, split, name, row=f"0 {YOLO_BOX}"):
    return {f"{split}/images/{name}.jpg": seed, f"{split}/labels/{name}.txt": row}


def coco(seed, split, name, segmentation=()):
    annotation = {
        "id": 1,
        "image_id": 7,
        "category_id": 3,
        "bbox": [20, 16, 40, 32],
        "segmentation": segmentation,
    }
    image = {"id": 7, "file_name": f"{name}.jpg", "width": 100, "height": 80}
    content = {"images": [image], "annotations": [annotation], "categories": [{"id": 3, "name": "Smoke"}]}
    return {f"{split}/{name}.jpg": seed, f"annotations/{name}_{split}2017.json": content}


def voc(seed, split, name, ymin=16):
    box = f"<bndbox><xmin>20</xmin><ymin>{ymin}</ymin><xmax>60</xmax><ymax>48</ymax></bndbox>"
    size = "<size><width>100</width><height>80</height></size>"
    text = f"<annotation><filename>stale.jpg</filename>{size}"
    text += f"<object><name>smoke</name>{box}</object></annotation>"
    return {f"{split}/JPEGImages/{name}.jpg": seed, f"{split}/Annotations/{name}.xml": text}


def labelme(seed, split, name, kind="polygon", points=RING, **more):
    content = {
        "imagePath": f"..\\pictures\\{name}.jpg",
        "imageWidth": 100,
        "imageHeight": 80,
        "shapes": [{"label": "smoke", "shape_type": kind, "points": points, **more}],
    }
    return {f"{split}/{name}.jpg": seed, f"{split}/{name}.json": content}


def cvat(seed, split, name, drawn='<box label="smoke" xtl="20" ytl="16" xbr="60" ybr="48"/>'):
    image = f'<image id="0" name="{name}.jpg" width="100" height="80">{drawn}</image>'
    return {
        f"{split}/images/{name}.jpg": seed,
        f"{split}/annotations.xml": f"<annotations>{image}</annotations>",
    }


RECTANGLE = {"x": 20, "y": 20, "width": 40, "height": 40, "rectanglelabels": ["smoke"]}


def studio_task(name, *values):
    """As Label Studio exports an uploaded file, with a prefix to its name."""
    results = [{"original_width": 100, "original_height": 80, "value": value} for value in values]
    address = quote(f"/data/upload/3/0f6142fb-{name}.jpg")
    return {"data": {"image": address}, "annotations": [{"result": results}]}


def studio(seed, split, name, value=RECTANGLE):
    return {f"{split}/images/{name}.jpg": seed, f"{split}/project-3.json": [studio_task(name, value)]}


def brush(mask):
    """Label Studio's packed RGBA. Its first pixel is spelled out, and the rest are runs of one value."""
    values = (mask * 255).repeat(4).tolist()
    bits = f"{len(values):032b}{7:05b}{2:04b}{3:04b}{7:04b}{15:04b}"
    bits += f"000{3:03b}" + "".join(f"{value:08b}" for value in values[:4])
    bits += "".join(f"111{len(list(run)) - 1:016b}{value:08b}" for value, run in groupby(values[4:]))
    return np.packbits([bit == "1" for bit in bits]).tolist()


def masks(seed, split, name, mask=None, suffix="png"):
    return {
        f"{split}/images/{name}.jpg": seed,
        f"{split}/masks/{name}.{suffix}": mask or saved(MASK * 255, "PNG"),
    }


FORMATS = {
    "YOLO boxes": (yolo, {}),
    "YOLO polygons": (yolo, {"row": "0 0.2 0.2 0.6 0.2 0.6 0.6 0.2 0.6"}),
    "COCO boxes": (coco, {}),
    "COCO polygons": (coco, {"segmentation": [np.ravel(RING).tolist()]}),
    "COCO RLE": (coco, {"segmentation": rle.from_mask(MASK).model_dump()}),
    "COCO plain RLE": (
        coco,
        {"segmentation": {"size": [80, 100], "counts": [1616, *[32, 48] * 39, 32, 3232]}},
    ),
    "VOC boxes": (voc, {}),
    "LabelMe polygons": (labelme, {}),
    "LabelMe boxes": (labelme, {"kind": "rectangle", "points": [[60, 16], [20, 48]]}),
    "LabelMe masks": (
        labelme,
        {
            "kind": "mask",
            "points": [[18, 16], [59, 47]],
            "mask": base64.b64encode(saved(MASK[16:48, 18:60], "PNG")).decode(),
        },
    ),
    "CVAT boxes": (cvat, {}),
    "CVAT polygons": (cvat, {"drawn": '<polygon label="smoke" points="20,16;60,16;60,48;20,48"/>'}),
    "CVAT masks": (
        cvat,
        {"drawn": '<mask label="smoke" rle="40, 1280" left="20" top="15" width="40" height="33"/>'},
    ),
    "Label Studio boxes": (studio, {}),
    "Label Studio polygons": (
        studio,
        {"value": {"points": [[20, 20], [60, 20], [60, 60], [20, 60]], "polygonlabels": ["smoke"]}},
    ),
    "Label Studio brush": (studio, {"value": {"rle": brush(MASK), "brushlabels": ["smoke"]}}),
    "masks": (masks, {}),
}


def write_format(root, form, names=("a", "a")):
    """One training and one validation image."""
    writer, options = FORMATS[form]
    return put(root, writer(1, "train", names[0], **options) | writer(2, "val", names[1], **options))
