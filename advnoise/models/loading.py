"""`load_model`: from a name, path or list to a Classifier. Recent named models are cached."""

import functools
import os
import threading
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import timm

from advnoise.errors import InputError
from advnoise.hardware.devices import chosen_device
from advnoise.models.catalogue import CLIP, DEFAULT_MODEL, MODELS_IN_MEMORY, full_name, is_script
from advnoise.models.classifier import Classifier, Names
from advnoise.models.sources import checkpoint, clip, digits, hub, script, timm_models
from advnoise.models.sources.label_files import read_labels

OneModel = str | os.PathLike[str] | Classifier | None
Model = OneModel | Sequence[OneModel]

_loading: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)


def load_model(
    model: Model = None,
    device: str | None = None,
    *,
    weights: str | os.PathLike[str] | None = None,
    labels: Names | os.PathLike[str] = None,
    size: int | tuple[int, int] | None = None,
    mean: Sequence[float] | float | None = None,
    std: Sequence[float] | float | None = None,
) -> Classifier:
    """The classifier that `model` names or, from a list, one that stands for them all.

    With `weights`, `model` is the architecture that they fit. `labels` are names, or their file.
    `size`, `mean` and `std` are those that weights, or a script's bare module, were trained with.
    """
    if isinstance(labels, str | os.PathLike):
        labels = read_labels(Path(labels).expanduser())
    numbers: dict[str, Any] = {"size": size, "mean": mean, "std": std}
    numbers = {key: value for key, value in numbers.items() if value is not None}
    if isinstance(model, list | tuple):
        if not model or (weights and len(model) > 1):
            raise InputError("Weights are for one architecture." if model else "Name a model.")
        given: dict[str, Any] = {"weights": weights, "labels": labels} | numbers
        return _together([load_model(each, device, **given) for each in model])
    if isinstance(model, Classifier):
        _refuse_changes(model.name, weights, numbers)
        model.refresh()
        found = model
    elif model is None or isinstance(model, str | os.PathLike):
        name = DEFAULT_MODEL if model is None else full_name(os.fspath(model))
        if is_script(name):
            _refuse_changes(name, weights, {})
            return script.load(name, labels, device, numbers)
        if weights:
            return checkpoint.load(name, Path(weights).expanduser(), labels, device, numbers)
        _refuse_changes(name, None, numbers)
        if name == CLIP and labels is not None:
            return clip.load(labels, device)
        with _loading[name]:
            found = _load(name, device or chosen_device(), *_files_of(name))
    else:
        raise InputError(
            f"A model is a name or an advnoise.Classifier, not {type(model).__name__}. "
            "Wrap your own module: advnoise.Classifier(module, transform=yours)."
        )
    return found if labels is None else found.relabelled(labels)


def _refuse_changes(name: str, weights: object, numbers: dict[str, Any]) -> None:
    if weights:
        raise InputError(
            f'"{name}" has its own weights. Load the others into its module, or name an '
            "architecture for them."
        )
    if numbers:
        raise InputError(f'"{name}" has its own preprocessing: leave out {", ".join(numbers)}.')


def _files_of(name: str) -> tuple[object, ...]:
    """A cache key for a local model folder, which changes when its files do."""
    folder = os.path.expanduser(name.removeprefix("local-dir:"))  # noqa: PTH111 - Path's may raise
    if not os.path.isfile(Path(folder, "config.json")):  # noqa: PTH113 - also for overlong names
        return ()
    files = [(path, path.stat()) for path in Path(folder).resolve().iterdir() if path.is_file()]
    return tuple(sorted((path, stat.st_size, stat.st_mtime_ns) for path, stat in files))


@functools.lru_cache(MODELS_IN_MEMORY)
def _load(name: str, device: str | None, *files: object) -> Classifier:
    if name == CLIP:
        return clip.load(device=device)
    if name in digits.NAMES:
        return digits.load(name, device or "cpu")  # too small to gain from a GPU
    name = name.removeprefix("timm/") if timm.is_model(name.removeprefix("timm/")) else name
    if not name.startswith(("hf-hub:", "hf_hub:", "local-dir:")) and ("/" in name or files):
        return hub.load(name, device).fixed()
    return timm_models.load(name, device).fixed()


def _together(classifiers: Sequence[Classifier]) -> Classifier:
    """One classifier that stands for all of these. Those that share a name get a number."""
    models = list(dict.fromkeys(m for each in classifiers for m in (each, *each.other_models)))
    if models[1:] == list(models[0].other_models):
        return models[0]
    members = list(dict.fromkeys(m for each in classifiers for m in each.float32_members))
    names = [member.name for member in members]

    def numbered(model: Classifier) -> Classifier:
        if names.count(model.name) == 1:
            return model
        return model.changed(
            name=f"{model.name} ({members.index(model) + 1})",
            other_preprocessings=tuple(map(numbered, model.other_preprocessings)),
        )

    first, *others = map(numbered, models)
    return first.changed(other_models=tuple(others))
