"""The tabs that run several attacks on the chosen photo and goal."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import gradio as gr

from advnoise.reports import tables
from advnoise.studies.comparisons import THRESHOLDS
from advnoise.ui.page import panels
from advnoise.ui.page.controls import INSTANT, PRIVATE, RAW, Controls
from advnoise.ui.render import charts, markup, pictures
from advnoise.ui.server import tasks, zerogpu
from advnoise.ui.server.site import Site, Visitor
from advnoise.ui.server.tasks import Finished


def build(site: Site, state: gr.State, controls: Controls) -> None:
    def tab(title: str, key: str, about: str, action: str, task: Any, draw: Callable) -> gr.HTML:
        def run(visitor: Visitor, *values: Any) -> Iterator[str]:
            def start() -> Iterator[Finished | None]:
                request = controls.request(visitor, *values)
                return zerogpu.with_gpu(task, request, site.storage.new_folder())

            scene = visitor.scene
            yield from panels.growing(site, visitor, start, draw, lambda: visitor.scene != scene)

        with gr.Tab(title):
            with gr.Row(elem_classes="lead"):
                gr.HTML(f"<p>{about}</p>", scale=1)
                button = gr.Button(action, variant="primary", scale=0, elem_id=f"run-{key}")
            output = gr.HTML(elem_id=key)
        button.click(run, [state, *controls.inputs], output, **PRIVATE, **RAW)
        return output

    outputs = [
        tab(
            "Compare",
            "compare",
            "Every method at its own defaults, on this photo, model, target and threshold.",
            "Compare methods",
            tasks.comparison,
            _comparison,
        ),
        tab(
            "Price of confidence",
            "price",
            "The least noise found for each threshold. Every point is a verified picture.",
            "Find the prices",
            tasks.prices,
            _prices,
        ),
    ]
    gr.on([part.change for part in controls.scene], _new_scene, state, outputs, **INSTANT)


def _new_scene(visitor: Visitor) -> tuple[str, str]:
    visitor.scene += 1
    return "", ""


def _card(outcome: Finished, title: str, with_picture: bool) -> str:
    _, after, noise = pictures.views(outcome.report, outcome.folder)
    images = markup.image(after, f"The picture for {title}") * with_picture
    images += markup.image(noise, f"The noise for {title}, magnified")
    return markup.captioned(title + ("" if outcome.report.success else " (not reached)"), images)


def _comparison(outcomes: Sequence[Finished]) -> str:
    named = [(o.report.options.method, o.report, f"c{n % 7}") for n, o in enumerate(outcomes)]
    first = outcomes[0].report
    runs = [(report.history, "", style) for _, report, style in named]
    legend = "".join(f'<span class="key {style}">{name}</span>' for name, _, style in named)
    mark = {True: "", False: " (not reached)"}
    times = [(name, r.seconds, f"{r.seconds:.1f}{mark[r.success]}", c) for name, r, c in named]
    sizes = [(name, r.l2, f"{r.l2:.2f}{mark[r.success]}", c) for name, r, c in named]
    rows = [(name, *tables.outcome_row(report)) for name, report, _ in named]
    return (
        markup.table(("Method", *tables.OUTCOME_HEADINGS), rows)
        + markup.side_by_side(charts.bars("Seconds", times), charts.bars("L2 distance", sizes))
        + markup.side_by_side(*markup.progress_plots(runs, first.target, first.options.threshold))
        + f"<p>{legend}</p><p>Each picture, and its noise ×{pictures.MAGNIFICATION}:</p>"
        + markup.side_by_side(
            *(_card(o, o.report.options.method, True) for o in outcomes), style="cards"
        )
    )


def _prices(outcomes: Sequence[Finished]) -> str:
    def odds(threshold: float) -> float:
        return math.log(threshold / (1 - threshold))

    ordered = sorted(outcomes, key=lambda outcome: outcome.report.options.threshold)
    reports = [outcome.report for outcome in ordered]
    points = [(odds(report.options.threshold), report.l2) for report in reports if report.success]
    curve = charts.lines(
        "The least L2 found",
        "Threshold, on a log-odds scale",
        [charts.Curve(points, style="now dots")],
        [(odds(threshold), f"{threshold:g}") for threshold in THRESHOLDS],
        charts.ticks_to(max((l2 for _, l2 in points), default=1)),
    )
    rows = [(f"{report.options.threshold:g}", *tables.outcome_row(report)) for report in reports]
    cards = [_card(o, f"Threshold {o.report.options.threshold:g}", False) for o in ordered]
    return (
        markup.side_by_side(curve, markup.table(("Threshold", *tables.OUTCOME_HEADINGS), rows))
        + f"<p>The noise ×{pictures.MAGNIFICATION}:</p>"
        + markup.side_by_side(*cards, style="cards")
    )
