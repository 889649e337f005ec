"""timm's pretrained models, by any name that timm takes."""

import difflib
from typing import Any

import huggingface_hub
import timm
import timm.data
from torch import nn

from advnoise.errors import InputError
from advnoise.labels import Labels
from advnoise.models.catalogue import MENU
from advnoise.models.classifier import Classifier
from advnoise.models.sources import fetching
from advnoise.models.sources.skip_init import SkipInit

EMBEDDING_WIDTHS = range(256, 4097)
"""Of timm's own models, those with this many outputs, other than 1000, give embeddings."""


def load(name: str, device: str | None) -> Classifier:
    overlay = None
    if ":" not in name:  # hf-hub: and local-dir: are timm's to look up
        config = _registered(name)
        if config is None:
            raise InputError(f'Unknown model "{name}". Try a timm name such as {_nearest(name)}.')
        _check_classifies(name, config.num_classes, config)
        overlay = cached_weights(config)
    with fetching(name), SkipInit():
        module: Any = timm.create_model(name, pretrained=True, pretrained_cfg_overlay=overlay)
    found = module.pretrained_cfg
    if not found.get("label_names"):
        origin = _registered(f"{found.get('architecture')}.{found.get('tag')}")
        _check_classifies(name, module.num_classes, origin)
    return Classifier(module, _labels(module), **data_config(module), name=name, device=device)


def data_config(module: nn.Module) -> dict[str, Any]:
    """Its preprocessing, as a Classifier's arguments."""
    config = timm.data.resolve_model_data_config(module)
    config["size"] = config.pop("input_size")[1:]
    return config


def cached_weights(config: Any) -> dict[str, object] | None:
    """Point timm at weights that are on disk, or it would ask the Hub about them each time."""
    if not config.hf_hub_id or config.hf_hub_filename:
        return None
    path = huggingface_hub.try_to_load_from_cache(config.hf_hub_id, "model.safetensors")
    return {"file": path, "custom_load": False} if isinstance(path, str) else None


def _registered(name: str) -> Any:
    try:
        config = timm.models.get_pretrained_cfg(name) if timm.is_model(name) else None
    except RuntimeError:  # a known architecture with an unknown tag
        return None
    return config if config and config.has_weights else None


def _nearest(name: str) -> str:
    tagged = "." in name
    known = (
        timm.list_pretrained() if tagged else timm.list_models(pretrained=True, include_tags=False)
    )
    return ", ".join(difflib.get_close_matches(name.lower(), known) or MENU)


def _check_classifies(name: str, outputs: int, origin: Any) -> None:
    """`origin` is timm's config of the weights that the model is, or was fine-tuned from."""
    if outputs == 0:
        cause = "has no classifier: it gives features"
    elif origin and origin.num_classes == outputs != 1000 and outputs in EMBEDDING_WIDTHS:
        cause = f"gives an embedding of {outputs} numbers"
    else:
        return
    raise InputError(
        f'"{name}" {cause}, not classes. Choose weights whose tag ends in "in1k", or "clip".'
    )


def _labels(module: Any) -> Labels | list[str] | None:
    names, descriptions = map(module.pretrained_cfg.get, ("label_names", "label_descriptions"))
    if isinstance(names, dict):  # by index, and some may be missing
        names = [names.get(str(n), names.get(n, f"class {n}")) for n in range(module.num_classes)]
    if names and descriptions:
        described = (
            descriptions
            if isinstance(descriptions, dict)
            else dict(zip(names, descriptions, strict=False))
        )
        return Labels.from_wordnet([(name, described.get(name) or name) for name in names])
    subset = timm.data.infer_imagenet_subset(module)
    if names or subset in (None, "imagenet-1k"):
        return names or None
    info = timm.data.ImageNetInfo(subset)
    return Labels.from_wordnet(
        list(zip(info.label_names(), info.label_descriptions(), strict=True))
    )
