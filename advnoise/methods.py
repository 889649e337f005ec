"""The methods as users meet them: names, settings and explanations. `attacks/` has their code."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from advnoise.errors import InputError
from advnoise.settings import Choice, Setting, iterations, step_size

SCREENSHOTS = "screenshots"
"""The highest level of `survive`."""
CROSSING = 2.5
"""Default steps add up to at least this many radii, so that any point of the ball is in reach
(Madry et al. 2018). A search that cannot get to the edge would overstate a model's robustness."""


@dataclass(frozen=True)
class Method:
    name: str
    settings: tuple[Setting, ...]
    summary: str
    formula: str
    advice: str
    """What to change when the goal is not reached."""
    unit: Literal["levels", "l2", "normalised"] | None = None
    """Of its step size and radius on a photo."""
    norms: tuple[str, ...] = ("l2",)
    """Those that it works in on a photo, its default first."""
    shrinks: bool = False
    """Whether it goes on after the first verified picture, to find a smaller one."""
    overtime: int = 1
    """Given no iterations, a run with no verified picture yet may take this many times as many."""
    light_effort: int = 1
    """Given no iterations, it takes this many times as many on a light model."""
    surviving: Mapping[str, float] | None = None
    """The defaults that differ when surviving edits, or None if it cannot."""
    screenshots: Mapping[str, float] = field(default_factory=dict)
    """Those that differ again for screenshots."""
    needs_gradients: bool = True

    @property
    def can_survive(self) -> bool:
        return self.surviving is not None

    @property
    def can_keep_going(self) -> bool:
        return not self.shrinks and "iterations" in self.settings_for(survive=False)

    @property
    def limit(self) -> str | None:
        """The setting that bounds the iterations. A method without one takes a single step."""
        return next((s.name for s in self.settings if s.name in ("iterations", "queries")), None)

    def settings_for(self, survive: bool | str) -> dict[str, Setting]:
        changed = dict(self.surviving or {}) if survive else {}
        changed |= self.screenshots if survive == SCREENSHOTS else {}
        return {s.name: replace(s, default=changed.get(s.name, s.default)) for s in self.settings}

    def checked(self, survive: bool | str, given: Mapping[str, object]) -> dict[str, float]:
        """The value of each setting. None means the default."""
        own = self.settings_for(survive)
        for name, value in given.items():
            if name == "iterations" and self.limit is None:  # a single step fits any budget
                iterations(1).checked(value)
            elif name not in own and value is not None:
                raise InputError(f'{self.name} has no setting "{name}". It has: {", ".join(own)}.')
        values = {name: setting.checked(given.get(name)) for name, setting in own.items()}
        if {"radius", "step_size"} <= set(own) and given.get("step_size") is None:
            step = own["step_size"]
            share = max(step.default / own["radius"].default, CROSSING / values["iterations"])
            values["step_size"] = float(f"{min(share * values['radius'], step.limits[1]):.3g}")
        return values


