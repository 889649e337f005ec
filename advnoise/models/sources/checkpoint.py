"""A known architecture with the user's own weights."""

import argparse
from collections.abc import Mapping
from dataclasses import astuple
from itertools import product
from pathlib import Path
from typing import Any

import safetensors.torch
import timm
import torch
import torchvision
from torch import Tensor, nn

from advnoise.errors import InputError
from advnoise.models.classifier import Classifier, Names
from advnoise.models.preprocessing.standard import Standard
from advnoise.models.sources import timm_models

WRAPPERS = ("state_dict", "model_state_dict", "model", "net", "state_dict_ema", "model_ema")
"""Keys under which training scripts save the weights. The first that a file has is taken."""
OTHERWISE = "Load it in your own script, and give that as FILE.py:NAME."


def load(architecture: str, path: Path, labels: Names, device: str | None = None) -> Classifier:
    """A checkpoint does not say how it is shown pictures, so a run must hold in each usual way."""
    key, weights = _weights(path)
    module, own = _fitted(architecture, weights, path)
    first = Classifier(module, labels, **own, name=path.name, device=device)
    size = first.preprocess.input_size[1:]
    statistics: dict[str, Any] = {"": {"mean": first.preprocess.mean, "std": first.preprocess.std}}
    statistics[" with ImageNet's normalisation"] = {}
    framings: dict[str, Any] = {"Resize and CenterCrop": {"crop_pct": 0.875}}
    framings[f"Resize({size})"] = {"crop_pct": 1, "crop_mode": "squash"}
    members = {astuple(first.preprocess): first}
    for (scaled, scaling), (framed, framing) in product(statistics.items(), framings.items()):
        preprocess = Standard.checked(size=size, **scaling, **framing)
        name = f"{path.name} after {framed}{scaled}"
        members.setdefault(astuple(preprocess), first.changed(preprocess=preprocess, name=name))
    caveat = (
        f"A checkpoint does not hold its transform, so the usual ones for {size[1]}×{size[0]} "
        f"pixels were checked{key and f', on the weights under {key!r}'}. "
        "For yours, give a Classifier as FILE.py:NAME."
    )
    return first.changed(companions=tuple(members.values())[1:], caveat=caveat)


def _weights(path: Path) -> tuple[str, dict[str, Tensor]]:
    """The key that they lie under, and the weights."""
    if not path.is_file():
        raise InputError(f'The weights "{path}" do not exist.')
    try:
        with torch.serialization.safe_globals([argparse.Namespace]):
            saved: Any = (
                safetensors.torch.load_file(path)
                if path.suffix.lower() == ".safetensors"
                else torch.load(path, map_location="cpu", weights_only=True)
            )
    except Exception as error:
        raise InputError(
            f'"{path.name}" is not a plain checkpoint: it is damaged, or holds objects that only '
            f"running its code could rebuild. {OTHERWISE}"
        ) from error
    saved = saved if isinstance(saved, Mapping) else {}
    key = next((key for key in WRAPPERS if isinstance(saved.get(key), Mapping)), "")
    items = (saved[key] if key else saved).items()
    weights = {str(name): value for name, value in items if isinstance(value, Tensor)}
    if not weights:
        raise InputError(f'"{path.name}" holds no weights, neither bare nor under "state_dict".')
    return key, weights


def _fitted(
    architecture: str, weights: dict[str, Tensor], path: Path
) -> tuple[nn.Module, dict[str, Any]]:
    """The first library's model that takes the weights, and that library's preprocessing for it."""
    makers: list[Any] = [timm.create_model] * timm.is_model(architecture)
    if architecture in torchvision.models.list_models(torchvision.models):
        makers.append(torchvision.models.get_model)
    if not makers:
        raise InputError(f'Neither timm nor torchvision has the architecture "{architecture}".')
    causes = []
    for make in makers:
        try:
            usual = make(architecture).state_dict()
            own = _without_prefix(weights, next(iter(usual)))
            head = [name for name, value in usual.items() if value.ndim > 1][-1]
            module = make(architecture, num_classes=len(own.get(head, usual[head])))
            module.load_state_dict(own)
        except RuntimeError as error:
            causes.append(" ".join(str(error).split())[:240])
        else:
            return module, timm_models.data_config(module) if make is timm.create_model else {}
    raise InputError(f'"{path.name}" does not fit {architecture}: {causes[0]}… {OTHERWISE}')


def _without_prefix(weights: dict[str, Tensor], first: str) -> dict[str, Tensor]:
    """DataParallel, torch.compile and Lightning put something before every name."""
    prefixes = (name.removesuffix(first) for name in weights if f".{name}".endswith(f".{first}"))
    prefix = min(prefixes, key=len, default="")
    return {name.removeprefix(prefix): v for name, v in weights.items() if name.startswith(prefix)}
