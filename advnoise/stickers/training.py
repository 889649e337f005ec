"""Training a sticker, one gradient at a time, and measuring it."""

import itertools
import random
from collections.abc import Iterator
from functools import partial

import torch
from PIL import Image
from torch import Tensor

from advnoise.attacks.bpda import CustomBackward
from advnoise.attacks.eot import Output
from advnoise.attacks.objectives import Goal
from advnoise.attacks.patch import patch
from advnoise.attacks.problem import Problem
from advnoise.attacks.run import Run
from advnoise.attacks.threat_models import L2
from advnoise.errors import InputError
from advnoise.hardware.cores import making_way
from advnoise.labels import Aim, Classes
from advnoise.models.black_box import BlackBox
from advnoise.models.classifier import Classifier
from advnoise.models.matching import aims_by_model
from advnoise.stickers.pasting import as_sticker, under_stickers
from advnoise.stickers.photos import Photos, split
from advnoise.stickers.result import Sticker
from advnoise.stickers.scenes import Scene, Scenes
from advnoise.stickers.score import Score
from advnoise.stickers.settings import StickerSettings

CROWDED_UNTIL = 0.3
"""One gradient serves all the stickers of a scene: nine for this share of the run, then four."""
BACKGROUNDS = 24
SCENES, BATCH = 40, 5
SAVED_SIDE = 512


class Training:
    @torch.inference_mode(False)
    def __init__(
        self,
        classifier: Classifier,
        target: Classes,
        settings: StickerSettings,
        photos: Photos = None,
    ) -> None:
        self.settings, self.iteration = settings, 0
        self._target, self._name = target, ", ".join(m.name for m in classifier.members)
        for member in classifier.members:
            _check_gradients(member)
        self._goals = {
            model: Goal.of(aim.target.indices, len(model.labels), targeted=True)
            for model, aim in aims_by_model(classifier, Aim(target)).items()
            if aim.target
        }
        self._models = list(self._goals)
        self._looks = [model.preprocess for model in self._models]
        self._photos = split(photos, classifier.name)
        self._scenes = scenes = Scenes(self._looks, settings.size)
        self._held_out = [scenes.whole(photo) for photo in self._photos.held_out]
        axes = [axis for look in self._looks for axis in look.axes(scenes.size)]
        finest = max(axis.resized / axis.length for axis in axes)
        side = max(round(scenes.width * finest), 4)
        self._pixels = self._grey = torch.full((1, 3, side, side), 0.5)

    @torch.inference_mode(False)
    @torch.enable_grad()
    def steps(self) -> Iterator[int]:
        """Yields the number of iterations done. It may be left at any of them."""
        forward = partial(self._forward, self._training_scenes())
        any_picture = L2(self._grey, whole_levels=False)
        problem = Problem(forward, self._goals[self._models[0]], any_picture, torch.Generator())
        with making_way():
            for iterate in Run(patch(problem, self.settings.iterations), torch.arange(1)):
                self._pixels, self.iteration = iterate.pictures, self.iteration + 1
                yield self.iteration

    def image(self, side: int = SAVED_SIDE) -> Image.Image:
        return as_sticker(self._pixels[0], side)

    def wins(self, sticker: Image.Image, scenes: int = SCENES) -> Iterator[bool]:
        """Whether every untouched model sees the target, in each of a fixed row of scenes."""
        draw = random.Random(f"held out {self.settings.seed}")
        backgrounds = itertools.islice(itertools.cycle(self._held_out), scenes)
        while some := [self._scenes.draw(b, draw) for b in itertools.islice(backgrounds, BATCH)]:
            inputs = zip(*(self._inputs(scene, sticker) for scene in some), strict=True)
            by_model = [
                (goal.lead(model.exact(torch.stack(batch))) > 0).tolist()
                for (model, goal), batch in zip(self._goals.items(), inputs, strict=True)
            ]
            yield from map(all, zip(*by_model, strict=True))

    def measured(self) -> Iterator[Sticker | None]:
        """None after each scene, as a moment to pause at, and then the sticker as it stands."""
        if self.iteration and self._pixels.equal(self._grey):
            raise InputError(
                f"The gradient of {self._name} is zero, as it is after rounding or a threshold, "
                "so no sticker can be trained."
            )
        generator = torch.Generator().manual_seed(self.settings.seed)
        noise = as_sticker(torch.rand(self._grey.shape[1:], generator=generator), SAVED_SIDE)
        image, wins = self.image(), []
        for won in itertools.chain(self.wins(image), self.wins(noise)):
            wins.append(won)
            yield None
        score = Score(
            target=self._target.name,
            model=self._name,
            size=self.settings.size,
            iterations=self.iteration,
            seed=self.settings.seed,
            success_rate=sum(wins[:SCENES]) / SCENES,
            control_rate=sum(wins[SCENES:]) / SCENES,
            scenes=SCENES,
            training_photos=len(self._photos.training),
            held_out_photos=min(len(self._held_out), SCENES),
            caveat=" ".join(dict.fromkeys(model.caveat for model in self._models)).strip(),
        )
        yield Sticker(**vars(score), _image=image, _looks=self._looks)

    def _inputs(self, scene: Scene, sticker: Image.Image) -> list[Tensor]:
        """Each model's."""
        picture = scene.with_sticker(sticker)
        return [view.model_input(picture) for view in scene.views(self._models)]

    def _forward(self, scenes: Iterator[Scene], pixels: Tensor, _: Goal) -> list[Output]:
        scene, outputs = next(scenes), []
        sticker = as_sticker(pixels[0].detach(), max(round(self._scenes.width), 1))
        for model, real in zip(self._models, self._inputs(scene, sticker), strict=True):
            backward = partial(under_stickers, scene, model.preprocess, pixels.shape[-1])
            batch = CustomBackward.apply(real[None], pixels, backward).to(model.device, copy=True)
            outputs.append(Output(self._goals[model], model.fast(real.shape)(batch).cpu()))
        return outputs

    def _training_scenes(self) -> Iterator[Scene]:
        draw, photos = random.Random(self.settings.seed), self._photos.training
        cycle = itertools.islice(itertools.cycle(photos), max(BACKGROUNDS, len(photos)))
        backgrounds = [self._scenes.part_of(photo, draw) for photo in cycle]
        for done in itertools.count():
            crowded = done < CROWDED_UNTIL * self.settings.iterations
            across = min(3 if crowded else 2, int(1 / self.settings.size))
            yield self._scenes.draw(draw.choice(backgrounds), draw, across)


def _check_gradients(model: Classifier) -> None:
    if isinstance(model, BlackBox):
        raise InputError("A sticker is trained by gradients, which a BlackBox has not.")
    if not model.differentiable:
        raise InputError(
            f"A sticker is trained by gradients, and {model.name} has a step without them, "
            "such as NumPy, a codec or `no_grad`."
        )
