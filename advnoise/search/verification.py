"""The verdict on a candidate: a real picture, shown to the untouched model in every view."""

from collections.abc import Sequence
from dataclasses import dataclass

from PIL import Image

from advnoise.methods.goal import SLACK
from advnoise.models.views import Sight, View, look
from advnoise.noise.grid import REFERENCE_SIDE
from advnoise.noise.perturbation import Perturbation, distance
from advnoise.search.views import Requirement


@dataclass(frozen=True)
class Verdict:
    unencoded: Image.Image
    """The photo plus the noise, from which a file is written."""
    sights: Sequence[Sight]
    """Up to the first view that is lost. The first is of the saved file."""
    lost: View | None
    l2_raw: float
    largest_change: int

    @property
    def success(self) -> bool:
        return self.lost is None

    @property
    def l2(self) -> float:
        return self.l2_raw * REFERENCE_SIDE / min(self.unencoded.size)


def verify(
    photo: Image.Image, noise: Perturbation | None, requirements: Sequence[Requirement]
) -> Verdict:
    picture = noise.add_to(photo) if noise else photo
    sights, lost = [], None
    seen = look((required.view for required in requirements), picture)
    for required, sight in zip(requirements, seen, strict=True):
        sights.append(sight)
        if not all(required.goal.margin(logits) >= SLACK for logits in sight.draws):
            lost = required.view
            break
    saved = sights[0].picture
    changed = noise.box(photo.size) if noise and saved is picture else (0, 0, *photo.size)
    return Verdict(picture, sights, lost, *distance(photo, saved, changed))
