"""The models on offer, by name. Nothing here loads one."""

import re

from advnoise.labels import Labels, imagenet
from advnoise.labels.phrases import imagenet_phrases

DEFAULT_MODEL = "resnet50.tv_in1k"
CLIP, CLIP_REPOSITORY = "clip", "timm/vit_base_patch32_clip_224.openai"

MENU = {
    DEFAULT_MODEL: "ResNet-50",
    "resnet18.tv_in1k": "ResNet-18",
    "mobilenetv3_large_100.ra_in1k": "MobileNetV3",
    "convnext_tiny.fb_in1k": "ConvNeXt-T",
    "vit_base_patch16_224.augreg2_in21k_ft_in1k": "ViT-B/16",
}
"""timm's name and the short one. All of these have ImageNet's 1000 classes."""
TITLES = MENU | {CLIP: "CLIP (any words)"}
"""What the app offers."""
MODELS_IN_MEMORY = 3


def full_name(model: str) -> str:
    """timm's name for a model that may be given by its short one."""
    wanted = model.strip()
    if wanted.lower() == CLIP:
        return CLIP
    return next((name for name, short in MENU.items() if short.lower() == wanted.lower()), wanted)


def known_labels(model: object) -> Labels | None:
    """The model's classes, if they are known without loading it. timm's tags end in the dataset."""
    if not isinstance(model, str):
        return getattr(model, "labels", None)
    name = full_name(model)
    if name == CLIP:
        return imagenet_phrases()
    return imagenet() if re.fullmatch(r"[\w.]+[._]in1k", name) else None


def is_script(model: str) -> bool:
    """Whether the name is FILE.py:NAME, or FILE.py with the name left out."""
    return bool(re.search(r"\.py(:[^:/\\]*)?$", model))
