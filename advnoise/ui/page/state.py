"""The page's state, and the controls' values and the request that are derived from it.

The browser owns the state (state.js) and sends all of it with every event, so the server can answer
without a session. It holds only what the visitor chose. Defaults are filled in by `Form`, since
they depend on those choices.
"""

import contextlib
from collections.abc import Container, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pydantic

from advnoise.errors import InputError
from advnoise.images.examples import FIRST_EXAMPLE, FIRST_TARGET
from advnoise.labels import ANY_OTHER, Labels
from advnoise.methods import METHODS, Method, able_methods
from advnoise.options import RULES, SCREENSHOTS, Options
from advnoise.ui.page.panel_cache import PanelCache
from advnoise.ui.server import zerogpu
from advnoise.ui.server.request import Request, photo_gone
from advnoise.ui.server.site import Site

SURVIVE: dict[str, bool | str] = {
    "As saved": False,
    "Survive sharing": True,
    "Survive screenshots": SCREENSHOTS,
}


@dataclass(frozen=True)
class Photo:
    name: str = FIRST_EXAMPLE.name
    source: str | None = f"example:{FIRST_EXAMPLE.stem}"
    """An example, or an upload's path on the server. None until the upload has arrived."""
    problem: str = ""
    """The error message, if the upload failed."""


@dataclass(frozen=True)
class PageState:
    clock: int = 0
    """Counts the visitor's actions, since events can reach the server out of order."""
    asked_at: int = 0
    """The clock at the last action that needs a new answer on the Explore tab."""
    question: int = 0
    """Like `asked_at`, but unchanged by a reload, which asks for nothing new."""
    stopped_at: int = 0
    reason: str = "load"
    """What that action was: load, change or run."""
    photo: Photo = Photo()
    shortcut: str | None = None
    """The target shortcut that was pressed, until the server has turned it into a class."""
    choices: dict[str, bool | int | float | str | list[str]] = field(default_factory=dict)
    """By the control's name. Each method has settings of its own, such as "pgd/radius"."""
    comparing: bool = False
    """Whether the Compare tab is open. It ignores the chosen method."""
    page: str = ""
    earlier_page: str = ""
    """Secret ids of this page load, and of the last load that the server answered."""
    showing: dict[str, str] = field(default_factory=dict)
    """By panel, the cache key of what it shows. Empty until the server first replies."""
    showed: list[str] = field(default_factory=list)
    """The ids of the parts that had output when the page was left, and "run" if one was running."""

    @classmethod
    def from_json(cls, state_json: str) -> Self:
        return pydantic.TypeAdapter(cls).validate_json(state_json)


@dataclass(frozen=True)
class Form:
    """A `PageState` with its defaults filled in. Both the controls and the run are read from it."""

    state: PageState
    site: Site
    cache: PanelCache = field(default_factory=PanelCache)

    @property
    def model(self) -> str:
        return self._one_of("model", self.site.menu.titles, self.site.menu.first)

    @property
    def also(self) -> list[str]:
        """Further models that the same file must fool."""
        chosen = self.state.choices.get("also")
        keys = chosen if isinstance(chosen, list) else []
        return [key for key in keys if key in self.site.menu.titles]

    @property
    def method(self) -> Method:
        return METHODS[self._one_of("method", self.methods, self.methods[0])]

    @property
    def has_black_box(self) -> bool:
        return any(map(self.site.menu.is_black_box, [self.model, *self.also]))

    @property
    def methods(self) -> list[str]:
        """The methods that can attack the chosen models, the default first."""
        return able_methods(False, gradients=False) if self.has_black_box else list(METHODS)

    def choosing(self, **choices: str) -> Self:
        return replace(self, state=replace(self.state, choices=self.state.choices | choices))

    @property
    def has_labels(self) -> bool:
        """False while a model that was given to `launch` is loading and its labels are unknown."""
        return self.site.menu.has_labels(self.model)

    @property
    def labels(self) -> Labels:
        return self.site.menu.labels(self.model) if self.has_labels else Labels([])

    @cached_property
    def target(self) -> str:
        first = FIRST_TARGET if FIRST_TARGET in self.labels.names else ANY_OTHER
        return self._canonical(self.state.choices.get("target", first))

    @property
    def targeted(self) -> bool:
        return self.target != ANY_OTHER

    @cached_property
    def true_label(self) -> str:
        text = self.state.choices.get("true_label")
        return self._canonical(text) if text and not self.targeted else ""

    @property
    def automatic(self) -> bool:
        return bool(self.state.choices.get("automatic", not zerogpu.ACTIVE))

    @property
    def wants_run(self) -> bool:
        return self.state.reason == "run" or (self.state.reason == "change" and self.automatic)

    @cached_property
    def options(self) -> dict[str, Any]:
        """The chosen options that apply to the method. The others stay in the state, unused."""
        choices = self.state.choices
        options: dict[str, Any] = {name: choices[name] for name in RULES if name in choices}
        options |= {"method": self.method.name, "keep_going": choices.get("stop_early") is False}
        options["survive"] = self.method.can_survive and self.survive
        return options

    @property
    def survive(self) -> bool | str:
        """The chosen survival level, even if the method does not support it."""
        return not self.has_black_box and SURVIVE.get(str(self.state.choices.get("survive")), False)

    def study_options(self, names: Iterable[str]) -> dict[str, Any]:
        """Of these options, the ones that the visitor changed. Studies pick their own methods."""
        usual = Options.checked(self.targeted).to_dict()
        chosen = self.options | {"survive": self.survive}
        return {
            name: chosen[name] for name in names if chosen.get(name, usual[name]) != usual[name]
        }

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The settings that the visitor chose for the current method."""
        own = self.method.settings_for(self.options["survive"])
        chosen = {name: self.state.choices.get(f"{self.method.name}/{name}") for name in own}
        if "iterations" in own and chosen["iterations"] == own["iterations"].default:
            del chosen["iterations"]  # as in the library, the default is no hard limit
        return {name: value for name, value in chosen.items() if value is not None}

    @property
    def attack_inputs(self) -> tuple[object, ...]:
        """The photo, the models and the goal."""
        return self.state.photo, self.model, *self.also, self.target, self.true_label

    def photo(self) -> Path:
        photo = self.state.photo
        if photo.source is None:
            raise InputError(photo.problem or f'"{photo.name}" is still being uploaded.')
        if path := self.site.find_photo(photo.source):
            return path
        raise photo_gone(photo.name)

    def request(self, only: dict[str, Any] | None = None) -> Request:
        """The validated request, with all chosen options and settings or else `only` these."""
        if not self.has_labels:
            raise InputError(f"{self.model} is still loading. Ask again in a moment.")
        asked = self.options | self.settings if only is None else only
        aim = self.target, self.true_label or None
        return Request.checked(
            self.site.menu, self.photo(), self.model, *aim, also=self.also, **asked
        )

    def settled_request(self, only: dict[str, Any]) -> Request:
        """`request`, for a panel: it refuses while a shortcut is still choosing the target."""
        if self.state.shortcut:
            raise InputError("The target is still being chosen. Ask again in a moment.")
        return self.request(only)

    def _one_of(self, name: str, offered: Container[str], default: str) -> str:
        """The choice if it is on offer. After a restart the server may have another menu."""
        chosen = str(self.state.choices.get(name))
        return chosen if chosen in offered else default

    def _canonical(self, text: object) -> str:
        """The class's name. Its index would mean another class after a change of model."""
        with contextlib.suppress(InputError):  # kept as typed; the run reports the error
            classes = self.labels.resolve(str(text))
            return self.labels.spelling(classes) if classes else ANY_OTHER
        return str(text)
