"""What a visitor asks for, held to the page's limits whatever their browser sent."""

import shlex
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from advnoise.errors import InputError
from advnoise.images.examples import FOLDER
from advnoise.methods import METHODS, settings
from advnoise.models.catalogue import DEFAULT_MODEL
from advnoise.models.classifier import Classifier
from advnoise.models.labels import Aim, Labels, Target
from advnoise.options import Options, flag
from advnoise.ui.server.menu import Menu


def check_kept(file: Path) -> None:
    if not file.exists():
        raise InputError("Files are kept for under an hour, and this one is gone. Start again.")


@dataclass(frozen=True)
class Request:
    photo: Path
    model: str | Classifier
    aim: Aim
    options: Options

    @classmethod
    def checked(
        cls, menu: Menu, photo: Path, model: str, target: Target, **asked: Any
    ) -> "Request":
        aim = menu.labels(model).aim(target, asked.pop("true_label", None))
        options = Options.checked(aim.target is not None, **asked)
        for setting in (settings.threshold(True), *METHODS[options.method].settings):
            replace(setting, limits=setting.slider[:2]).checked(asked.get(setting.name))
        check_kept(photo)
        return cls(photo, menu.model(model), aim, options)

    def command(self, labels: Labels) -> str:
        """The command line that gives the same file."""
        if isinstance(self.model, Classifier):
            return "# The command takes timm names only. Use advnoise.attack(..., model=yours)."
        name = f"assets/{self.photo.name}" if self.photo.parent == FOLDER else self.photo.name
        words = ["advnoise", "attack", f"./{name}" if name.startswith(("-", "~")) else name]
        for name, classes in vars(self.aim).items():
            words += [flag(name), labels.spelling(classes)] if classes else []
        if self.model != DEFAULT_MODEL:
            words += ["--model", self.model]
        return shlex.join(words + self.options.flags())
