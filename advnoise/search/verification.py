"""The verdict on a candidate: a real picture, shown to the untouched models in every view."""

from collections.abc import Sequence
from dataclasses import dataclass

from PIL import Image

from advnoise.attacks.objectives import SLACK
from advnoise.noise.perturbation import Box, Perturbation
from advnoise.search.requirements import Requirement
from advnoise.views import View, ViewLogits, look


@dataclass(frozen=True)
class Verdict:
    noise: Perturbation
    unencoded: Image.Image
    """The photo plus the noise, from which a file is written."""
    picture: Image.Image
    """What that file holds."""
    changed: Box
    """Where it can differ from the photo."""
    views: Sequence[ViewLogits]
    """The saved file's for each model, then the others up to the first that is lost."""
    lost: View | None
    shortfall: float
    """The margin that was missing there."""


def verify(photo: Image.Image, noise: Perturbation, requirements: Sequence[Requirement]) -> Verdict:
    unencoded = noise.add_to(photo)
    models = len({required.view.classifier for required in requirements})
    looks = look((required.view for required in requirements), unencoded)
    views, picture, lost, shortfall = [], None, None, 0.0
    for required, (edited, seen) in zip(requirements, looks, strict=True):
        views.append(seen)
        picture = picture or edited
        margin = required.goal.margin(seen.draws).min().item()
        if lost is None and not margin >= SLACK:
            lost, shortfall = required.view, SLACK - margin
        if lost and len(views) >= models:
            break
    assert picture is not None
    changed = noise.box(photo.size) if picture is unencoded else (0, 0, *photo.size)
    return Verdict(noise, unencoded, picture, changed, views, lost, shortfall)
