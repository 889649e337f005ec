"""Plain gradient ascent on the goal's log-probability."""

from torch import Tensor

from advnoise.attacks.batches import known_empty
from advnoise.attacks.objectives import Goal
from advnoise.attacks.problem import Problem, Steps


def gradient_ascent(problem: Problem, step_size: float | Tensor, iterations: int) -> Steps:
    """d ← d + ε ∇ log P(goal | x + d). A tensor gives each channel its own ε."""
    iterate = problem.begin()
    for _ in range(iterations):
        if known_empty(gradient := iterate.gradient(Goal.log_probability)):
            return
        step = step_size * problem.precondition(gradient)
        iterate = yield iterate.problem.at(iterate.noise + step)
