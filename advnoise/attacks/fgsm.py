"""The fast gradient sign method (Goodfellow et al. 2015, arXiv 1412.6572)."""

from advnoise.attacks.batches import known_empty
from advnoise.attacks.objectives import Goal
from advnoise.attacks.problem import Problem, Steps


def fgsm(problem: Problem, step_size: float) -> Steps:
    """d = ε sign(∇ log P(goal | x)) or, in L2, ε times the unit gradient."""
    start = problem.begin()
    if not known_empty(gradient := start.gradient(Goal.log_odds)):
        yield problem.at(start.noise + step_size * problem.threat.steepest(gradient, start.rounded))
