"""Binds Gradio to the page's state: handlers receive it, and components are derived from it."""

import json
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import gradio as gr

from advnoise.ui.page.state import Form, PageState
from advnoise.ui.page.visitors import Visitors
from advnoise.ui.server.site import Site

PRIVATE: dict[str, Any] = {"api_visibility": "private", "show_progress": "hidden"}
INSTANT: dict[str, Any] = {**PRIVATE, "queue": False, "trigger_mode": "always_last"}

Properties = Callable[[Form], dict[str, Any]]
"""Computes a component's properties from the state."""


def in_browser(event: Any, script: str, inputs: Any = None, outputs: Any = None) -> None:
    event(None, inputs, outputs, js=script, trigger_mode="multiple", api_visibility="private")


class Wiring:
    def __init__(self, site: Site) -> None:
        self.visitors, self.site = Visitors(site), site
        self._first = Form(PageState(), self.site)
        self._properties: dict[str, Properties] = {}
        self._components: dict[str, Any] = {}
        self._per_method: list[str] = []
        self._subjects: dict[str, Callable[[Form], str]] = {}
        self._state_json = gr.Textbox(visible=False)
        self._trigger = gr.HTML(js_on_load="advnoise.connect(trigger)", elem_id="record")
        self.submitted = self._trigger.submit
        """The event that fires when a change needs a new answer on the Explore tab."""

    def control(
        self,
        name: str,
        kind: Callable[..., Any],
        properties: Properties,
        *,
        per_method: bool = False,
        asks: bool = True,
        **fixed: Any,
    ) -> Any:
        """A two-way binding: like `bind`, and the visitor's input is stored as choice `name`."""
        component = self.bind(name, kind, properties, **fixed)
        self._per_method += [name] * per_method
        how = json.dumps({"perMethod": per_method, "asks": asks})
        in_browser(component.change, f'v => advnoise.choose("{name}", v, {how})', component)
        return component

    def bind(
        self, name: str, kind: Callable[..., Any], properties: Properties, **fixed: Any
    ) -> Any:
        """A component that is updated whenever `properties` gives new values."""
        self._properties[name] = properties
        self._components[name] = kind(**fixed | properties(self._first))
        return self._components[name]

    def panel(
        self, name: str, subject: Callable[[Form], str], content: Callable[[Form], str]
    ) -> gr.HTML:
        """HTML that is set only when its `subject` changes. In between, a job streams into it."""

        def properties(form: Form) -> dict[str, Any]:
            key = subject(form)
            is_current = form.state.showing.get(name) == key
            return {} if is_current else {"value": f"<!-- {key} -->{content(form)}"}

        self._subjects[name] = subject
        return self.bind(name, gr.HTML, properties, elem_id=name)

    def bind_script(self, name: str, properties: Properties) -> None:
        """Like `bind`, for a part of the page that a script draws."""
        self._properties[name] = properties

    def handle(self, event: Any, handler: Callable[..., Any], outputs: Any, **how: Any) -> Any:
        """Call `handler` with the state as JSON. A single input keeps each update cheap."""
        return event(handler, self._state_json, outputs, js="() => [advnoise.stateJson()]", **how)

    def finish(self, blocks: gr.Blocks) -> None:
        start = json.dumps([asdict(PageState()), self._shown(self._first), list(self._components)])
        in_browser(blocks.load, f"() => advnoise.start(...{start})")
        reply = gr.Textbox(visible=False)
        synced = self.handle(self._trigger.input, self._sync, reply, **INSTANT)
        components, method = list(self._components.values()), self._components["method"]
        in_browser(synced.success, "r => advnoise.show(r)", reply, components)
        in_browser(method.change, "name => advnoise.showSlidersOf(name)", method, components)

    def _sync(self, state_json: str, http: gr.Request) -> str:
        _, form = self.visitors.receive(state_json, http)
        return json.dumps([form.state.clock, self._shown(form)])

    def _shown(self, form: Form) -> dict[str, dict[str, Any]]:
        """All properties. Every method's sliders are sent, so switching needs no round trip."""
        by_method = {method: form.choosing(method=method) for method in form.methods}
        return {name: properties(form) for name, properties in self._properties.items()} | {
            "subjects": {name: subject(form) for name, subject in self._subjects.items()},
            "sliders": {
                method: {name: self._properties[name](its_form) for name in self._per_method}
                for method, its_form in by_method.items()
            },
        }
