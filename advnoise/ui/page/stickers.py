"""The tab that trains a sticker, and lets the visitor place it on their photo."""

from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

import gradio as gr

from advnoise.errors import InputError
from advnoise.stickers.settings import ITERATIONS, SIZE, X, Y, target_of
from advnoise.ui.page.panels import Panel
from advnoise.ui.page.state import Form
from advnoise.ui.page.visitors import Visitor
from advnoise.ui.page.wiring import PRIVATE, Wiring, in_browser
from advnoise.ui.render import markup, stickers
from advnoise.ui.server import tasks
from advnoise.ui.server.worker import Ticks

ABOUT = "Watch the target take shape in the sticker, then find out where on your photo it wins."
FIRST_X, FIRST_Y = replace(X, default=0.62), replace(Y, default=0.7)
"""The sticker starts off-centre, since most photos have their subject in the middle."""


class Stickers:
    def __init__(self, wiring: Wiring) -> None:
        self._visitors = wiring.visitors
        self._panel = Panel(
            wiring, "sticker", self._train, _draw, _inputs, "Training a sticker", handles_stop=True
        )
        output = self._panel.lay_out(ABOUT, "Make a sticker")
        with gr.Row(elem_id="sticker-trial"):
            self._pad = gr.HTML(
                js_on_load="advnoise.stickerPad(element, trigger)", elem_id="sticker-pad"
            )
            with gr.Column(min_width=280):
                _size_slider(wiring)
                self._verdict = gr.HTML(elem_id="sticker-verdict")
                save = gr.Button("Download this picture", size="md", elem_id="sticker-download")
                saved = gr.HTML(elem_id="sticker-file")
        wiring.bind_script("sticker_place", _place)
        trial = [self._pad, self._verdict]
        in_browser(output.change, "html => advnoise.sticker.changed(html)", output, trial)
        wiring.handle(
            self._pad.submit, self._classify, trial, trigger_mode="always_last", **PRIVATE
        )
        wiring.handle(save.click, self._save, saved, **PRIVATE)
        in_browser(saved.change, "html => { advnoise.sticker.download(html) }", saved)

    def _train(self, visitor: Visitor, form: Form) -> Ticks:
        request = form.settled_request(only={})
        target_of(form.labels, form.target)
        folder, models = visitor.new_folder(), request.models
        # Drawing the scenes and measuring take about as long again as the gradients.
        cost = 2 * int(ITERATIONS.default) * len(models)
        begun = False
        ticks = visitor.start(tasks.train_sticker, request, folder, models=models, gradients=cost)
        with closing(ticks):
            for events, waiting in ticks:
                begun |= any(events)
                if visitor.stopped_since(form.state.clock):
                    if not begun:
                        raise InputError("Stopped before the sticker was begun.")
                    (folder / tasks.STOP_FILE).touch()
                yield events, waiting

    def _classify(self, state_json: str, http: gr.Request) -> Iterator[Any]:
        try:
            for placements, waiting in self._on_the_photo(tasks.place_sticker, state_json, http):
                for placement in placements:
                    yield stickers.pad(placement), stickers.answers(placement)
                if waiting and not placements:
                    yield gr.skip(), markup.notice(waiting, "busy")
        except InputError as error:
            yield "", markup.notice(str(error))

    def _save(self, state_json: str, http: gr.Request) -> Iterator[str]:
        yield markup.notice("Saving…", "busy")
        try:
            for paths, _ in self._on_the_photo(tasks.save_placed_sticker, state_json, http):
                yield from (markup.link(path, "") for path in paths)
        except InputError as error:
            yield markup.notice(str(error), "bad")

    def _on_the_photo(self, task: tasks.Task, state_json: str, http: gr.Request) -> Ticks:
        visitor, form = self._visitors.receive(state_json, http)
        output = self._panel.cached(form)
        if not (output and isinstance(output.last, stickers.FinishedSticker)):
            raise InputError("Make a sticker first.")
        request = form.request(only={})
        return visitor.start(
            task, request, output.last.folder, *_geometry(form), models=request.models
        )


def _size_slider(wiring: Wiring) -> None:
    low, high, step = SIZE.slider
    wiring.control(
        "sticker_size",
        gr.Slider,
        lambda form: {"value": form.state.choices.get("sticker_size", SIZE.default)},
        asks=False,
        minimum=low,
        maximum=high,
        step=step,
        label="Sticker size",
        info=f"As a share of the dashed square. It was trained at {SIZE.default:g}.",
        buttons=[],
        interactive=True,
    )


def _draw(_: Visitor, events: list[Any]) -> str:
    last = events[-1]
    return (
        stickers.finished(last)
        if isinstance(last, stickers.FinishedSticker)
        else stickers.progress(last)
    )


def _inputs(form: Form) -> object:
    """What a sticker depends on. It works on any photo, so changing the photo keeps it."""
    return form.model, form.also, form.target


def _geometry(form: Form) -> tuple[float, float, float]:
    x, y = FIRST_X.default, FIRST_Y.default
    with suppress(ValueError):
        across, down = str(form.state.choices.get("sticker_place")).split()
        x, y = X.checked(float(across)), Y.checked(float(down))
    size, (low, high, _) = form.state.choices.get("sticker_size"), SIZE.slider
    return x, y, max(low, min(size, high)) if isinstance(size, int | float) else SIZE.default


def _place(form: Form) -> dict[str, Any]:
    """sticker_pad.js has the photo classified again whenever one of these changes."""
    x, y, size = _geometry(form)
    photo = form.state.photo
    return {"value": f"{x:g} {y:g}", "size": size, "photo": [photo.source, photo.problem]}
