"""The metrics' keys and titles, in the order in which they are shown."""

from plumeline.models.definition import Task

MAIN_METRIC: dict[Task, str] = {"boxes": "ap50", "masks": "miou"}
LOWER_IS_BETTER = {"false_alarm_rate", "cannot_see_rate", "latency_ms"}
TITLES = {
    "ap50": "AP50",
    "ap50_95": "AP50:95",
    "miou": "mIoU per image",
    "pooled_iou": "Pooled IoU",
    "boundary_f": "Boundary F-score",
    "precision": "Precision",
    "recall": "Recall",
    **{
        f"{key}_{size}": f"{title}, {size} plumes"
        for key, title in (("ap50", "AP50"), ("miou", "mIoU"))
        for size in ("small", "medium", "large")
    },
    "image_recall": "Smoke images found",
    "false_alarm_rate": "Smoke-free images flagged",
    "cannot_see_rate": "Images without a verdict",
    "recall_at_1pct": "Found at 1% false alarms",
    "recall_at_5pct": "Found at 5% false alarms",
    "latency_ms": "Latency (ms)",
}


def written(value: float | None, signed: bool = False) -> str:
    return "unmeasured" if value is None else f"{value:{'+' if signed else ''}.{1 if abs(value) > 1 else 3}f}"
