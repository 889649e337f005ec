"""Projected gradient descent on an L∞ ball (Madry et al. 2018, arXiv 1706.06083)."""

__lazy_modules__ = ["advnoise.methods.problem"]


from advnoise import settings
from advnoise.methods.base import Method, Outcome, Proposals, log_odds
from advnoise.methods.problem import Problem


def propose(problem: Problem, step_size: float, iterations: int, radius: float) -> Proposals:
    """d ← clip(d + α sign(∇ log P(goal | x + d)), −radius, +radius)"""
    bound = int(radius) / 255  # whole levels, or rounding would leave the ball
    noise = problem.grid.zeros()
    probe = problem.probe(noise)
    while (gradient := probe.gradient(log_odds)).any():
        noise = noise + step_size / 255 * problem.hidden(gradient.sign())
        noise = problem.grid.clip(noise.clamp(-bound, bound))
        probe = yield problem.probe(noise)
    return Outcome.FLAT


METHOD = Method(
    "pgd-linf",
    propose,
    (
        settings.step_size(0.5, (0.1, 8, 0.1), "Levels a step."),
        settings.iterations(100),
        settings.Setting(
            "radius", "The most levels that a value may move.", 4, (1, 255), (1, 32, 1)
        ),
    ),
    summary="Repeats FGSM's signed step, and keeps every value within a few levels of the photo's. "
    "It moves all pixels alike, so its L2 is larger than that of the L2 methods.",
    formula="d ← clip(d + α sign(g), −radius, +radius)",
    advice="Allow a larger radius or more iterations.",
    surviving={"radius": 8},
)
