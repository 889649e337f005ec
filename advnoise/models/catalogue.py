"""The models on offer, by name. Nothing here loads one."""

from advnoise.models.labels import Labels, imagenet

DEFAULT_MODEL = "resnet50.tv_in1k"

MENU = {
    DEFAULT_MODEL: "ResNet-50",
    "resnet18.tv_in1k": "ResNet-18",
    "mobilenetv3_large_100.ra_in1k": "MobileNetV3",
    "convnext_tiny.fb_in1k": "ConvNeXt-T",
    "vit_base_patch16_224.augreg2_in21k_ft_in1k": "ViT-B/16",
}
"""timm's name and the short one. All of these have ImageNet's 1000 classes."""


def full_name(model: str) -> str:
    """timm's name for a model that may be given by its short one."""
    wanted = model.strip()
    return next((name for name, short in MENU.items() if short.lower() == wanted.lower()), wanted)


def known_labels(model: str) -> Labels | None:
    """The model's classes, if its name tells them. timm's tags end in the last dataset."""
    name = full_name(model)
    return imagenet() if name.endswith("_in1k") and ":" not in name else None
