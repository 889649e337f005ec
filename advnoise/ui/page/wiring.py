"""The Gradio end of the browser's record: how it reaches handlers, and how controls follow it."""

import json
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import gradio as gr

from advnoise.ui.page.asked import Asked, Form
from advnoise.ui.page.visitors import Visitors
from advnoise.ui.server.site import Site

PRIVATE: dict[str, Any] = {"api_visibility": "private", "show_progress": "hidden"}
INSTANT: dict[str, Any] = {**PRIVATE, "queue": False, "trigger_mode": "always_last"}

Follow = Callable[[Form], dict[str, Any]]
"""Gives a component's properties."""


def in_browser(event: Any, script: str, inputs: Any = None, outputs: Any = None) -> None:
    event(None, inputs, outputs, js=script, trigger_mode="multiple", api_visibility="private")


class Wiring:
    def __init__(self, site: Site) -> None:
        self.visitors, self.site = Visitors(site), site
        self._first = Form(Asked(), self.site)
        self._follow: dict[str, Follow] = {}
        self._components: dict[str, Any] = {}
        self._per_method: list[str] = []
        self._subjects: dict[str, Callable[[Form], str]] = {}
        self._packed = gr.Textbox(visible=False)
        self._record = gr.HTML(js_on_load="advnoise.connect(trigger)", elem_id="record")
        self.asked = self._record.submit
        """The event of a change that calls for a new answer."""

    def control(
        self,
        name: str,
        kind: Callable[..., Any],
        follow: Follow,
        *,
        per_method: bool = False,
        asks: bool = True,
        **fixed: Any,
    ) -> Any:
        """A component that records the visitor's choice as `name`, and shows what follows."""
        component = self.follower(name, kind, follow, **fixed)
        self._per_method += [name] * per_method
        how = json.dumps({"perMethod": per_method, "asks": asks})
        in_browser(component.change, f'v => advnoise.choose("{name}", v, {how})', component)
        return component

    def follower(self, name: str, kind: Callable[..., Any], follow: Follow, **fixed: Any) -> Any:
        """A component whose properties are set whenever `follow` gives other ones."""
        self._follow[name] = follow
        self._components[name] = kind(**fixed | follow(self._first))
        return self._components[name]

    def panel(
        self, name: str, subject: Callable[[Form], str], content: Callable[[Form], str]
    ) -> gr.HTML:
        """HTML that is set only when its subject changes, and is a job's to draw in between."""

        def follow(form: Form) -> dict[str, Any]:
            key = subject(form)
            is_current = form.asked.showing.get(name) == key
            return {} if is_current else {"value": f"<!-- {key} -->{content(form)}"}

        self._subjects[name] = subject
        return self.follower(name, gr.HTML, follow, elem_id=name)

    def script_follower(self, name: str, follow: Follow) -> None:
        """The same, for a part of the page that a script draws."""
        self._follow[name] = follow

    def handle(self, event: Any, handler: Callable[..., Any], outputs: Any, **how: Any) -> Any:
        """Call `handler` with the packed record: as one input, it keeps each update cheap."""
        return event(handler, self._packed, outputs, js="() => [advnoise.packed()]", **how)

    def finish(self, blocks: gr.Blocks) -> None:
        start = json.dumps([asdict(Asked()), self._shown(self._first), list(self._components)])
        in_browser(blocks.load, f"() => advnoise.start(...{start})")
        reply = gr.Textbox(visible=False)
        heard = self.handle(self._record.input, self._hear, reply, **INSTANT)
        components, method = list(self._components.values()), self._components["method"]
        in_browser(heard.success, "r => advnoise.show(r)", reply, components)
        in_browser(method.change, "name => advnoise.showSlidersOf(name)", method, components)

    def _hear(self, packed: str, http: gr.Request) -> str:
        _, form = self.visitors.hear(packed, http)
        return json.dumps([form.asked.clock, self._shown(form)])

    def _shown(self, form: Form) -> dict[str, dict[str, Any]]:
        """Every method's sliders go along, to change with the method however slow the line is."""
        by_method = {method: form.choosing(method=method) for method in form.methods}
        return {name: follow(form) for name, follow in self._follow.items()} | {
            "subjects": {name: subject(form) for name, subject in self._subjects.items()},
            "sliders": {
                method: {name: self._follow[name](its_form) for name in self._per_method}
                for method, its_form in by_method.items()
            },
        }
