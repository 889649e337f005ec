"""What a method works with: it tries noise, and reads the margin and gradients there."""

from collections.abc import Callable

import torch
from torch import Tensor

from advnoise.methods.eot import EOT
from advnoise.methods.goal import Goal
from advnoise.models.accelerate.smoothing import softened
from advnoise.models.classifier import Classifier
from advnoise.noise.grid import Grid

EDIT_HEADROOM = 6.0
"""The lead asked for under rehearsed edits, so that some is left under those not rehearsed."""


class Problem:
    """One photo, model and goal. Noise is a tensor of the grid's shape, on the 0–1 scale."""

    def __init__(
        self,
        classifier: Classifier,
        grid: Grid,
        goal: Goal,
        eot: EOT | None = None,
        start: Tensor | None = None,
    ) -> None:
        self.grid, self.goal, self.eot, self.start = grid, goal, eot, start
        self._fast, self._device = classifier.fast, classifier.device
        self.pixels, self.scale = grid.pixels, grid.scale
        self.lowest, self.highest = -self.pixels, 1 - self.pixels
        self.correction: Tensor | float = 0.0
        """The true logits minus the fast ones, when they were last compared."""
        self.solved = False
        """Whether some picture has been verified."""
        self.flat = False
        """Whether the last gradient was zero everywhere."""
        self.converged = False
        """Set by a method to make its next probe the last."""

    def zeros(self) -> Tensor:
        return torch.zeros_like(self.pixels)

    def clip(self, noise: Tensor) -> Tensor:
        """Keep the picture within 0–1."""
        return noise.clamp(self.lowest, self.highest)

    def rounded(self, noise: Tensor) -> Tensor:
        """The noise that an 8-bit file can hold."""
        return self.clip(noise).mul_(255).round_().div_(255)

    def feasible(self, noise: Tensor, gradient: Tensor) -> Tensor:
        """The gradient without the parts that push a value past 0 or 1."""
        reach = self.clip(noise.add(gradient.sign(), alpha=0.25 / 255))
        return gradient * reach.sub_(noise).abs_().mul_(4 * 255).round_()

    def probe(self, noise: Tensor, softness: float = 0.0) -> "Probe":
        """Show the fast model the rounded picture. `softness` smooths its gradients there."""
        leaf = self.rounded(noise.detach()).requires_grad_()
        inputs = [self.grid.attach(self.grid.model_input(leaf.detach()), leaf)]
        if self.eot:
            inputs += self.eot.model_inputs(leaf)
        with softened(softness):
            plain, *edited = map(self._fast_logits, inputs)
        # Taken off the logits, so that a log-probability does not level off short of it.
        edited = [self.goal.handicapped(logits, EDIT_HEADROOM) for logits in edited]
        return Probe(self, leaf, [plain, *edited])

    def calibrate(self, noise: Tensor, true_input: Tensor, true_logits: Tensor) -> None:
        """Learn from a verification how the fast path differs from the real one."""
        self.grid.rebase(noise, true_input)
        with torch.no_grad():
            self.correction = true_logits - self._fast_logits(true_input.clone())

    def _fast_logits(self, model_input: Tensor) -> Tensor:
        batch = model_input[None].to(self._device)
        return self._fast(batch)[0].cpu().double()


class Probe:
    """The model's answer at one rounded noise: as it is and, when surviving, under edits."""

    def __init__(self, problem: Problem, leaf: Tensor, outputs: list[Tensor]) -> None:
        self._problem, self._leaf, self._outputs = problem, leaf, outputs
        self.noise = leaf.detach()
        self.logits = outputs[0].detach() + problem.correction
        """An estimate, until a verification puts the true ones here."""

    @property
    def margin(self) -> float:
        """Positive when the goal looks met."""
        return self._margins().min().item()

    def gradient(self, objective: Callable[[Tensor], Tensor]) -> Tensor:
        """The gradient of a function of the logits, with respect to the noise.

        Under edits it is a mean in which the view that is furthest from the goal counts most.
        """
        views = [self.logits, *self._outputs[1:]]
        shares = (-self._margins() / 2).softmax(0)
        total = torch.zeros((), dtype=torch.float64)
        for output, logits, share in zip(self._outputs, views, shares, strict=True):
            if share > 0.05:  # a smaller one is not worth its backward pass
                total = total + share * objective(output + (logits - output).detach())
        gradient = None
        if total.requires_grad:
            (gradient,) = torch.autograd.grad(
                total, self._leaf, retain_graph=True, allow_unused=True
            )
        gradient = self._problem.zeros() if gradient is None else gradient.nan_to_num_(0, 0, 0)
        self._problem.flat = not gradient.any()
        return gradient

    def _margins(self) -> Tensor:
        goal = self._problem.goal
        edited = [goal.lead(output.detach()) for output in self._outputs[1:]]
        return torch.stack([goal.margin(self.logits), *edited]).nan_to_num(-1e9)
