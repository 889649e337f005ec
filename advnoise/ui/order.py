"""What a visitor asks for, held to the page's limits whatever their browser sent."""

import shlex
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from advnoise import settings
from advnoise.catalogue import DEFAULT_MODEL
from advnoise.classifier import Classifier
from advnoise.errors import InputError
from advnoise.labels import Labels, Target
from advnoise.methods import METHODS
from advnoise.plan import Plan, make_plan
from advnoise.ui.examples import FOLDER
from advnoise.ui.menu import Menu


def check_kept(file: Path) -> None:
    if not file.exists():
        raise InputError("Files are kept for under an hour, and this one is gone. Start again.")


@dataclass(frozen=True)
class Order:
    photo: Path
    model: str | Classifier
    target: int | None
    plan: Plan

    @classmethod
    def checked(cls, menu: Menu, photo: Path, model: str, target: Target, **asked: Any) -> "Order":
        index = menu.labels(model).resolve(target)
        plan = make_plan(index is not None, **asked)
        values = {"threshold": plan.threshold, **plan.settings}
        for setting in (settings.threshold(True), *METHODS[plan.method].settings):
            replace(setting, limits=setting.slider[:2]).checked(values[setting.name])
        check_kept(photo)
        return cls(photo, menu.model(model), index, plan)

    def command(self, labels: Labels) -> str:
        """The command line that gives the same file."""
        if isinstance(self.model, Classifier):
            return "# The command takes timm names only. Use advnoise.attack(..., model=yours)."
        name = f"assets/{self.photo.name}" if self.photo.parent == FOLDER else self.photo.name
        words = ["advnoise", "attack", f"./{name}" if name.startswith(("-", "~")) else name]
        if self.target is not None:
            words += ["--target", labels.spelling(self.target)]
        if self.model != DEFAULT_MODEL:
            words += ["--model", self.model]
        words += ["--method", self.plan.method]
        for setting, value in {"threshold": self.plan.threshold, **self.plan.settings}.items():
            words += [f"--{setting.replace('_', '-')}", str(value)]
        words += ["--keep-going"] * self.plan.keep_going + ["--survive"] * self.plan.survive
        return shlex.join(words + ["--format", "jpeg"] * (self.plan.format == "jpeg"))
