"""A run's options, declared once.

The command's flags, the JSON's fields, a result's attributes and the command line that the page
shows all follow from the fields of `Options`.
"""

from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

from advnoise import settings
from advnoise.errors import InputError
from advnoise.images.formats import FORMATS
from advnoise.methods import METHOD, METHODS, SCREENSHOTS
from advnoise.settings import NORM, Choice, Setting, Switch

Rule = Setting | Switch | Choice


def _option(rule: Rule) -> Any:
    return field(metadata={"rule": rule})


@dataclass(frozen=True)
class Options:
    """Checked, and with the defaults filled in."""

    method: str = _option(METHOD)
    norm: str = _option(NORM)
    threshold: float = _option(settings.threshold(targeted=True))
    keep_going: bool = _option(Switch("keep_going", "Use all iterations; keep the most confident."))
    survive: bool | str = _option(
        Switch(
            "survive",
            "Also hold through JPEG, half size, and both as chat apps apply them.",
            {SCREENSHOTS: "Also hold through JPEG, other crops, a squash and a screenshot."},
        )
    )
    hide: bool = _option(
        Switch("hide", "Keep the noise to texture. Default: when surviving.", default=None)
    )
    format: str = _option(Choice("format", FORMATS, lambda word: word.replace("jpg", "jpeg")))
    seed: int = _option(
        Setting("seed", "Seeds what a run draws at random.", 0, (0, 2**32 - 1), (0, 99, 1), True)
    )
    settings: dict[str, float] = field(kw_only=True)
    """The method's own, with its step size and iterations."""
    overtime: int = field(kw_only=True)
    """The factor on `iterations` for a run that has no verified picture by then."""

    @classmethod
    def checked(cls, targeted: bool, **asked: Any) -> Self:
        """From options and the method's settings by name, in which None means the default."""
        rules = RULES | {"threshold": settings.threshold(targeted)}
        norm = asked.get("norm")
        values: dict[str, Any] = {
            name: rule.checked(asked.pop(name, None)) for name, rule in rules.items()
        }
        method = METHODS[values["method"]]
        if norm is None:
            values["norm"] = method.norms[0]
        elif values["norm"] not in method.norms:
            raise InputError(f"On photos, {method.name} works in {method.norms[0]} only.")
        if values["norm"] != method.norms[0] and (values["survive"] or values["hide"]):
            raise InputError("The least noise in linf cannot survive or hide. Use pgd-linf.")
        if values["hide"] is None:
            values["hide"] = bool(values["survive"])
        if (values["survive"] or values["hide"]) and not method.can_survive:
            able = ", ".join(name for name, other in METHODS.items() if other.can_survive)
            wish = "survives edits" if values["survive"] else "hides in texture"
            raise InputError(f"{method.name} cannot make noise that {wish}. Use {able}.")
        values["keep_going"] &= method.can_keep_going
        overtime = method.overtime if asked.get("iterations") is None else 1
        return cls(**values, settings=method.checked(values["survive"], asked), overtime=overtime)

    @property
    def iterations(self) -> int:
        return int(self.settings.get(METHODS[self.method].limit or "", 1))

    def for_a_light_model(self) -> Self:
        if self.overtime == 1:  # the iterations were given, or are only a limit
            return self
        iterations = self.iterations * METHODS[self.method].light_effort
        return replace(self, settings=self.settings | {"iterations": iterations})

    def to_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in RULES} | {"settings": dict(self.settings)}

    def flags(self) -> list[str]:
        """The command's arguments that ask for exactly these options."""
        values = self.to_dict()
        values |= values.pop("settings")
        if self.overtime > 1:  # a number given would be a hard limit
            del values["iterations"]
        if self.norm == METHODS[self.method].norms[0]:
            del values["norm"]
        if values.pop("hide") != bool(self.survive):
            values["hide" if self.hide else "no_hide"] = True
        if isinstance(self.survive, str):
            values[f"survive_{values.pop('survive')}"] = True
        words = []
        for name, value in values.items():
            usual = name in RULES and value == RULES[name].checked(None)
            if name in ("method", "threshold") or not usual:
                words += [flag(name)] if value is True else [flag(name), str(value)]
        return words


RULES: dict[str, Rule] = {f.name: f.metadata["rule"] for f in fields(Options) if f.metadata}


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
