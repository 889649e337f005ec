"""The model under test, as the attacks see it. Pictures are RGB or grey batches, from 0 to 1."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from PIL import Image
from torch import Tensor, nn
from torchvision.transforms.functional import pil_to_tensor

from advnoise.attacks.bpda import Bypass, SmoothKinks
from advnoise.attacks.objectives import Goal
from advnoise.attacks.problem import Forward, draws_of
from advnoise.attacks.raw_scores import raw_network
from advnoise.errors import InputError
from advnoise.evaluation.seeding import seeded
from advnoise.hardware.cost import LIGHT_PIXELS, is_light
from advnoise.hardware.devices import trying_gradients
from advnoise.models.accelerate import accelerate
from advnoise.models.accelerate.layers import duplicate
from advnoise.models.black_box import BlackBox
from advnoise.models.classifier import DRAWS, Classifier, averaged

EOT_DRAWS = 6
"""Passes of a random model that are averaged into one gradient (Athalye et al. 2018)."""
PIXELS_A_PASS = {"cpu": 200_000, "other": 1_600_000}
FAR_BEHIND = 1000
"""A logit that never changes, and trails by this much, is that of a class which is masked out."""
SAME_DIRECTION = 0.9
"""The cosine above which two gradients count as one."""


@dataclass(frozen=True)
class Diagnosis:
    flat: bool
    """The model's own gradient is missing, zero or not finite."""
    bypass: bool
    """Going around the model's first and last steps gives another gradient."""


def margins(logits: Tensor, truth: Tensor) -> Tensor:
    """How far the true class leads. `truth` marks it, or the classes of its group."""
    return Goal(truth, ~truth, targeted=True).lead(logits)


