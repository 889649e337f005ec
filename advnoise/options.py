"""A run's settings, checked and with the defaults filled in."""

from dataclasses import dataclass

from advnoise.errors import InputError
from advnoise.methods import METHODS, find_method
from advnoise.methods import settings as shared


@dataclass(frozen=True)
class Options:
    method: str
    threshold: float
    settings: dict[str, float]
    """The method's own, with its step size and iterations."""
    keep_going: bool
    survive: bool
    format: str
    seed: int
    overtime: int
    """The factor on `iterations` for a run that has no verified picture by then."""

    @property
    def iterations(self) -> int:
        return int(self.settings.get("iterations", 1))


def make_options(
    targeted: bool,
    method: str | None = None,
    threshold: float | None = None,
    keep_going: bool = False,
    survive: bool = False,
    format: str | None = "png",
    seed: int | None = 0,
    **given: float | None,
) -> Options:
    chosen = find_method(method)
    if survive and not chosen.can_survive:
        able = ", ".join(name for name, other in METHODS.items() if other.can_survive)
        raise InputError(f"{chosen.name} cannot make noise that survives edits. Use {able}.")
    format = str(format or "png").strip().lower().replace("jpg", "jpeg")
    if format not in ("png", "jpeg"):
        raise InputError(f'The format must be "png" or "jpeg", not "{format}".')
    own = chosen.settings_for(survive)
    if "iterations" not in own:  # a single step fits any budget
        shared.iterations(1).checked(given.pop("iterations", None))
    for name, value in given.items():
        if name not in own and value is not None:
            raise InputError(f'{chosen.name} has no setting "{name}". It has: {", ".join(own)}.')
    return Options(
        method=chosen.name,
        threshold=shared.threshold(targeted).checked(threshold),
        settings={name: setting.checked(given.get(name)) for name, setting in own.items()},
        keep_going=bool(keep_going) and chosen.can_keep_going,
        survive=bool(survive),
        format=format,
        seed=int(shared.SEED.checked(seed)),
        overtime=chosen.overtime if given.get("iterations") is None else 1,
    )
