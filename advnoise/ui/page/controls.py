"""The column of settings. Each control is declared by one call to `Wiring.control`.

A control that is named after one of `Options`' fields is handed to the run as that option.
"""

import contextlib
from functools import partial
from typing import Any

import gradio as gr

from advnoise import settings
from advnoise.errors import InputError
from advnoise.methods import settings_by_name
from advnoise.settings import Setting
from advnoise.ui.page import widgets
from advnoise.ui.page.shortcuts import SHORTCUTS
from advnoise.ui.page.state import SURVIVE, Form
from advnoise.ui.page.wiring import Wiring, in_browser
from advnoise.ui.server.request import MOST_FURTHER_MODELS

# style.css hides a control in the tabs that it does not act on. The rest act on stickers too.
FOR_A_RUN: dict[str, Any] = {"elem_classes": "for-a-run"}
FOR_STUDIES: dict[str, Any] = {"elem_classes": "for-studies"}


def build_main(wiring: Wiring) -> None:
    widgets.photo_box(wiring)
    widgets.examples()
    with gr.Column(elem_id="aim", min_width=0):
        widgets.class_box(wiring, "target", "Target", lambda form: {"value": form.target})
        with gr.Row(elem_id="shortcuts"):
            for name in SHORTCUTS:
                button = gr.Button(name, size="sm", min_width=0)
                in_browser(button.click, f'() => advnoise.shortcut("{name}")')
        widgets.class_box(wiring, "true_label", "True label", _true_label, optional=True)
    with gr.Row():
        menu = partial(gr.Dropdown, min_width=120, filterable=False, interactive=True)
        models = _models(wiring)
        wiring.control("model", menu, lambda f: {"value": f.model}, choices=models, label="Model")
        wiring.control("method", menu, _method, label="Method", **FOR_A_RUN)
    slider = partial(gr.Slider, buttons=[], interactive=True)  # no reset: the defaults vary
    for name in settings_by_name():
        wiring.control(name, slider, partial(_setting, name), per_method=True, **FOR_A_RUN)
        if name == "iterations":
            wiring.control("threshold", slider, _threshold, **FOR_STUDIES)
    wiring.control("stop_early", _checkbox, _stop_early, label="Stop at the threshold", **FOR_A_RUN)
    with gr.Row(elem_id="actions"):
        run = gr.Button("Run", variant="primary", min_width=0, scale=2, elem_id="run", **FOR_A_RUN)
        stop = gr.Button("Stop", min_width=0, scale=1, elem_id="stop")
    in_browser(run.click, "() => advnoise.run()")
    in_browser(stop.click, "() => advnoise.stop()")


def build_more(wiring: Wiring) -> None:
    label = "Re-run when a setting changes"
    wiring.control(
        "automatic",
        _checkbox,
        lambda f: {"value": f.automatic},
        asks=False,
        label=label,
        **FOR_A_RUN,
    )
    levels = partial(gr.Radio, list(SURVIVE), label="Survive", show_label=False, elem_id="survive")
    wiring.control("survive", levels, _survive, **FOR_STUDIES)
    wiring.control(
        "also",
        partial(gr.Dropdown, _models(wiring), multiselect=True, max_choices=MOST_FURTHER_MODELS),
        lambda form: {"value": form.also},
        label="Also fool",
        interactive=True,
    )
    formats = [("PNG", "png"), ("JPEG", "jpeg")]
    radio = partial(gr.Radio, formats, interactive=True, elem_id="format")
    wiring.control("format", radio, _format, label="Save as", **FOR_STUDIES)
    reset = gr.Button("Reset the sliders", size="sm", elem_id="reset", **FOR_A_RUN)
    in_browser(reset.click, "() => advnoise.resetSliders()")
    wiring.bind("about", gr.HTML, _about, elem_id="about", **FOR_A_RUN)


_checkbox = partial(gr.Checkbox, interactive=True)


def _models(wiring: Wiring) -> list[tuple[str, str]]:
    return [(title, key) for key, title in wiring.site.menu.titles.items()]


def _method(form: Form) -> dict[str, Any]:
    return {"value": form.method.name, "choices": [(name, name) for name in form.methods]}


def _true_label(form: Form) -> dict[str, Any]:
    return {"visible": False} if form.targeted else {"visible": True, "value": form.true_label}


def _setting(name: str, form: Form) -> dict[str, Any]:
    survive = form.options["survive"]
    own = form.method.settings_for(survive)
    if name not in own:
        other = next(iter(settings_by_name()[name].values()))
        idle = {"visible": name == "iterations" and not form.method.limit, "interactive": False}
        return _slider(other, other.slider[0]) | idle
    value = own[name].default
    with contextlib.suppress(InputError):  # a half-typed number; the run reports the error
        value = form.method.checked(survive, form.settings)[name]
    return _slider(own[name], form.settings.get(name, value)) | {
        "visible": True,
        "interactive": True,
    }


def _threshold(form: Form) -> dict[str, Any]:
    setting = settings.threshold(form.targeted)
    return _slider(setting, form.options.get("threshold", setting.default))


def _slider(setting: Setting, value: Any) -> dict[str, Any]:
    low, high, step = setting.slider
    return {"minimum": low, "maximum": high, "step": step, "value": value, "label": setting.label}


def _stop_early(form: Form) -> dict[str, Any]:
    return {"value": not form.options["keep_going"], "visible": form.method.can_keep_going}


def _survive(form: Form) -> dict[str, Any]:
    able = form.method.can_survive or (form.state.comparing and not form.has_black_box)
    info = "" if able else f"{form.method.name} cannot do this."
    level = next(name for name, value in SURVIVE.items() if value == (able and form.survive))
    return {"value": level, "interactive": able, "info": info}


def _format(form: Form) -> dict[str, Any]:
    return {"value": form.options.get("format", "png")}


def _about(form: Form) -> dict[str, Any]:
    method = form.method
    meanings = {setting.name: f"{setting.label}: {setting.help}" for setting in method.settings}
    goes_on = method.shrinks or (method.can_keep_going and form.options["keep_going"])
    if method.limit and not goes_on:
        meanings[method.limit] += " Only a limit: the run ends at its first verified picture."
    if method.overtime > 1:
        meanings["iterations"] += (
            f" Left at its default, a tiny model gets {method.light_effort} times as many, and a "
            f"run with no verified picture yet up to {method.overtime} times."
        )
    items = "".join(f"<li>{meaning}</li>" for meaning in meanings.values())
    summary = f"<p><b>{method.name}</b>. {method.summary}</p>"
    return {"value": f"{summary}<code>{method.formula}</code><ul>{items}</ul>"}
