"""The attacks. Each proposes noise; `advnoise.search` decides whether it works."""

from advnoise.errors import InputError
from advnoise.methods import cw, deepfool, fgsm, gradient_ascent, minimal, pgd, pgd_linf
from advnoise.methods.base import Method
from advnoise.methods.settings import Setting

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
    )
}
DEFAULT_METHOD = minimal.METHOD.name


def find_method(name: str | None) -> Method:
    plain = "-".join(str(name or DEFAULT_METHOD).lower().replace("_", " ").replace("&", "").split())
    if plain not in METHODS:
        raise InputError(f'Unknown method "{name}". Choose from: {", ".join(METHODS)}.')
    return METHODS[plain]


def settings_by_name() -> dict[str, dict[str, Setting]]:
    """Each setting's name, and what it is to each method that has it."""
    found: dict[str, dict[str, Setting]] = {}
    for method in METHODS.values():
        for setting in method.settings:
            found.setdefault(setting.name, {})[method.name] = setting
    return found
