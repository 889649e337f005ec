"""A black-box model: a function that scores pictures and gives no gradients."""

import threading
import uuid
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

import torch
from PIL import Image, ImageOps
from torch import Tensor

from advnoise.errors import InputError, ModelFailure
from advnoise.models.classifier import Classifier, Names, labels_for
from advnoise.models.preprocessing import RGB, Preprocessing, pipelines
from advnoise.models.preprocessing.resampling import Axis, Size
from advnoise.models.wrapping import outputs
from advnoise.models.wrapping.inputs import USUAL_SIDES

LIKELY_SIDE = 256
"""The short side that the function is taken to resize to. It only sets how fine the noise is."""
TOP_FEW = "For a top few, give each its own place in a row of all classes, and 0 to the others."
JITTER = 0.03
"""Repeated answers may differ by this share of a logit's typical change and not count as random."""


class BlackBox(Classifier):
    """`function` takes a list of RGB PIL images, and returns probabilities or logits for each.

    A function that knows only its top few classes gives 0 for the others.
    Wrapping it costs three queries, which tell its number of classes and whether it is random.
    """

    differentiable = False
    time_limit: float | None = None
    """Seconds to wait for one call."""

    def __init__(
        self,
        function: Callable[[list[Image.Image]], Any],
        labels: Names = None,
        *,
        name: str | None = None,
    ) -> None:
        if not callable(function):
            raise InputError(f"A black box needs a function, not {type(function).__name__}.")
        self._function, self.device = function, torch.device("cpu")
        self._model_id = uuid.uuid4()
        self.name = name or getattr(function, "__name__", type(function).__name__)
        self._named = bool(name)
        self.preprocess = _Unprocessed(
            (3, LIKELY_SIDE, LIKELY_SIDE), "box", RGB, (0,) * 3, (1 / 255,) * 3
        )
        rows = self._first_answers()
        self._unit = self._probability_unit(rows)
        first, again, other = self._as_logits(rows)
        self.labels = labels_for(labels, len(first))
        self.random = not first.allclose(again, 0, JITTER * outputs.typical_change(first, other))

    def exact(self, batch: Tensor) -> Tensor:
        pictures = [Image.fromarray(levels.permute(1, 2, 0).numpy()) for levels in batch]
        rows = self._rows(pictures)
        if rows.shape[1] not in (len(self.labels), 1):
            raise InputError(f"{self.name} gave {rows.shape[1]} scores, not {len(self.labels)}.")
        return self._as_logits(rows)

    def _first_answers(self) -> Tensor:
        """Scores for one picture twice and for another, at the first size the function accepts."""
        errors = []
        for side in USUAL_SIDES:
            ramp = Image.radial_gradient("L").resize((side, side)).convert("RGB")
            pictures = ramp, ramp.copy(), ImageOps.colorize(ramp.convert("L"), "yellow", "blue")
            try:
                return torch.cat([self._rows([picture]) for picture in pictures])
            except InputError as error:
                errors.append(error)
        raise errors[0]

    def _probability_unit(self, rows: Tensor) -> float | None:
        """The scores' full scale: 1 for probabilities, 100 for percentages, None for logits."""
        if rows.shape[1] == 1:
            return 1 if outputs.are_probabilities(rows) else None
        for unit in 1, 100:
            if outputs.are_distributions(rows / unit):
                if _ends_in_the_remainder(rows / unit):
                    raise InputError(
                        f"The last score of {self.name} looks like the remainder after a top few, "
                        f"which is no class and would give false successes. {TOP_FEW}"
                    )
                return unit
        if rows.shape[1] >= 5 and (rows > 0).all() and (rows.diff() < 0).all():
            raise InputError(f"The scores of {self.name} are sorted by size. {TOP_FEW}")
        if outputs.are_probabilities(rows):
            raise InputError(
                f"The scores of {self.name} lie in 0–1 but do not sum to 1. For sigmoids, return "
                f"the logits or one class's score. {TOP_FEW}"
            )
        return None

    def _as_logits(self, rows: Tensor) -> Tensor:
        if not self._unit:
            return outputs.paired(rows)
        if not outputs.are_probabilities(rows / self._unit):
            raise InputError(
                f"The first scores of {self.name} were shares of {self._unit}, but these run from "
                f"{rows.min():g} to {rows.max():g}. Return probabilities from 0 to 1."
            )
        return outputs.from_probabilities(rows / self._unit)

    def _rows(self, pictures: list[Image.Image]) -> Tensor:
        answer = self._ask_in_time(pictures) if self.time_limit else self._ask(pictures)
        try:
            rows = torch.stack([_numbers(row).flatten() for row in answer])
        except (TypeError, ValueError, RuntimeError):
            rows = torch.empty(0)
        if len(rows) != len(pictures) or not rows.numel() or not rows.isfinite().all():
            raise ModelFailure(
                f"{self.name} must return a row of finite scores for each of the {len(pictures)} "
                f"pictures, with every class in the same order. It returned {answer!r:.80}."
            )
        return rows

    @torch.no_grad()
    def _ask(self, pictures: list[Image.Image]) -> Any:
        try:
            return self._function(pictures)
        except Exception as error:
            raise ModelFailure(f"{self.name} failed: {type(error).__name__}: {error}") from error

    def _ask_in_time(self, pictures: list[Image.Image]) -> Any:
        """Call with a timeout, on a daemon thread. A pool's thread that hung would block exit."""
        answer = Future[Any]()

        def ask() -> None:
            try:
                answer.set_result(self._ask(pictures))
            except ModelFailure as failure:
                answer.set_exception(failure)

        threading.Thread(target=ask, name="advnoise-query", daemon=True).start()
        try:
            return answer.result(self.time_limit)
        except TimeoutError:
            raise InputError(f"{self.name} gave no answer in {self.time_limit:g} s.") from None


def _ends_in_the_remainder(rows: Tensor) -> bool:
    """Whether the rows look like top-k scores with the leftover probability in the last column.

    Each row then has equally many non-zero scores, always including the last, and sums to 1 more
    exactly than rounded scores would.
    """
    listed = (rows > 0).sum(1)
    top_few = (listed == listed[0]).all() and 2 < listed[0] < rows.shape[1]
    whole = (rows.sum(1) - 1).abs().max() < 1e-5 and not outputs.are_rounded(rows, 0.01)
    return bool(top_few and whole and (rows[:, -1] > 1e-4).all())


def _numbers(row: Any) -> Tensor:
    numbers = torch.asarray(row, device="cpu")
    if numbers.numel() == 1 and not numbers.is_floating_point():
        raise TypeError("a class's index is no score")
    return torch.asarray(row, dtype=torch.float64, device="cpu", copy=True)


@dataclass(frozen=True, eq=False)
class _Unprocessed(Preprocessing):
    """The function gets the picture as it is, and may look at all of it."""

    def __call__(self, picture: Image.Image) -> Tensor:
        return pipelines.as_levels(picture)

    def from_fitted(self, picture: Image.Image) -> Tensor:
        return self(picture)

    def axes(self, size: Size) -> tuple[Axis, Axis]:
        sides = [(length, round(length * LIKELY_SIDE / min(size))) for length in size[::-1]]
        rows, columns = (Axis(length, resized, 0, resized) for length, resized in sides)
        return rows, columns
