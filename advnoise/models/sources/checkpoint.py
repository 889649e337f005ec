"""A known architecture with the user's own weights."""

from collections.abc import Iterator, Mapping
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
from advnoise.models.sources import first_line, timm_models

WRAPPERS = ("state_dict_ema", "model_ema", "state_dict", "model_state_dict", "model", "net")
"""Keys under which training scripts save the weights, the averaged ones first."""


def load(architecture: str, path: Path, labels: Names, device: str | None = None) -> Classifier:
    """A checkpoint does not say how it is shown pictures, so a run must hold in each usual way."""
    module, own = _fitted(architecture, _weights(path), path)
    side = own.get("size", (224, 224))
    usual = {
        "Resize and CenterCrop": Standard.checked(size=side, crop_pct=0.875),
        f"Resize({side})": Standard.checked(size=side, crop_pct=1, crop_mode="squash"),
    }
    first = Classifier(module, labels, **own, name=path.name, device=device)
    if not own:
        del usual["Resize and CenterCrop"]
    companions = tuple(
        first.changed(preprocess=preprocess, name=f"{path.name} after {name}")
        for name, preprocess in usual.items()
        if vars(preprocess) != {key: getattr(first.preprocess, key) for key in vars(preprocess)}
    )
    caveat = (
        "A checkpoint does not hold its transform, so the usual ones were checked. "
        "For yours alone, give a Classifier as FILE.py:NAME."
    )
    return first.changed(companions=companions, caveat=caveat)


def _weights(path: Path) -> dict[str, Tensor]:
    if not path.is_file():
        raise InputError(f'The weights "{path}" do not exist.')
    try:
        saved: Any = (
            safetensors.torch.load_file(path)
            if path.suffix.lower() == ".safetensors"
            else torch.load(path, map_location="cpu", weights_only=True)
        )
    except Exception as error:
        raise InputError(
            f'"{path.name}" is not a plain checkpoint: save `model.state_dict()`, or load it in '
            f"your own script and give that as FILE.py:NAME. ({first_line(error)[:120]})"
        ) from error
    while isinstance(saved, Mapping) and (
        inner := next((saved[key] for key in WRAPPERS if isinstance(saved.get(key), Mapping)), None)
    ):
        saved = inner
    items = saved.items() if isinstance(saved, Mapping) else ()
    weights = {str(key): value for key, value in items if isinstance(value, Tensor)}
    if not any(value.ndim > 1 for value in weights.values()):
        raise InputError(f'"{path.name}" holds no weights, neither bare nor under "state_dict".')
    # What DataParallel, torch.compile and Lightning put before every name.
    while len(heads := {key.partition(".")[0] for key in weights}) == 1 and "." in min(weights):
        weights = {key.removeprefix(f"{min(heads)}."): value for key, value in weights.items()}
    return weights


def _fitted(
    architecture: str, weights: dict[str, Tensor], path: Path
) -> tuple[nn.Module, dict[str, Any]]:
    """The first library's model that takes the weights, and that library's preprocessing for it."""
    causes = []
    for module, config in _candidates(architecture, weights):
        try:
            module.load_state_dict(weights)
        except RuntimeError as error:
            causes.append(" ".join(str(error).split()[6:])[:200])
        else:
            return module, config
    if not causes:
        raise InputError(f'Neither timm nor torchvision has the architecture "{architecture}".')
    raise InputError(
        f'"{path.name}" does not fit {architecture}: {causes[0]}… '
        "For a model that you changed, build it in a script and give that as FILE.py:NAME."
    )


def _candidates(
    architecture: str, weights: dict[str, Tensor]
) -> Iterator[tuple[nn.Module, dict[str, Any]]]:
    makers: list[Any] = []
    if timm.is_model(architecture):
        makers.append(timm.create_model)
    if architecture in torchvision.models.list_models(torchvision.models):
        makers.append(torchvision.models.get_model)
    for make in makers:
        with torch.device("meta") if make is timm.create_model else torch.device("cpu"):
            usual = make(architecture).state_dict()
        head = [key for key, value in usual.items() if value.ndim > 1][-1]
        module = make(architecture, num_classes=len(weights.get(head, usual[head])))
        yield module, timm_models.data_config(module) if make is timm.create_model else {}
