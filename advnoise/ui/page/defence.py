"""The tab that attacks a plain and a robust digit model with the same budget."""

from collections.abc import Iterator
from contextlib import closing
from typing import Annotated, Any

import gradio as gr
import pydantic
from PIL import Image

from advnoise.errors import InputError
from advnoise.images.handwriting import as_mnist
from advnoise.models.mnist import held_out
from advnoise.reports.defence import BUDGET_STEP, BUDGETS
from advnoise.settings import Setting
from advnoise.ui.page.state import Form
from advnoise.ui.page.visitors import Visitor
from advnoise.ui.page.wiring import PRIVATE, Wiring, in_browser
from advnoise.ui.render import digits, markup
from advnoise.ui.server import tasks

ABOUT = "Raise the budget, and see how much longer the model that was trained on attacks holds out."
FIRST_DIGIT = "3"
BUDGET = Setting("budget", "", 0.2, (0, BUDGETS[-1]), (0, BUDGETS[-1], BUDGET_STEP / 2))
PAD_SIDE, MOST_POINTS = 200, 400

_Place = Annotated[int, pydantic.Field(ge=0, le=PAD_SIDE)]
_DIGIT: pydantic.TypeAdapter[Any] = pydantic.TypeAdapter(
    Annotated[int, pydantic.Field(ge=0, le=9)] | list[list[tuple[_Place, _Place]]]
)
_LONGEST = MOST_POINTS * len("[[200,200]],") + 1


class _Superseded(Exception):
    """The visitor has chosen another digit or budget, whose event comes next."""


class Defence:
    def __init__(self, wiring: Wiring, tab: gr.Tab) -> None:
        self._wiring, self._examples = wiring, held_out()[:10]
        gr.HTML(markup.paragraph(ABOUT), elem_classes="lead")
        script = f"advnoise.digitPad(element, trigger, {MOST_POINTS})"
        with gr.Row(elem_id="digit-controls"):
            pad = gr.HTML(self._pad(), js_on_load=script, elem_id="digit-pad")
            with gr.Column(min_width=0):
                budget = wiring.bind(
                    "budget",
                    gr.Slider,
                    lambda form: {"value": form.state.choices.get("budget", BUDGET.default)},
                    minimum=0,
                    maximum=BUDGETS[-1],
                    step=BUDGET.slider[2],
                    label="Budget per pixel",
                    buttons=[],
                    interactive=True,
                )
                self._price = gr.HTML(elem_id="digit-price")
        self._attempts = gr.HTML(elem_id="defence")
        wiring.bind_script("digit", lambda form: {"value": _digit(form)})
        wiring.bind_script("digit_label", lambda form: {"value": _label(form)})
        in_browser(budget.change, 'v => advnoise.defence.choose("budget", v)', budget)
        in_browser(tab.select, "() => advnoise.defence.open()")
        outputs = [self._price, self._attempts]
        wiring.handle(pad.submit, self._answer, outputs, trigger_mode="always_last", **PRIVATE)

    def _pad(self) -> str:
        picks = "".join(
            f'<button type="button" data-digit>{digits.picture(digit, f"Digit {label}")}</button>'
            for digit, label in self._examples
        )
        return (
            f'<canvas width="{PAD_SIDE}" height="{PAD_SIDE}" aria-label="Draw a digit"></canvas>'
            f'<div>{picks}<button type="button" class="clear">Clear the drawing</button></div>'
        )

    def _answer(self, state_json: str, http: gr.Request) -> Iterator[Any]:
        visitor, form = self._wiring.visitors.receive(state_json, http)
        # The least fooling budget does not depend on the slider, so a drag leaves it on screen.
        if visitor.jobs.get("digit-price") != _digit_and_label(form):
            visitor.jobs.pop("digit-price", None)
            yield {self._price: markup.notice("Attacking both models…", "busy")}
        try:
            digit, budget = self._chosen(form), BUDGET.checked(_budget(form))
            found = yield from self._run(visitor, form, tasks.digit_attempts, *digit, budget)
            drawn, guessed = _digit(form).startswith("["), digit[1] is None
            yield {self._attempts: digits.attempts(found, budget, drawn, guessed)}
            if "digit-price" not in visitor.jobs:
                falls = yield from self._run(visitor, form, tasks.fooling_budgets, *digit)
                visitor.jobs["digit-price"] = _digit_and_label(form)
                yield {self._price: digits.prices(dict(falls))}
        except _Superseded:
            yield gr.skip()
        except InputError as error:
            visitor.jobs.pop("digit-price", None)
            yield {self._price: markup.notice(str(error)), self._attempts: ""}

    def _run(self, visitor: Visitor, form: Form, task: tasks.Task, *arguments: Any) -> Any:
        """Run a task. Yields a notice while it is queued, and returns its events."""
        found: list[Any] = []
        with closing(visitor.start(task, *arguments, models=[])) as ticks:
            for number, (events, waiting) in enumerate(ticks):
                found += events
                # Never cancel on the first tick, so that pictures update during a drag.
                if number and _digit_and_budget(visitor.latest) != _digit_and_budget(form):
                    raise _Superseded
                if waiting:
                    visitor.jobs.pop("digit-price", None)
                    yield {self._price: markup.notice(waiting, "busy")}
        return found

    def _chosen(self, form: Form) -> tuple[Image.Image, int | None]:
        """The digit, and its label if it has one."""
        chosen = _DIGIT.validate_json(_digit(form))
        if isinstance(chosen, int):
            return self._examples[chosen]
        return as_mnist(chosen), _label(form)


def _digit(form: Form) -> str:
    """As JSON: the number of an example, or a drawing's strokes."""
    chosen = str(form.state.choices.get("digit"))[:_LONGEST]
    try:
        _DIGIT.validate_json(chosen)
    except pydantic.ValidationError:
        return FIRST_DIGIT
    return chosen


def _label(form: Form) -> int | None:
    """The label that the visitor gave their drawing, if they corrected the models' guess."""
    said = form.state.choices.get("digit_label")
    return said if isinstance(said, int) and 0 <= said <= 9 else None


def _budget(form: Form) -> object:
    return form.state.choices.get("budget")


def _digit_and_label(form: Form) -> object:
    return _digit(form), _label(form)


def _digit_and_budget(form: Form) -> object:
    return _digit_and_label(form), _budget(form)