_METHODS = (
    Method(
        "minimal",
        (
            step_size(3.0, (0.05, 5, 0.05), "The longest L2 step. All steps grow with it."),
            iterations(28),
        ),
        summary="Shrinks the noise at every iteration, then adds just enough gradient to land on "
        "the goal's boundary again. It has a verified picture early, and more iterations give "
        "less noise.",
        formula="d ← (1 − η) d + λ · mean gradient,  λ such that the margin lands just above 0",
        advice="Allow more iterations or a larger step size, or lower the threshold.",
        shrinks=True,
        norms=("l2", "linf"),
        overtime=5,
        light_effort=2,
        surviving={"iterations": 29},
        screenshots={"iterations": 48},
    ),
    Method(
        "gradient-ascent",
        (
            step_size(0.2, (0.005, 2, 0.005), "ε, in the model's normalised input units."),
            iterations(300),
        ),
        summary="Follows the gradient of the goal's log-probability uphill. Nothing holds the "
        "noise back, so large steps overshoot and small ones take long.",
        formula="x ← x + ε ∇ log P(target | x)",
        advice="Allow more iterations, or try a larger step size.",
        surviving={"step_size": 0.6},
        unit="normalised",
    ),
    Method(
        "cw",
        (
            step_size(0.005, (0.0005, 0.05, 0.0005), "Adam's learning rate."),
            iterations(120),
            Setting(
                "c",
                "The weight of the goal, where its search starts.",
                1,
                (1e-6, 1e6),
                (0.01, 20, 0.01),
            ),
        ),
        summary="Minimises the noise and the missing margin together, with tanh keeping pixels in "
        "range. It searches for the smallest weight c that still succeeds, and keeps the least "
        "noise.",
        formula="minimise ‖d‖² + c · max(shortfall, 0),  x + d = (1 + 1.25 tanh w) / 2",
        advice="Allow more iterations, or try a larger c or step size.",
        shrinks=True,
    ),
    Method(
        "pgd",
        (
            step_size(0.2, (0.01, 2, 0.01), "The L2 length of a step."),
            iterations(200),
            Setting("radius", "The most L2 allowed.", 4.5, (1e-9, 1000), (0.1, 20, 0.1)),
        ),
        summary="Takes steps of a fixed length along the gradient, and is pulled back whenever it "
        "leaves a ball around the photo. The radius is a promise about the noise, not about "
        "success.",
        formula="d ← project(d + α g / ‖g‖₂) onto ‖d‖₂ ≤ radius",
        advice="Allow a larger radius or more iterations.",
        surviving={"step_size": 0.4, "radius": 8},
        unit="l2",
    ),
    Method(
        "deepfool",
        (
            step_size(1, (0.05, 3, 0.05), "A factor on the step to the boundary."),
            iterations(150),
            Setting(
                "overshoot",
                "How far past the boundary to go, as a share.",
                0.02,
                (0, 10),
                (0, 1, 0.01),
            ),
        ),
        summary="Pretends that the model is linear, and steps just across the nearest decision "
        "boundary, again and again. With a target it is a variant: the paper has no targeted "
        "form.",
        formula="d ← d + |f| ∇f / ‖∇f‖²,  picture = x + (1 + overshoot) d",
        advice="Allow more iterations, or a larger overshoot.",
    ),
    Method(
        "fgsm",
        (step_size(2, (1, 32, 1), "Levels that every value moves."),),
        summary="Moves every value once, by the same number of levels, the way its gradient "
        "points. One step often changes the label, but seldom reaches a chosen target.",
        formula="x ← x + ε sign(∇ log P(target | x))",
        advice="One step seldom reaches a target: try pgd-linf, another step size, or no target.",
        unit="levels",
        norms=("linf",),
    ),
    Method(
        "pgd-linf",
        (
            step_size(0.5, (0.1, 8, 0.1), "Levels a step."),
            iterations(100),
            Setting("radius", "The most levels that a value may move.", 4, (1, 255), (1, 32, 1)),
        ),
        summary="Repeats FGSM's signed step, and keeps every value within a few levels of the "
        "photo's. It moves all pixels alike, so its L2 is larger than that of the L2 methods.",
        formula="d ← clip(d + α sign(g), −radius, +radius)",
        advice="Allow a larger radius or more iterations.",
        surviving={"radius": 8},
        unit="levels",
        norms=("linf",),
    ),
    Method(
        "square",
        (
            Setting("radius", "The most levels that a value may move.", 12, (1, 255), (1, 32, 1)),
            Setting(
                "queries",
                "The most pictures to show the model.",
                2000,
                (4, 10**6),
                (10, 5000, 10),
                True,
            ),
        ),
        summary="Uses no gradients, only the model's scores. It repaints random squares of the "
        "noise and keeps those that help, so it takes many queries and its noise is far larger.",
        formula="d ← d with a random square set to ±radius, if the margin grows",
        advice="Allow more queries or a larger radius. Without gradients, a target takes "
        "thousands.",
        needs_gradients=False,
        unit="levels",
        norms=("linf",),
    ),
)
METHODS = {method.name: method for method in _METHODS}
DEFAULT_METHOD = "minimal"
METHOD = Choice(
    "method", METHODS, lambda word: "-".join(word.replace("_", " ").replace("&", "").split())
)


def find_method(name: str | None) -> Method:
    return METHODS[METHOD.checked(name)]


def able_methods(survive: bool, gradients: bool = True) -> list[str]:
    """`square` takes far longer than the rest together, so it is for models without gradients."""
    return [
        name
        for name, method in METHODS.items()
        if method.needs_gradients == gradients and (method.can_survive or not survive)
    ]


def settings_by_name() -> dict[str, dict[str, Setting]]:
    """Each setting's name, and what it is to each method that has it."""
    found: dict[str, dict[str, Setting]] = {}
    for method in METHODS.values():
        for setting in method.settings:
            found.setdefault(setting.name, {})[method.name] = setting
    return found
