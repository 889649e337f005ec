"""The column of settings, and how they follow each other."""

import html
import itertools
import random
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr

from advnoise.errors import InputError
from advnoise.images.examples import EXAMPLES, FIRST_TARGET
from advnoise.methods import (
    DEFAULT_METHOD,
    METHODS,
    Method,
    find_method,
    settings,
    settings_by_name,
)
from advnoise.methods.settings import Setting
from advnoise.models.labels import ANY_OTHER, Labels
from advnoise.ui.server import tasks, zerogpu
from advnoise.ui.server.request import Request
from advnoise.ui.server.site import Site, Visitor

NO_TARGET = -1
PRIVATE: dict[str, Any] = {"api_visibility": "private", "show_progress": "hidden"}
INSTANT: dict[str, Any] = {**PRIVATE, "queue": False, "trigger_mode": "always_last"}
RAW: dict[str, Any] = {"preprocess": False}
"""Gradio would refuse a half-typed number with an error of its own; `Request` checks them all."""
SHORTCUTS = {
    "Easy": lambda ranked: ranked[1],
    "Random": lambda ranked: random.choice(ranked[1:]),
    "Hardest": lambda ranked: ranked[-1],
}


class Controls:
    def __init__(self, site: Site, visitor: gr.State) -> None:
        self._site, self._visitor = site, visitor
        self._lay_out_scene()
        self._lay_out_settings()
        self.scene: list[Any] = [self.photo_count, self.model, self.target, self.threshold]
        """What says which question is asked."""
        self.inputs: list[Any] = [
            self.model,
            self.target,
            self.method,
            self.threshold,
            self.stop_early,
        ]
        self.inputs += [self.survive, self.format, *self.sliders.values()]
        visitor.value.targeted = self.targeted
        self._wire()

    def request(self, visitor: Visitor, *values: Any) -> Request:
        """From the values of `inputs`."""
        model, target, name, threshold, stop_early, survive, format, *numbers = values
        own = find_method(name).settings_for(False)
        asked = {key: value for key, value in zip(self.sliders, numbers, strict=True) if key in own}
        if target is None or None in (threshold, *asked.values()):
            raise InputError("Choose a target." if target is None else "A setting is empty.")
        asked |= {"method": name, "threshold": threshold, "keep_going": not stop_early}
        asked |= {"survive": survive, "format": format}
        target = None if target == NO_TARGET else target
        return Request.checked(self._site.menu, visitor.photo, model, target, **asked)

    def _lay_out_scene(self) -> None:
        menu = self._site.menu
        # gr.Image would decode the upload its own way, and lose a damaged file's message.
        self.upload = gr.File(label="Photo", show_label=False, elem_id="photo")
        self.photo_count = gr.Number(0, visible="hidden")
        with gr.Row(elem_id="examples"):
            self.examples = {
                path: gr.Button(path.stem, min_width=0, elem_id=f"example-{path.stem}")
                for path in EXAMPLES
            }
        self._classes = gr.Dropdown(**_target_list(menu.labels(menu.first)), label="Target")
        # At each update of a run, Gradio's page copies every component that the server has heard
        # from. For a thousand choices that slows the run by a tenth, so a number stands in.
        self.target = gr.Number(self._classes.value, visible="hidden")
        self.targeted = self.target.value != NO_TARGET
        with gr.Row(elem_id="shortcuts"):
            self.shortcuts = {name: gr.Button(name, size="sm", min_width=0) for name in SHORTCUTS}
        with gr.Row():
            models = [(title, key) for key, title in menu.titles.items()]
            narrow: dict[str, Any] = {"min_width": 120, "filterable": False}
            self.model = gr.Dropdown(models, value=menu.first, label="Model", **narrow)
            self.method = gr.Dropdown(list(METHODS), value=DEFAULT_METHOD, label="Method", **narrow)

    def _lay_out_settings(self) -> None:
        method = METHODS[DEFAULT_METHOD]
        self.sliders: dict[str, gr.Slider] = {}
        for name, uses in settings_by_name().items():
            setting = uses.get(method.name) or next(iter(uses.values()))
            self.sliders[name] = gr.Slider(**_range(setting), visible=method.name in uses)
            if name == "iterations":
                self.threshold = gr.Slider(**_range(settings.threshold(self.targeted)))
        self.stop_early = gr.Checkbox(
            True, label="Stop at the threshold", visible=method.can_keep_going
        )
        with gr.Row():
            self.run = gr.Button("Run", variant="primary", min_width=0, scale=2, elem_id="run")
            self.stop = gr.Button("Stop", min_width=0, scale=1, elem_id="stop")
        self.automatic = gr.Checkbox(not zerogpu.ACTIVE, label="Re-run when a setting changes")
        self.survive = gr.Checkbox(False, label="Survive sharing (JPEG, half size)")
        formats = [("PNG", "png"), ("JPEG", "jpeg")]
        self.format = gr.Radio(formats, value="png", label="Save as", elem_id="format")
        self.about = gr.HTML(_about(method), elem_id="about")

    def _wire(self) -> None:
        visitor, count = self._visitor, self.photo_count
        self.upload.upload(_take_upload, [visitor, self.upload], [self.upload, count], **INSTANT)
        for path, button in self.examples.items():
            button.click(partial(_take_photo, path), visitor, count, **INSTANT)
        for name, button in self.shortcuts.items():
            button.click(
                partial(self._shortcut, name), [visitor, self.model], self.target, **PRIVATE
            )
        twins: list[Any] = [self._classes, self.target]
        for source, copy in itertools.permutations(twins):
            source.change(None, source, copy, js="value => value", trigger_mode="multiple")
        menu = self._site.menu
        if len({tuple(menu.labels(key).names) for key in menu.titles}) > 1:
            self.model.change(
                self._follow_model, [self.model, self.target], self._classes, **INSTANT, **RAW
            )
        self.target.change(_follow_target, [visitor, self.target], self.threshold, **INSTANT, **RAW)
        following = [self.about, self.stop_early, self.survive, *self.sliders.values()]
        self.method.change(self._follow_method, [self.method, self.survive], following, **INSTANT)
        self.survive.input(
            self._follow_survive,
            [self.method, self.survive, *self.sliders.values()],
            list(self.sliders.values()),
            **INSTANT,
            **RAW,
        )
        self.stop.click(_stop, visitor, **INSTANT)

    def _shortcut(self, name: str, visitor: Visitor, model: str) -> int:
        try:
            task = tasks.ranking(visitor.photo, self._site.menu.model(model))
            return SHORTCUTS[name](self._site.worker.wait_for(task)[0])
        except InputError as error:
            raise gr.Error(html.escape(str(error)), print_exception=False) from None

    def _follow_model(self, model: str, target: int | None) -> Any:
        return gr.update(**_target_list(self._site.menu.labels(model), target))

    def _follow_method(self, name: str, survive: bool) -> list[Any]:
        method = find_method(name)
        own = method.settings_for(survive)
        sliders = [
            gr.update(**_range(own[key]), visible=True, interactive=True)
            if key in own
            else gr.update(visible=key == "iterations", interactive=False)
            for key in self.sliders
        ]
        box = gr.update(
            value=survive and method.can_survive,
            interactive=method.can_survive,
            info="" if method.can_survive else f"{method.name} cannot do this.",
        )
        return [_about(method), gr.update(visible=method.can_keep_going), box, *sliders]

    def _follow_survive(self, name: str, survive: bool, *values: float) -> list[Any]:
        """Sliders that are at their defaults move to the new ones; the visitor's own stay."""
        old, new = (find_method(name).settings_for(flag) for flag in (not survive, survive))
        return [
            new[key].default if key in old and value == old[key].default else gr.skip()
            for key, value in zip(self.sliders, values, strict=True)
        ]


