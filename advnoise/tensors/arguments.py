"""`perturb`'s arguments, checked and with the defaults filled in."""

import math
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor

from advnoise.attacks.schedules import cosine
from advnoise.attacks.threat_models import L2, FilledL2, Linf, ThreatModel
from advnoise.errors import InputError
from advnoise.methods import Method, find_method
from advnoise.options import RULES
from advnoise.settings import NORM, Switch, checked_eps, threshold

PGD_ITERATIONS = 10
PGD_STEPS = 1.0, 0.05
"""The first and the last, as shares of eps."""
ASCENT_STEP = 0.01
WITHIN_EPS = "pgd", "pgd-linf", "fgsm", "square"
"""The methods that need an eps."""
ONLY_NORM = {"cw": "l2", "pgd-linf": "linf"}


@dataclass(frozen=True)
class Arguments:
    method: Method
    norm: str
    eps: float
    targeted: bool
    rounded: bool
    seed: int
    has_objective: bool
    threshold: float
    keep_going: bool
    random_start: bool
    iterations: int
    overtime: int
    settings: dict[str, Any]
    """The method's own."""

    @classmethod
    def checked(
        cls,
        name: str | None,
        norm: Any,
        eps: Any,
        targeted: Any,
        rounded: Any,
        seed: Any,
        objective: Any,
        light: bool,
        given: dict[str, Any],
    ) -> Self:
        has_objective, rounded = objective is not None, _switch("rounded", rounded, True)
        method = find_method(name or ("pgd" if has_objective else None))
        name = method.name
        norm = NORM.checked(norm or ONLY_NORM.get(name, "linf" if name == "fgsm" else "l2"))
        if norm != ONLY_NORM.get(name, norm):
            raise InputError(f'{name} works in the norm "{ONLY_NORM[name]}" only. Use pgd.')
        if has_objective and (method.shrinks or name == "deepfool"):
            raise InputError(f"{name} seeks a boundary, which an objective has not. Use pgd.")
        if has_objective and (targeted or not callable(objective)):
            raise InputError("objective is a function of the module's output, without `targeted`.")
        if eps is None and (has_objective or name in WITHIN_EPS):
            raise InputError(f"{name} needs an eps, such as 8/255 for linf or 0.5 for l2.")
        eps = math.inf if eps is None else checked_eps(eps, norm, rounded)
        if "radius" in given:
            raise InputError("On tensors, the radius is eps, on the 0–1 scale.")

        is_pgd = name.startswith("pgd")
        keep_going = _switch("keep_going", given.pop("keep_going", None), False) or has_objective
        random_start = is_pgd and _switch(
            "random_start", given.pop("random_start", None), has_objective
        )
        probability = threshold(targeted=False).checked(given.pop("threshold", None))
        settings: dict[str, Any] = method.checked(False, given)
        settings.pop("radius", None)
        defaults: dict[str, dict[str, Any]] = {
            "pgd": {
                "iterations": PGD_ITERATIONS,
                "step_size": cosine(*(s * eps for s in PGD_STEPS)),
            },
            "minimal": {
                "iterations": settings.get("iterations", 0) * (method.light_effort if light else 1)
            },
            "fgsm": {"step_size": eps},
            "gradient-ascent": {"step_size": ASCENT_STEP},
        }
        settings |= {
            key: value
            for key, value in defaults.get("pgd" if is_pgd else name, {}).items()
            if given.get(key) is None
        }
        return cls(
            method,
            norm,
            eps,
            _switch("targeted", targeted, False),
            rounded and eps > 0,
            int(RULES["seed"].checked(seed)),
            has_objective,
            probability,
            keep_going and not method.shrinks,
            random_start,
            int(settings.get(method.limit or "", 1)),
            method.overtime if given.get("iterations") is None else 1,
            settings,
        )

    def threat(self, inputs: Tensor) -> ThreatModel:
        kind = Linf if self.norm == "linf" else FilledL2 if self.method.name in WITHIN_EPS else L2
        limited = kind is not Linf and self.rounded and self.eps < math.inf
        if limited and (L2.norm(inputs - (255 * inputs).round() / 255) > self.eps).any():
            raise InputError(
                "The inputs are not in whole levels of 1/255, and rounding them takes more "
                "than eps. Round them first, or give rounded=False."
            )
        return kind(inputs, self.eps, self.rounded)


def _switch(name: str, value: Any, default: bool) -> bool:
    return Switch(name, "", default=default).checked(value)


def checked_inputs(inputs: Any) -> Tensor:
    if not isinstance(inputs, Tensor):
        raise InputError(
            f"inputs must be a tensor, not {type(inputs).__name__}. advnoise.attack takes photos."
        )
    if inputs.ndim != 4:
        hint = " For one picture, give inputs[None]." * (inputs.ndim == 3)
        raise InputError(f"inputs must be N × C × H × W, not {tuple(inputs.shape)}.{hint}")
    if inputs.dtype not in (torch.float32, torch.float64):
        raise InputError(
            f"inputs must be float32 or float64 from 0 to 1, not {inputs.dtype}. "
            "A module in 16 bits is handed them in its own precision."
        )
    low, high = torch.stack(inputs.aminmax()).tolist() if inputs.numel() else (0, 1)
    if math.isnan(low):
        raise InputError("inputs must be from 0 to 1, and these have a NaN.")
    if low < -1e-6 or high > 1 + 1e-6:
        advice = "Move any normalising into the module." if high < 16 else "Divide them by 255."
        raise InputError(f"inputs must be from 0 to 1, not {low:.3g} to {high:.3g}. {advice}")
    return inputs.detach().clamp(0, 1).contiguous()


def checked_labels(labels: Any, count: int, classes: int) -> Tensor:
    try:
        indices = torch.as_tensor(labels)
    except (TypeError, ValueError, RuntimeError):
        raise InputError(
            "Give labels, a class's number for each picture, or an objective."
        ) from None
    if indices.shape not in ((count,), (count, 1)) and (count, indices.ndim) != (1, 0):
        raise InputError(
            f"labels must have one class's number for each picture: the shape is "
            f"{tuple(indices.shape)}, and the batch's length is {count}."
        )
    if not all(0 <= index < classes and index % 1 == 0 for index in indices.flatten().tolist()):
        raise InputError(f"labels must be whole numbers from 0 to {classes - 1}, the last class.")
    return indices.reshape(count)
