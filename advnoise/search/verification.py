"""The verdict on a candidate: a real picture, shown to the untouched model."""

from dataclasses import dataclass

from PIL import Image
from torch import Tensor

from advnoise.errors import InputError
from advnoise.images import edits
from advnoise.methods.goal import SLACK, Goal
from advnoise.models.classifier import Classifier
from advnoise.noise.grid import REFERENCE_SIDE
from advnoise.noise.perturbation import Perturbation, distance
from advnoise.options import Options

JPEG_OUTPUT = {"quality": 95, "subsampling": "4:4:4"}


@dataclass(frozen=True)
class Verdict:
    picture: Image.Image
    jpeg: bytes | None
    """The file that `picture` was decoded from, when the format is JPEG."""
    model_input: Tensor
    logits: Tensor
    success: bool
    undone_by: str | None
    """The edit that it had to survive and did not."""
    l2_raw: float
    largest_change: int

    @property
    def l2(self) -> float:
        return self.l2_raw * REFERENCE_SIDE / min(self.picture.size)


class Verifier:
    def __init__(
        self, photo: Image.Image, classifier: Classifier, goal: Goal, options: Options
    ) -> None:
        if options.format == "jpeg" and max(photo.size) > edits.JPEG_MAX_SIDE:
            raise InputError(f"JPEG holds {edits.JPEG_MAX_SIDE} pixels a side at most. Use PNG.")
        self._photo, self._classifier, self._goal, self._options = photo, classifier, goal, options

    def __call__(self, perturbation: Perturbation | None) -> Verdict:
        picture, jpeg = perturbation.add_to(self._photo) if perturbation else self._photo, None
        if self._options.format == "jpeg":
            jpeg = edits.encode(picture, "jpeg", **JPEG_OUTPUT)
            picture = edits.decode(jpeg)
        box = perturbation.box(picture.size) if perturbation and not jpeg else (0, 0, *picture.size)
        model_input = self._classifier.preprocess(picture)
        logits = self._classifier.logits(model_input)
        met = bool(self._goal.margin(logits) >= SLACK)
        undone_by = self._undoing_edit(picture) if met and self._options.survive else None
        success = met and undone_by is None
        return Verdict(
            picture,
            jpeg,
            model_input,
            logits,
            success,
            undone_by,
            *distance(self._photo, picture, box),
        )

    def _undoing_edit(self, picture: Image.Image) -> str | None:
        for name in edits.MUST_SURVIVE:
            if not self._goal.lead(self._classifier.see(edits.EDITS[name](picture))) >= SLACK:
                return name
        return None
