"""A known architecture with the user's own weights."""

import argparse
import pickle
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
from advnoise.models.preprocessing.standard import UNCROPPED_UP_TO, Standard
from advnoise.models.sources import timm_models
from advnoise.models.wrapping.inputs import assumption

WRAPPERS = ("state_dict", "model_state_dict", "model", "net", "state_dict_ema", "model_ema")
"""Keys under which training scripts save the weights. The first that a file has is taken."""
OTHERWISE = "Load it in your own script, and give that as FILE.py:NAME."
LEGACY = (
    "is in the format from before torch 1.6, which cannot be read without running code in it. "
    'If you trust it, convert it: torch.save(torch.load("OLD", "cpu", weights_only=False), "NEW")'
)


def load(
    architecture: str, path: Path, labels: Names, device: str | None, given: dict[str, Any]
) -> Classifier:
    """Load a checkpoint. It does not record its preprocessing, so runs must fool each usual one.

    `given` is what the user knows of its size, mean and std.
    """
    key, weights = _weights(path)
    size = Standard.checked(size=given["size"]).input_size[1:] if "size" in given else None
    module, own = _fitted(architecture, weights, path, size)
    if size and max(size) <= UNCROPPED_UP_TO:
        own.pop("crop_pct", None)
    first = Classifier(module, labels, **own | given, name=path.name, device=device).fixed()
    channels, *sides = first.preprocess.input_size
    known = {name: given[name] for name in ("mean", "std") if name in given}
    statistics: dict[str, Any] = {"": {"mean": first.preprocess.mean, "std": first.preprocess.std}}
    statistics[" with ImageNet's normalisation"] = known
    framings: dict[str, Any] = {"Resize and CenterCrop": {"crop_pct": 0.875}}
    framings[f"Resize({tuple(sides)})"] = {"crop_pct": 1, "crop_mode": "squash"}
    members = {astuple(first.preprocess): first}
    for (scaled, scaling), (framed, framing) in product(statistics.items(), framings.items()):
        preprocess = Standard.checked(channels, sides, **scaling, **framing)
        name = f"{path.name} after {framed}{scaled}"
        other = first.changed(preprocess=preprocess, name=name, caveat="")
        members.setdefault(astuple(preprocess), other)
    caveat = assumption(first.preprocess) + f" The weights are those under {key!r}." * bool(key)
    return first.changed(other_preprocessings=tuple(members.values())[1:], caveat=caveat)


def _weights(path: Path) -> tuple[str, dict[str, Tensor]]:
    """The checkpoint's key for its state dict, if it has one, and the state dict."""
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
        if _is_legacy(path):
            raise InputError(f'"{path.name}" {LEGACY}') from error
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


def _is_legacy(path: Path) -> bool:
    """Whether the file is from before torch 1.6, and so begins with a pickled magic number."""
    with path.open("rb") as file:
        return pickle.encode_long(torch.serialization.MAGIC_NUMBER) in file.read(32)


def _fitted(
    architecture: str, weights: dict[str, Tensor], path: Path, size: tuple[int, ...] | None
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
            usual = (blank := make(architecture)).state_dict()
            own = _without_prefix(weights, next(iter(usual)))
            head = [name for name, value in usual.items() if value.ndim > 1][-1]
            config = getattr(blank, "pretrained_cfg", {})
            sized = {"img_size": size} if size and config.get("fixed_input_size") else {}
            module = make(architecture, num_classes=len(own.get(head, usual[head])), **sized)
            module.load_state_dict(own)
        except RuntimeError as error:
            causes.append(" ".join(str(error).split())[:240])
        else:
            return module, timm_models.data_config(module) if make is timm.create_model else {}
    raise InputError(f'"{path.name}" does not fit {architecture}: {causes[0]}… {OTHERWISE}')


def _without_prefix(weights: dict[str, Tensor], first: str) -> dict[str, Tensor]:
    """Strip the prefix that DataParallel, torch.compile or Lightning adds to every name."""
    prefixes = (name.removesuffix(first) for name in weights if f".{name}".endswith(f".{first}"))
    prefix = min(prefixes, key=len, default="")
    return {name.removeprefix(prefix): v for name, v in weights.items() if name.startswith(prefix)}
