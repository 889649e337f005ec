"""Image classifiers on the Hugging Face Hub, or saved in its layout in a folder."""

import json
import re
from pathlib import Path
from typing import Any

import huggingface_hub

from advnoise import extras
from advnoise.errors import InputError, first_line
from advnoise.labels import Labels, imagenet
from advnoise.models.classifier import Classifier
from advnoise.models.sources import fetching, timm_models


def load(name: str, device: str | None) -> Classifier:
    folder = Path(name).expanduser()
    local = (folder / "config.json").is_file()
    if not local and not re.fullmatch(r"\w[\w.-]*/[\w.-]+", name):
        raise InputError(f'"{name}" is neither a Hub id nor a folder with a config.json.')
    with fetching(name):
        path = (
            folder / "config.json"
            if local
            else huggingface_hub.hf_hub_download(name, "config.json")
        )
        config = json.loads(Path(path).read_bytes())
    if "architecture" in config and "model_type" not in config:
        timm_name = f"local-dir:{folder}" if local else f"hf-hub:{name}"
        return timm_models.load(timm_name, device).changed(name=name)
    _check_classifies(name, config)
    return _by_transformers(name, str(folder) if local else name, device)


def _check_classifies(name: str, config: dict[str, Any]) -> None:
    """`transformers` would put a random head on a model that has none."""
    kinds = ", ".join(config.get("architectures") or ["model of no stated kind"])
    if "ForImageClassification" not in kinds:
        raise InputError(f'"{name}" is a {kinds}, not an image classifier. For CLIP, use "clip".')
    if config.get("problem_type") in ("multi_label_classification", "regression"):
        raise InputError(f'"{name}" scores each output alone, so it has no top class to attack.')


def _by_transformers(name: str, source: str, device: str | None) -> Classifier:
    transformers = extras.require("transformers", "transformers", f'"{name}"')
    with fetching(name):
        try:
            processor = transformers.AutoImageProcessor.from_pretrained(
                source, trust_remote_code=False
            )
            module, loaded = transformers.AutoModelForImageClassification.from_pretrained(
                source, trust_remote_code=False, output_loading_info=True
            )
        except ValueError as error:
            cause = first_line(error)
            if "custom code" in cause:
                cause = "it needs code from its repository, which advnoise never runs"
            raise InputError(f'"{name}" cannot be loaded: {cause}') from error
    if missing := sorted(loaded["missing_keys"]):  # which transformers fills at random
        raise InputError(f'"{name}" lacks some of its weights, such as {missing[0]}.')
    names = [text for _, text in sorted(module.config.id2label.items())]
    return Classifier(module, _labels(names), processor, name=name, device=device)


def _labels(names: list[str]) -> Labels | list[str]:
    """ImageNet's are often given with their synonyms, as in "tabby, tabby cat"."""
    if len(names) == 1:
        return [f"not {names[0]}", names[0]]
    known = imagenet()
    return known if [name.split(", ")[0] for name in names] == known.names else names
