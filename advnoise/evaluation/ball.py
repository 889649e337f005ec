"""The noise that is allowed. Pictures and noise are batches, in levels from 0 to 255."""

import math
from dataclasses import dataclass

import torch
from torch import Generator, Tensor

from advnoise.evaluation.settings import whole_levels
from advnoise.methods import squares

BISECTIONS = 9


@dataclass(frozen=True)
class LinfBall:
    eps: float

    @property
    def radius(self) -> float:
        return whole_levels(self.eps)

    def norm(self, noise: Tensor) -> Tensor:
        return noise.flatten(1).abs().amax(1)

    def holds(self, noise: Tensor) -> Tensor:
        return self.norm(noise) <= self.radius

    def useful(self, gradient: Tensor, pictures: Tensor) -> Tensor:
        return gradient

    def steepest(self, gradient: Tensor) -> Tensor:
        """The step of the ball's radius that gains the most."""
        return self.radius * gradient.sign()

    def project(self, noise: Tensor, photos: Tensor) -> Tensor:
        return noise.clamp(-self.radius, self.radius).add_(photos).clamp_(0, 255).sub_(photos)

    def picture(self, noise: Tensor, photos: Tensor) -> Tensor:
        """The 8-bit picture in the ball that stands for this projected noise."""
        return noise.round().add_(photos)

    def square_start(self, photos: Tensor, generator: Generator) -> Tensor:
        return squares.linf_start(photos.shape, self.radius, generator)

    def square_move(self, noise: Tensor, side: int, generator: Generator) -> Tensor:
        return squares.linf_move(noise, side, self.radius, generator)


@dataclass(frozen=True)
class L2Ball:
    eps: float

    @property
    def radius(self) -> float:
        return self.eps * 255

    def norm(self, noise: Tensor) -> Tensor:
        return noise.flatten(1).norm(dim=1)

    def holds(self, noise: Tensor) -> Tensor:
        return noise.flatten(1).square().sum(1, dtype=torch.float64) <= self.radius**2

    def useful(self, gradient: Tensor, pictures: Tensor) -> Tensor:
        """Without the part that points past black or white, on which a step would be wasted."""
        return gradient.masked_fill(torch.where(gradient > 0, pictures == 255, pictures == 0), 0)

    def steepest(self, gradient: Tensor) -> Tensor:
        return gradient * _each(self.radius / self.norm(gradient).clamp(min=1e-30))

    def project(self, noise: Tensor, photos: Tensor) -> Tensor:
        noise = (noise + photos).clamp_(0, 255).sub_(photos)
        return noise.mul_(_each((self.radius / self.norm(noise)).clamp(max=1)))

    def picture(self, noise: Tensor, photos: Tensor) -> Tensor:
        """The noise is scaled until, rounded, it just fills the ball.

        Plain rounding would leave the ball or, where the noise is under half a level, erase it.
        """
        sizes = noise.abs().flatten(1)
        room = torch.where(noise > 0, 255 - photos, photos).flatten(1)
        low = torch.full((len(noise), 1), 0.5)  # rounding at most doubles a value, so this fits
        high = low + 1 + 2 * math.sqrt(sizes.shape[1]) / self.radius
        for _ in range(BISECTIONS):
            middle = (low * high).sqrt()
            fits = self.holds((sizes * middle).round_().clamp_(max=room))[:, None]
            low, high = middle.where(fits, low), high.where(fits, middle)
        return (noise * _each(low)).round_().add_(photos).clamp_(0, 255)

    def square_start(self, photos: Tensor, generator: Generator) -> Tensor:
        return squares.l2_start(photos.shape, self.radius, generator)

    def square_move(self, noise: Tensor, side: int, generator: Generator) -> Tensor:
        return squares.l2_move(noise, side, self.radius, generator)


Ball = LinfBall | L2Ball
BALLS: dict[str, type[Ball]] = {"linf": LinfBall, "l2": L2Ball}


def _each(values: Tensor) -> Tensor:
    """One value for each picture, shaped to multiply a batch."""
    return values.view(-1, 1, 1, 1)
