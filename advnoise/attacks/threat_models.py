"""The noise that is allowed: x + d within 0–1, ‖d‖ ≤ eps, and whole levels of 1/255."""

import copy
import math
from abc import ABC, abstractmethod
from typing import Self

import torch
from torch import Generator, Tensor

from advnoise.attacks.batches import PICTURE, known_empty, length, unit

FLOAT_ERROR = 1e-4
"""In levels. It lets 4/255 allow four levels, however the floats were rounded."""
BINS = 256


class ThreatModel(ABC):
    """Around a batch of pictures. `highest` lowers the most that each value may rise."""

    def __init__(
        self,
        pictures: Tensor,
        eps: float = math.inf,
        whole_levels: bool = True,
        highest: Tensor | None = None,
    ) -> None:
        self.pictures, self.eps, self.whole_levels = pictures, eps, whole_levels
        self.lowest, self.highest = -pictures, 1 - pictures if highest is None else highest
        if eps < math.inf:
            self._tighten()

    def __getitem__(self, rows: Tensor) -> Self:
        part = copy.copy(self)
        vars(part).update({name: v[rows] for name, v in vars(self).items() if torch.is_tensor(v)})
        return part

    @abstractmethod
    def _tighten(self) -> None:
        """Prepare for a finite eps."""

    @staticmethod
    @abstractmethod
    def norm(noise: Tensor) -> Tensor:
        """Of each picture's noise."""

    @abstractmethod
    def steepest(self, gradient: Tensor, noise: Tensor) -> Tensor:
        """The step of norm 1 from `noise` that gains the most."""

    def clip(self, noise: Tensor) -> Tensor:
        return noise.clamp(self.lowest, self.highest)

    def project(self, noise: Tensor) -> Tensor:
        return self.clip(noise)

    def picture(self, noise: Tensor) -> Tensor:
        """The allowed picture that stands for this projected noise."""
        picture = self.pictures + noise
        return picture.mul_(255).round_().div_(255) if self.whole_levels else picture.clamp_(0, 1)

    def feasible(self, gradient: Tensor, noise: Tensor) -> Tensor:
        """The gradient without the parts that push a value past its bound."""
        reach = self.clip(noise.add(gradient.sign(), alpha=0.25 / 255))
        return gradient * reach.sub_(noise).abs_().mul_(4 * 255).round_()

    def random(self, share: float, generator: Generator) -> Tensor:
        """Noise in a random direction, with this share of eps."""
        zeros = torch.zeros_like(self.pictures)
        direction = torch.empty_like(zeros).normal_(generator=generator)
        return self.project(share * self.eps * self.steepest(direction, zeros))


class Linf(ThreatModel):
    """max |d| ≤ eps, which with the range of a picture makes one box."""

    def _tighten(self) -> None:
        down, up = self.pictures - self.eps, self.pictures + self.eps
        if self.whole_levels:  # or rounding would leave the box
            down = down.mul_(255).sub_(FLOAT_ERROR).ceil_().div_(255)
            up = up.mul_(255).add_(FLOAT_ERROR).floor_().div_(255)
        self.lowest = self.lowest.maximum(down - self.pictures)
        self.highest = self.highest.minimum(up - self.pictures)

    @staticmethod
    def norm(noise: Tensor) -> Tensor:
        return noise.abs().amax(PICTURE)

    def steepest(self, gradient: Tensor, noise: Tensor) -> Tensor:
        return gradient.sign()


class L2(ThreatModel):
    """‖d‖₂ ≤ eps."""

    fill = False
    """Whether rounding uses up the budget. If not, it only ever keeps within it."""

    def _tighten(self) -> None:
        # A picture that is not in whole levels spends some of its budget on getting there.
        spent = length(super().picture(torch.zeros_like(self.pictures)) - self.pictures)
        self._radius = (self.eps**2 - spent**2).clamp_(min=0).sqrt_()

    @staticmethod
    def norm(noise: Tensor) -> Tensor:
        return length(noise).flatten()

    def steepest(self, gradient: Tensor, noise: Tensor) -> Tensor:
        return unit(self.feasible(gradient, noise))

    def project(self, noise: Tensor) -> Tensor:
        noise = self.clip(noise)
        if self.eps == math.inf:
            return noise
        return noise.mul_((self._radius / length(noise).clamp_(min=1e-30)).clamp_(max=1))

    def picture(self, noise: Tensor) -> Tensor:
        if self.eps == math.inf or not self.whole_levels:
            return super().picture(noise)
        if not self.fill:
            nearest = super().picture(noise)
            if known_empty(length(nearest - self.pictures) > self.eps):
                return nearest
        return self._rounded_within_budget(noise)

    def _rounded_within_budget(self, noise: Tensor) -> Tensor:
        """Plain rounding would leave the ball or, where the noise is under half a level, erase it.

        So each value is rounded towards the picture. Then, while the budget lasts, values are
        rounded away instead, in the order of the noise that they gain for the budget that they
        cost. A histogram finds that order, since sorting would take longer than a small model.
        """
        levels, wanted = 255 * self.pictures.flatten(1), 255 * noise.flatten(1)
        below = (levels + wanted).sub_(wanted.sign(), alpha=FLOAT_ERROR).floor_()
        middle = below.sub_(levels).add_(0.5)
        away = torch.ones_like(middle).copysign_(middle)
        towards = middle.sub(away, alpha=0.5)
        worth = wanted.div_(middle).nan_to_num_(0).clamp_(0, 2)  # over 1 where `away` is nearer
        away *= (worth - (0 if self.fill else 1)).clamp_(min=0).sign_()
        cost = middle.mul_(away).mul_(2)

        budget = (255 * self.eps) ** 2
        budget = math.floor(budget) - math.floor(4e-6 * budget)  # less the error of float32's sums
        spare = budget - towards.square().sum(1, keepdim=True)
        bins = worth.mul_(-BINS / 2).add_(BINS)
        spent = cost.new_zeros(len(cost), BINS + 1).scatter_add_(1, bins.long(), cost).cumsum_(1)
        affordable = spent <= spare
        spare -= (spent * affordable).amax(1, keepdim=True)
        # 1 in the bins that fit whole, 0 in the first that does not, and −1 after it
        side = bins.floor_().neg_().add_(affordable.sum(1, keepdim=True)).sign_()
        tied = 1 - side.abs()
        taken = side.clamp_(min=0).addcmul_(tied, cost.mul_(tied).cumsum_(1).le_(spare))
        return levels.add_(towards).addcmul_(away, taken).round_().div_(255).view_as(noise)


class FilledL2(L2):
    """For attacks that want the strongest picture in the ball, not the first that works."""

    fill = True
