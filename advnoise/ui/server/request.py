"""A visitor's attack request, validated on the server against the page's limits."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from PIL import Image

from advnoise import settings
from advnoise.errors import InputError
from advnoise.images import decoded
from advnoise.images.examples import EXAMPLES, FOLDER
from advnoise.images.photo import Loaded, read_photo
from advnoise.labels import Aim, Labels, Target
from advnoise.methods import find_method
from advnoise.models.catalogue import DEFAULT_MODEL, MODELS_IN_MEMORY
from advnoise.options import Options, flag
from advnoise.ui.server.menu import Menu, MenuModel

EXAMPLES_BY_SOURCE = {f"example:{path.stem}": path for path in EXAMPLES}
UPLOAD_IT = (
    "Upload the photo itself, with handle_file(a path on your machine): "
    "this server opens no addresses, and no paths but those of its own uploads."
)
MOST_FURTHER_MODELS = MODELS_IN_MEMORY - 1
WHY_GONE = "The server keeps files for under an hour, and none when it restarts."


def photo_gone(name: str) -> InputError:
    return InputError(f'The photo "{name}" is gone. {WHY_GONE} Add it again.')


def loaded_photo(path: Path) -> Loaded:
    """Read a photo whose path came from `Site.find_photo`."""
    try:
        return read_photo(path) if path in EXAMPLES else decoded.read(path)
    except FileNotFoundError:  # it can expire while its job waits
        raise photo_gone(path.name) from None


def open_photo(path: Path) -> Image.Image:
    return loaded_photo(path).picture


@dataclass(frozen=True)
class Request:
    photo: Path
    models: tuple[MenuModel, ...]
    aim: Aim
    options: Options

    @classmethod
    def checked(
        cls,
        menu: Menu,
        photo: Path,
        model: str,
        target: Target,
        true_label: Target = None,
        *,
        also: Sequence[str] = (),
        **asked: Any,
    ) -> Self:
        aim = menu.labels(model).aim(target, true_label)
        # Check the sliders' ranges first, or an error would name the library's wider limits.
        for setting in (settings.threshold(True), *find_method(asked.get("method")).settings):
            replace(setting, limits=setting.slider[:2]).checked(asked.get(setting.name))
        if len(also) > MOST_FURTHER_MODELS:
            raise InputError(f"Choose at most {MOST_FURTHER_MODELS} further models.")
        models = tuple(map(menu.model, dict.fromkeys([model, *also])))
        return cls(photo, models, aim, Options.checked(aim.target is not None, **asked))

    def command(self, labels: Labels) -> str:
        """The command line that gives the same file."""
        sources = [("--model", m) if isinstance(m, str) else m.source for m in self.models]
        if not all(sources):
            return "# This model was given in Python. Use advnoise.attack(..., model=yours)."
        if sources[1:] and any({*source[::2]} != {"--model"} for source in sources):
            return "# The command gives one model's flags to all. Use advnoise.attack."
        name = f"assets/{self.photo.name}" if self.photo.parent == FOLDER else self.photo.name
        words = ["advnoise", "attack", f"./{name}" if name.startswith(("-", "~")) else name]
        for name, classes in vars(self.aim).items():
            words += [flag(name), labels.spelling(classes)] if classes else []
        if self.models != (DEFAULT_MODEL,):
            words += [word for source in sources for word in source]
        return shlex.join(words + self.options.flags())
