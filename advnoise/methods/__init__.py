"""The attacks. Each proposes noise; `advnoise.search` decides whether it works."""

from advnoise.methods import cw, deepfool, fgsm, gradient_ascent, minimal, pgd, pgd_linf, square
from advnoise.methods.base import Method
from advnoise.settings import Choice, Setting

METHODS = {
    method.name: method
    for method in (
        minimal.METHOD,
        gradient_ascent.METHOD,
        cw.METHOD,
        pgd.METHOD,
        deepfool.METHOD,
        fgsm.METHOD,
        pgd_linf.METHOD,
        square.METHOD,
    )
}
DEFAULT_METHOD = minimal.METHOD.name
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
