"""What the presets of both models share. docs/training.md explains each parameter."""

FAST = {
    "backbone": "mobilenetv3_large_100.ra_in1k",
    "optimizer": "adamw", "lr": 2e-3, "backbone_lr": 0.3, "weight_decay": 0.03,
    "schedule": "cosine", "warmup_epochs": 1, "canvas": 0.75, "scale": 0.3, "stretch": 0.3, "shift": 0.1,
    "zoom": 1.8, "freeze_stem": None, "averaging": 0.15, "colour": 0.6, "multi_scale": 0.15,
    "synthetic": 0.15, "degrade": 0.12,
}  # fmt: skip
ACCURATE = FAST | {
    "backbone": "vit_small_patch14_dinov2.lvd142m", "backbone_lr": 0.01, "freeze_stem": False, "epochs": 10,
    "image_size": 512, "train_scale": 0.75, "multi_scale": 0, "weight_decay": 0.05, "warmup_epochs": 0.3,
    "haze": 0.4, "int8": False,
}  # fmt: skip