def _range(setting: Setting) -> dict[str, Any]:
    low, high, step = setting.slider
    return {
        "minimum": low,
        "maximum": high,
        "step": step,
        "value": setting.default,
        "label": setting.label,
        "buttons": [],  # Gradio's reset would go back to the first method's default
    }


def _target_list(labels: Labels, current: int | None = None) -> dict[str, Any]:
    choices = [
        (f"{labels.describe(labels.one(index))} ({index})", index) for index in range(len(labels))
    ]
    if current is None or current >= len(labels):
        current = labels.names.index(FIRST_TARGET) if FIRST_TARGET in labels.names else NO_TARGET
    return {"choices": [(ANY_OTHER, NO_TARGET), *choices], "value": current}


def _about(method: Method) -> str:
    meanings = "".join(f"<li>{setting.label}: {setting.help}</li>" for setting in method.settings)
    formula = f"<code>{method.formula}</code>"
    return f"<p><b>{method.name}</b>. {method.summary}</p>{formula}<ul>{meanings}</ul>"


def _take_photo(path: Path, visitor: Visitor) -> int:
    visitor.photo = path
    visitor.photos += 1
    return visitor.photos


def _take_upload(visitor: Visitor, path: str | None) -> tuple[None, Any]:
    """The box is emptied, so that it stays a place to drop the next photo."""
    return None, _take_photo(Path(path), visitor) if path else gr.skip()


def _follow_target(visitor: Visitor, target: int | None) -> Any:
    targeted = target != NO_TARGET
    if target is None or targeted == visitor.targeted:
        return gr.skip()
    visitor.targeted = targeted
    return settings.threshold(targeted).default


def _stop(visitor: Visitor) -> None:
    visitor.stops += 1
