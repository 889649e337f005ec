"""A view is one way in which a picture gets looked at: edits, a preprocessing, and a model."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from advnoise.images.edits import Edit
from advnoise.models.classifier import Classifier, averaged
from advnoise.models.preprocessing import Stage


@dataclass(frozen=True)
class View:
    name: str
    classifier: Classifier
    edits: tuple[Edit, ...] = ()
    pipeline: tuple[Stage, ...] = ()
    """From the edited picture to the model's input, if not by the model's own preprocessing."""
    framed: bool = False
    """Whether that pipeline has another geometry, too."""

    @property
    def stages(self) -> tuple[Stage, ...]:
        return self.edits + (self.pipeline or (self.classifier.preprocess,))

    def model_input(self, picture: Image.Image) -> Tensor:
        value: Any = picture
        for stage in self.stages:
            value = stage(value)
        return value

    def then(self, name: str, *edits: Edit) -> "View":
        if not self.classifier.takes_any_size:
            edits = (partial(_keeping_size, edits),)
        return replace(self, name=name, edits=self.edits + edits)

    def alike(self, other: "View") -> bool:
        """Whether the two differ in rounding at most."""
        return (self.classifier, self.edits, self.framed) == (
            other.classifier,
            other.edits,
            other.framed,
        )


def _keeping_size(edits: Iterable[Edit], picture: Image.Image) -> Image.Image:
    """Edited and then resized back, as it must be for a model that takes no other size."""
    size = picture.size
    for edit in edits:
        picture = edit(picture)
    return picture.resize(size, Image.Resampling.BILINEAR)


@dataclass(frozen=True)
class ViewLogits:
    """What the untouched model makes of a real picture, in one view."""

    view: View
    model_input: Tensor
    draws: Tensor
    """A row of logits for each pass: one, unless the model is random."""

    @property
    def logits(self) -> Tensor:
        return averaged(self.draws)


def logits_in(views: Iterable[View], picture: Image.Image) -> Iterator[ViewLogits]:
    return (seen for _, seen in look(views, picture))


def look(views: Iterable[View], picture: Image.Image) -> Iterator[tuple[Image.Image, ViewLogits]]:
    """Each view's edited picture and its logits, as they are asked for.

    Stages that a view shares with the one before it are not done again, and a steady model is
    not asked twice about the same input.
    """
    done: list[Stage] = []
    values: list[Any] = [picture]
    answers: dict[Classifier, list[tuple[Tensor, Tensor]]] = {}
    for view in views:
        for depth, stage in enumerate(view.stages):
            if done[depth : depth + 1] != [stage]:
                del done[depth:], values[depth + 1 :]
                values.append(stage(values[depth]))
                done.append(stage)
        model_input, known = values[len(view.stages)], answers.setdefault(view.classifier, [])
        draws = next((draws for asked, draws in known if torch.equal(asked, model_input)), None)
        if draws is None:
            draws = view.classifier.draws(model_input)
            if not view.classifier.random:
                known.append((model_input, draws))
        yield values[len(view.edits)], ViewLogits(view, model_input, draws)
