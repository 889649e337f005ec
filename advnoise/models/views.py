"""A view is one way in which a picture gets looked at: edits, a preprocessing, and a model."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from advnoise.images.edits import Edit
from advnoise.models.classifier import Classifier, averaged

Stage = Callable[[Any], Any]


@dataclass(frozen=True)
class View:
    name: str
    classifier: Classifier
    edits: tuple[Edit, ...] = ()
    pipeline: tuple[Stage, ...] = ()
    """From the edited picture to the model's input, if not by the model's own preprocessing."""

    @property
    def stages(self) -> tuple[Stage, ...]:
        return self.edits + (self.pipeline or (self.classifier.preprocess,))


@dataclass(frozen=True)
class Sight:
    """What the untouched model makes of a real picture, in one view."""

    view: View
    picture: Image.Image
    """After the view's edits."""
    model_input: Tensor
    draws: Tensor
    """A row of logits for each pass: one, unless the model is random."""

    @property
    def logits(self) -> Tensor:
        return averaged(self.draws)


def look(views: Iterable[View], picture: Image.Image) -> Iterator[Sight]:
    """Each view's sight, as it is asked for.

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
        yield Sight(view, values[len(view.edits)], model_input, draws)