class OnPictures(nn.Module):
    """A module behind its normalisation."""

    def __init__(self, module: nn.Module, normalise: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.module, self._normalise = module, normalise

    def forward(self, pictures: Tensor) -> Tensor:
        return self.module(self._normalise(pictures))


class ModelUnderTest:
    def __init__(self, classifier: Classifier, own_attacks: Sequence[Callable] = ()) -> None:
        if isinstance(classifier, BlackBox):
            raise InputError(
                "A BlackBox cannot be evaluated: the noise goes on a model's input, which it "
                "hides. Wrap the torch module in advnoise.Classifier; it need not have gradients."
            )
        if classifier.is_several:
            raise InputError("An evaluation is of one model. Run it once for each.")
        self.classifier, self.shape = classifier, classifier.preprocess.input_size
        self.own_attacks = own_attacks
        self._classes = len(classifier.labels)
        colours = torch.tensor(classifier.preprocess.mix).argmax(1)
        self._order = colours if len(colours.unique()) == 3 else torch.arange(self.shape[0])
        """Pictures are RGB here, though the model may want BGR."""
        pixels = math.prod(self.shape[1:])
        self.light = is_light(classifier.module, self.shape)
        room = PIXELS_A_PASS["cpu" if classifier.device.type == "cpu" else "other"]
        self.pass_size = max(1, room // (pixels if self.light else max(pixels, LIGHT_PIXELS)))
        if classifier.random and not self.light:  # every draw's pass is held for the gradient
            self.pass_size = math.ceil(self.pass_size / EOT_DRAWS)
        with seeded(classifier, 0):  # finding out takes a pass, and so a random model's draws
            self._differentiable = classifier.differentiable
            if classifier.batch_layout is None:
                self.pass_size = 1

    def levels(self, picture: Image.Image, fitted: bool) -> Tensor:
        """A photo after the model's resize and crop, unless it is `fitted` already."""
        if fitted:
            return pil_to_tensor(picture.convert("L" if self.shape[0] == 1 else "RGB"))
        return self.classifier.preprocess.levels(picture)[self._order.argsort()]

    def draws(self, pictures: Tensor) -> Tensor:
        """The untouched model's logits, as draws × pictures × classes."""
        count = DRAWS if self.classifier.random else 1
        return torch.stack([self.exact(pictures) for _ in range(count)])

    def verdicts(self, pictures: Tensor) -> Tensor:
        """A row of logits for each picture, which for a random model is the mean over draws."""
        return torch.stack([averaged(one) for one in self.draws(pictures).unbind(1)])

    def exact(self, pictures: Tensor) -> Tensor:
        model, parts = self.classifier.in_own_precision, pictures.split(self.pass_size)
        return torch.cat([model.exact(self._inputs(part)) for part in parts])

    def unused(self, logits: Tensor) -> Tensor:
        """Marks the classes that no attack could raise, given the logits of some photos."""
        far = (logits.amax(1, keepdim=True) - logits > FAR_BEHIND).all(0)
        if far.any():
            with seeded(self.classifier, 0):
                far &= (logits == self.exact(self.probes(1))).all(0)
        return far

    def raw_network(self, pictures: Tensor) -> "ModelUnderTest | None":
        """The network without its last steps, if those distort the scores of these pictures."""
        model = self.classifier
        with seeded(model, 0):
            module = raw_network(model.module, self._inputs(pictures), self._classes)
        return ModelUnderTest(model.with_module(module)) if module else None

    def forward(self, bypass: bool) -> Forward:
        """Inexact logits for gradient attacks. A random model gives several draws."""

        def logits(pictures: Tensor) -> Tensor:
            inputs = self._inputs(pictures)
            if bypass:
                return Bypass(self._classes).run(self.classifier.module, inputs).cpu().float()
            if not self._differentiable:
                return self.classifier.exact(inputs.detach()).float()
            module = self._fast
            with SmoothKinks():
                output = module(inputs.clone())
            return output.cpu().float()

        return draws_of(logits, EOT_DRAWS if self.classifier.random else 1)

    @functools.cached_property
    def for_own_attacks(self) -> nn.Module:
        """A copy, so that nothing that an attack does to it reaches the verdicts."""
        return OnPictures(duplicate(self.classifier.module), self._inputs).eval()

    def diagnose(self, pictures: Tensor, truth: Tensor) -> Diagnosis:
        def slope(run: Callable[[Tensor], Tensor]) -> Tensor:
            inputs = self._inputs(pictures).requires_grad_()
            # A step outside torch, such as .numpy(), raises. A random model draws alike for both.
            with trying_gradients(), seeded(self.classifier, 0):
                gains = -margins(run(inputs.clone()).cpu(), truth)
                return torch.autograd.grad(gains.sum(), inputs)[0].flatten(1).cpu().double()
            return torch.zeros_like(pictures, dtype=torch.float64).flatten(1)

        module = self.classifier.module
        plain, bypassed = slope(module), slope(functools.partial(Bypass(self._classes).run, module))
        sizes = plain.norm(dim=1)
        agreement = (plain * bypassed).sum(1) / sizes / bypassed.norm(dim=1)
        return Diagnosis(
            flat=not (sizes.isfinite() & (sizes > 0)).all(),
            bypass=bool(bypassed.any()) and not (agreement > SAME_DIRECTION).all(),
        )

    @functools.cached_property
    def _fast(self) -> nn.Module:
        """Accelerated on CPU only: a GPU's graphs need one batch size, and broken photos leave."""
        if self.light or self.classifier.random or self.classifier.device.type != "cpu":
            return self.classifier.module
        return accelerate(self.classifier.module, self._inputs(self.probes(self.pass_size)))

    def probes(self, count: int) -> Tensor:
        """Fixed pictures, with coarse and fine structure."""
        channels, *size = self.shape
        generator = torch.Generator().manual_seed(0)
        layers = [torch.rand(count, channels, n, n, generator=generator) for n in (4, 16, 64)]
        mean = torch.stack([nn.functional.interpolate(layer, size) for layer in layers]).mean(0)
        return (mean * 511 - 128).round().clamp(0, 255) / 255

    def _inputs(self, pictures: Tensor) -> Tensor:
        pixels = pictures.to(self.classifier.device).index_select(
            1, self._order.to(self.classifier.device)
        )
        return self.classifier.preprocess.normalise(pixels)
