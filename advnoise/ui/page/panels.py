"""A button that starts a job, and the HTML that grows as its results arrive."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gradio as gr

from advnoise.errors import InputError
from advnoise.reports.sentences import without_gradients
from advnoise.ui.page.panel_cache import PanelOutput
from advnoise.ui.page.state import Form
from advnoise.ui.page.visitors import Visitor
from advnoise.ui.page.wiring import PRIVATE, Wiring
from advnoise.ui.render import markup
from advnoise.ui.server import zerogpu
from advnoise.ui.server.request import WHY_GONE
from advnoise.ui.server.worker import Ticks

STOPPED = markup.notice("Stopped before the end, so this is incomplete.", "bad")
GONE = markup.notice(f"What was here is gone. {WHY_GONE} Make it again.", "bad")


@dataclass
class Panel:
    """A button with its job and its output. The output is cached by `subject`."""

    wiring: Wiring
    name: str
    start: Callable[[Visitor, Form], Ticks]
    draw: Callable[[Visitor, list[Any]], str]
    """Renders the job's events so far as HTML."""
    subject: Callable[[Form], object]
    """The inputs that the output depends on."""
    gradient_work: str = ""
    """The name of its work, if that needs gradients. It is then disabled for a black box."""
    handles_stop: bool = False
    """Whether the job reacts to Stop itself, and must then be watched until it ends."""

    def button(self, label: str, **looks: Any) -> None:
        name = f"run-{self.name}"
        self._button = self.wiring.bind(
            name,
            gr.Button,
            lambda form: {"interactive": not self._disabled_reason(form)},
            value=label,
            elem_id=name,
            **looks,
        )

    def lay_out(self, about: str, label: str) -> gr.HTML:
        """A sentence with the button beside it, and below them the output, which is returned."""
        with gr.Row(elem_classes="lead"):
            gr.HTML(markup.paragraph(about), scale=1)
            self.button(label, variant="primary", scale=0)
        return self.output()

    def output(self) -> gr.HTML:
        wiring = self.wiring
        output = wiring.panel(self.name, self._key, self._content)
        wiring.handle(self._button.click, self._stream, output, trigger_mode="multiple", **PRIVATE)
        return output

    def cached(self, form: Form) -> PanelOutput | None:
        return form.cache.get(self.name, self._key(form))

    def _key(self, form: Form) -> str:
        return hashlib.sha256(ascii(self.subject(form)).encode()).hexdigest()[:16]

    def _disabled_reason(self, form: Form) -> str:
        blind = self.gradient_work and form.has_black_box
        return without_gradients(self.gradient_work) if blind else ""

    def _content(self, form: Form) -> str:
        if reason := self._disabled_reason(form):
            return markup.notice(reason)
        if cached := self.cached(form):
            return cached.html if all(map(Path.exists, markup.files_in(cached.html))) else GONE
        return GONE if self.name in form.state.showed and not form.state.showing else ""

    def _stream(self, state_json: str, http: gr.Request) -> Iterator[Any]:
        visitor, form = self.wiring.visitors.receive(state_json, http)
        own_job = visitor.jobs[self.name] = object()
        found: list[Any] = []
        key, drawn, note, ending = self._key(form), "", "", ""
        try:
            with closing(self.start(visitor, form)) as ticks:
                yield markup.notice("Working…", "busy")
                for events, waiting in ticks:
                    if visitor.jobs[self.name] is not own_job:  # clicked again
                        yield gr.skip()
                        return
                    for event in filter(None, events):
                        if isinstance(event, zerogpu.OnCpu):
                            found, note = [], markup.notice(event.note)
                        else:
                            found.append(event)
                    if self._key(visitor.latest) != key:
                        ending = STOPPED
                        break
                    if any(events):
                        drawn = markup.work(note + self.draw(visitor, found)) if found else ""
                        if found:  # cached now, since a reload can end this handler
                            partial = PanelOutput(STOPPED + drawn, found[-1], finished=False)
                            form.cache.put(self.name, key, partial)
                    if visitor.stopped_since(form.state.clock) and not self.handles_stop:
                        ending = STOPPED
                        break
                    yield markup.notice(waiting or "Working…", "busy") + drawn
        except InputError as error:
            ending = markup.notice(str(error), "bad")
        if drawn and found:
            form.cache.put(self.name, key, PanelOutput(ending + drawn, found[-1], not ending))
        yield ending + drawn if self._key(visitor.latest) == key else self._content(visitor.latest)
