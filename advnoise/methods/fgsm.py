"""The fast gradient sign method (Goodfellow et al. 2015, arXiv 1412.6572)."""

__lazy_modules__ = ["advnoise.methods.problem"]


from advnoise import settings
from advnoise.methods.base import Method, Outcome, Proposals, log_odds
from advnoise.methods.problem import Problem


def propose(problem: Problem, step_size: float) -> Proposals:
    """d = ε sign(∇ log P(goal | x))"""
    gradient = problem.probe(problem.grid.zeros()).gradient(log_odds)
    if not gradient.any():
        return Outcome.FLAT
    yield problem.probe(step_size / 255 * gradient.sign())
    return Outcome.SPENT


METHOD = Method(
    "fgsm",
    propose,
    (settings.step_size(2, (1, 32, 1), "Levels that every value moves."),),
    summary="Moves every value once, by the same number of levels, the way its gradient points. "
    "One step often changes the label, but seldom reaches a chosen target.",
    formula="x ← x + ε sign(∇ log P(target | x))",
    advice="One step seldom reaches a target: try pgd-linf, another step size, or no target.",
)
