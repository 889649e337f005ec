"""Loading and warming up the app's models."""

from collections.abc import Iterator

import timm

from advnoise.models.black_box import BlackBox
from advnoise.models.catalogue import CLIP, CLIP_REPOSITORY, MENU
from advnoise.models.classifier import Classifier
from advnoise.models.loading import Model, load_model
from advnoise.ui.server import zerogpu

QUERY_SECONDS = 30


def served(model: Model) -> Classifier:
    """Load the model given to `launch`, with a time limit on each call to a black box."""
    loaded = load_model(model)
    first, *others = (
        each.changed(time_limit=QUERY_SECONDS) if isinstance(each, BlackBox) else each
        for each in (loaded, *loaded.other_models)
    )
    return first.changed(other_models=tuple(others)) if has_black_box(loaded) else loaded


def has_black_box(classifier: Classifier) -> bool:
    return any(isinstance(member, BlackBox) for member in classifier.members)


def weights_file(name: str) -> tuple[str, str] | None:
    """The Hub repository and file name of a menu model's weights."""
    if name == CLIP:
        return CLIP_REPOSITORY, "open_clip_model.safetensors"
    config = timm.models.get_pretrained_cfg(name) if name in MENU else None
    return (config.hf_hub_id, "model.safetensors") if config and config.hf_hub_id else None


def warm_up(model: Model) -> Iterator[None]:
    if not zerogpu.ACTIVE and (classifier := load_model(model)).differentiable:
        classifier.fast()  # built on first use
    yield
