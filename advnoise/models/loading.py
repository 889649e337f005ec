"""Loading pretrained models by timm name, and keeping the last few."""

import difflib
import functools
import threading

import huggingface_hub
import timm
import timm.data
from torch import nn

from advnoise.errors import InputError
from advnoise.models.catalogue import DEFAULT_MODEL, MENU, full_name
from advnoise.models.classifier import Classifier, best_device
from advnoise.models.labels import Labels

Model = str | Classifier | None
MODELS_IN_MEMORY = 3

_loading = threading.Lock()


def load_model(model: Model = None, device: str | None = None) -> Classifier:
    """The classifier that `model` names. Weights come from the Hugging Face Hub, once."""
    if isinstance(model, Classifier):
        return model
    if model is not None and not isinstance(model, str):
        raise InputError(
            f"A model is a timm name or an advnoise.Classifier, not {type(model).__name__}. "
            "Wrap your own module: advnoise.Classifier(module)."
        )
    name = DEFAULT_MODEL if model is None else full_name(model)
    with _loading:
        return _load(name, device or best_device())


@functools.lru_cache(MODELS_IN_MEMORY)
def _load(name: str, device: str) -> Classifier:
    module = _pretrained(name)
    config = timm.data.resolve_model_data_config(module)
    size = config.pop("input_size")[1:]
    return Classifier(module, _labels_of(module), size, **config, name=name, device=device)


def _pretrained(name: str) -> nn.Module:
    overlay = None if ":" in name else _cached_weights(name)  # hf-hub: and local-dir: are timm's
    try:
        return timm.create_model(name, pretrained=True, pretrained_cfg_overlay=overlay)
    except Exception as error:  # the Hub's client, the file system and timm each have their own
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise InputError(
            f'The weights of "{name}" could not be downloaded or read. '
            f"The first use of a model needs a connection to huggingface.co. ({cause})"
        ) from error


def _cached_weights(name: str) -> dict[str, object] | None:
    """Point timm at weights that are on disk, or it would ask the Hub about them each time."""
    try:
        config = timm.models.get_pretrained_cfg(name) if timm.is_model(name) else None
    except RuntimeError:  # a known architecture with an unknown tag
        config = None
    if config is None or not config.has_weights:
        known = (
            timm.list_pretrained()
            if "." in name
            else timm.list_models(pretrained=True, include_tags=False)
        )
        nearest = difflib.get_close_matches(name.lower(), known) or list(MENU)
        raise InputError(f'Unknown model "{name}". Try a timm name such as {", ".join(nearest)}.')
    if not config.hf_hub_id or config.hf_hub_filename:
        return None
    path = huggingface_hub.try_to_load_from_cache(config.hf_hub_id, "model.safetensors")
    return {"file": path, "custom_load": False} if isinstance(path, str) else None


def _labels_of(module: nn.Module) -> Labels | list[str] | None:
    if names := getattr(module, "pretrained_cfg", {}).get("label_names"):
        return names
    subset = timm.data.infer_imagenet_subset(module)
    if subset in (None, "imagenet-1k"):
        return None
    info = timm.data.ImageNetInfo(subset)
    return Labels.from_wordnet(
        list(zip(info.label_names(), info.label_descriptions(), strict=True))
    )
