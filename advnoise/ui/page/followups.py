"""The panels that use the current result: Grad-CAM, figure, robustness check and boundary."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import gradio as gr

from advnoise.errors import InputError
from advnoise.images import edits
from advnoise.methods import METHODS, able_methods
from advnoise.models.catalogue import MENU
from advnoise.reports import sentences, tables
from advnoise.reports.plane import Plane
from advnoise.reports.records import Finding
from advnoise.ui.page.panels import Panel
from advnoise.ui.page.state import Form
from advnoise.ui.page.visitors import FinishedRun, Visitor
from advnoise.ui.page.wiring import Wiring
from advnoise.ui.render import charts, markup, plane
from advnoise.ui.server import tasks
from advnoise.ui.server.worker import TICK_SECONDS, Ticks


def build_extras(wiring: Wiring) -> None:
    heat = _panel(wiring, "heat", tasks.heat_maps, _heat_maps, gradient_work="Grad-CAM")
    figure = _panel(wiring, "figure", tasks.figure, _figure)
    with gr.Row():
        heat.button("Where does the model look? (Grad-CAM)", size="md")
        figure.button("Make a figure for slides", size="md")
    heat.output()
    figure.output()


def build_check(wiring: Wiring) -> None:
    panel = _panel(wiring, "check", tasks.findings, _findings)
    with gr.Row(elem_classes="lead"):
        about = "See which edits undo the noise, and what they do to the clean photo."
        gr.HTML(markup.paragraph(about), scale=1)
        wiring.control(
            "ask_others",
            gr.Checkbox,
            lambda form: {"value": _asks_others(form)},
            asks=False,
            label="Ask the other models too",
            interactive=True,
            scale=0,
            min_width=210,
        )
        panel.button("Check the result", variant="primary", scale=0)
    panel.output()


def build_boundary(wiring: Wiring) -> None:
    panel = _panel(wiring, "boundary", tasks.boundaries, _boundaries, gradients=150)
    about = "See how near another class is along the noise, and how far in a random direction."
    panel.lay_out(about, "Map the classes")


def _asks_others(form: Form) -> bool:
    return bool(form.state.choices.get("ask_others"))


def _panel(
    wiring: Wiring,
    name: str,
    task: tasks.Task,
    draw: Callable[[FinishedRun, list[Any]], str],
    gradients: int = 0,
    gradient_work: str = "",
) -> Panel:
    def start(visitor: Visitor, form: Form) -> Ticks:
        while visitor.answering or 0 < visitor.answered < visitor.latest.state.asked_at:
            yield [], "Waiting for the result of the run under way…"
            time.sleep(TICK_SECONDS)
        run = _result(visitor)
        arguments, models = [run.request, run.report, run.folder], [*run.request.models]
        if task is tasks.findings and _asks_others(form):
            arguments, models = [*arguments, True], [*models, *MENU]
        total = gradients * len(run.request.models)
        yield from visitor.start(task, *arguments, models=models, gradients=total)

    return Panel(
        wiring,
        name,
        start,
        lambda visitor, found: draw(_result(visitor), found),
        lambda form: form.state.question,
        gradient_work,
    )


def _result(visitor: Visitor) -> FinishedRun:
    if visitor.lost_result():
        raise InputError(tasks.RESULT_GONE)
    if visitor.run and visitor.run.report.success:
        return visitor.run
    raise InputError("This needs a result. Run an attack that reaches its goal first.")


def _heat_maps(run: FinishedRun, paths: Sequence[Path]) -> str:
    report = run.report
    titles = (
        f'Before: evidence for "{report.before[0].label}"',
        f'After: evidence for "{report.label}"',
    )
    pairs = zip(titles, paths, strict=False)
    maps = markup.side_by_side(*(markup.captioned(t, markup.image(path, t)) for t, path in pairs))
    whose = f"These are of the first model, {MENU.get(report.model, report.model)}."
    return maps + markup.paragraph(whose) * (len(report.models) > 1)


def _links(paths: Sequence[Path]) -> str:
    return " ".join(markup.link(path, f"Save as {path.suffix[1:].upper()}") for path in paths)


def _figure(_: FinishedRun, paths: Sequence[Path]) -> str:
    return f"<p>{_links(paths)}</p>{markup.image(paths[0], 'The figure')}"


def _boundaries(run: FinishedRun, events: Sequence[Plane | Path]) -> str:
    """Each model's finest plane so far, and the figures that came after it."""
    finest: dict[str, tuple[Plane, list[Path]]] = {}
    for event in events:
        if isinstance(event, Plane):
            paths: list[Path] = []
            finest[event.model] = event, paths
        else:
            paths.append(event)
    return "".join(
        plane.both(one, named=len(run.report.models) > 1)
        + f"<p>A figure for slides: {_links(paths)}</p>" * bool(paths)
        for one, paths in finest.values()
    )


def _findings(run: FinishedRun, findings: Sequence[Finding]) -> str:
    aim, options = run.report.aim, run.request.options
    chances = {f.edit: f.probability or 0 for f in findings if f.model == run.report.model}
    qualities = sorted(edits.JPEG_QUALITIES)
    points = [(q, chances[f"JPEG {q}"]) for q in qualities if f"JPEG {q}" in chances]
    plot = charts.lines(
        tables.probability_heading(aim),
        "JPEG quality",
        [charts.Curve(points, style="now dots")],
        [(quality, str(quality)) for quality in qualities],
        charts.PROBABILITY_TICKS,
    )
    text = sentences.summary(findings)
    if not run.report.ending.differentiable:
        text += " " + sentences.without_gradients("Making noise that survives such edits")
    elif not METHODS[options.method].can_survive:
        text += (
            f" {options.method} cannot optimise through such edits: choose one of "
            f'{", ".join(able_methods(True))}, and then "Survive sharing".'
        )
    elif not options.survive:
        text += ' Use "Survive sharing" to optimise through such edits.'
    table = markup.table(tables.finding_headings(aim), tables.finding_rows(findings))
    return markup.side_by_side(markup.notice(text), plot) + table
