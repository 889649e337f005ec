"""Plain gradient ascent on the goal's log-probability."""

__lazy_modules__ = ["advnoise.methods.problem"]


from advnoise import settings
from advnoise.methods.base import Method, Outcome, Proposals, log_probability
from advnoise.methods.problem import Problem


def propose(problem: Problem, step_size: float, iterations: int) -> Proposals:
    """d ← d + ε ∇ log P(goal | x + d)"""
    grid = problem.grid
    # ε is in the model's normalised units, in which a pixel's gradient and step both scale by std.
    rate = step_size * (problem.std * grid.scale) ** 2
    noise = grid.zeros()
    probe = problem.probe(noise)
    while (gradient := probe.gradient(log_probability)).any():
        noise = grid.clip(noise + rate * problem.hidden(gradient))
        probe = yield problem.probe(noise)
    return Outcome.FLAT


METHOD = Method(
    "gradient-ascent",
    propose,
    (
        settings.step_size(0.2, (0.005, 2, 0.005), "ε, in the model's normalised input units."),
        settings.iterations(300),
    ),
    summary="Follows the gradient of the goal's log-probability uphill. "
    "Nothing holds the noise back, so large steps overshoot and small ones take long.",
    formula="x ← x + ε ∇ log P(target | x)",
    advice="Allow more iterations, or try a larger step size.",
    surviving={"step_size": 0.6},
)
