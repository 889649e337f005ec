"""What can be asked of the result on screen: Grad-CAM, a figure, and whether it holds up."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import gradio as gr

from advnoise.images import edits
from advnoise.reports import sentences, tables
from advnoise.reports.records import Finding
from advnoise.ui.page import panels
from advnoise.ui.page.controls import PRIVATE
from advnoise.ui.render import charts, markup
from advnoise.ui.server import tasks
from advnoise.ui.server.request import check_kept
from advnoise.ui.server.site import Run, Site, Visitor


def _handler(
    site: Site, task: Callable[..., Iterator[Any]], draw: Callable[[Run, list[Any]], str]
) -> Callable[..., Iterator[str]]:
    def handle(visitor: Visitor, *options: Any) -> Iterator[str]:
        run = visitor.run
        if run is None or not run.report.success:
            yield markup.notice("This needs a result. Run an attack that reaches its goal first.")
            return

        def start() -> Iterator[Any]:
            check_kept(tasks.result_path(run.request, run.folder))
            return task(run.request, run.report, run.folder, *options)

        yield from panels.growing(
            site, visitor, start, lambda found: draw(run, found), lambda: visitor.run is not run
        )

    return handle


def build_extras(site: Site, state: gr.State) -> list[gr.HTML]:
    with gr.Row():
        look = gr.Button("Where does the model look? (Grad-CAM)", size="md", elem_id="run-heat")
        draw = gr.Button("Make a figure for slides", size="md", elem_id="run-figure")
    heat, figure = gr.HTML(elem_id="heat"), gr.HTML(elem_id="figure")
    look.click(_handler(site, tasks.heat_maps, _heat_maps), state, heat, **PRIVATE)
    draw.click(_handler(site, tasks.figure, _figure), state, figure, **PRIVATE)
    return [heat, figure]


def build_check(site: Site, state: gr.State) -> gr.HTML:
    with gr.Row(elem_classes="lead"):
        about = "What sharing and simple defences do to the result, and to the clean photo."
        gr.HTML(f"<p>{about}</p>", scale=1)
        others = gr.Checkbox(False, label="Ask the other models too", scale=0, min_width=210)
        button = gr.Button("Check the result", variant="primary", scale=0, elem_id="run-check")
    output = gr.HTML(elem_id="check")
    button.click(_handler(site, tasks.findings, _findings), [state, others], output, **PRIVATE)
    return output


def _heat_maps(run: Run, paths: Sequence[Path]) -> str:
    report = run.report
    titles = (
        f'Before: evidence for "{report.before[0].label}"',
        f'After: evidence for "{report.label}"',
    )
    pairs = zip(titles, paths, strict=False)
    return markup.side_by_side(*(markup.captioned(t, markup.image(path, t)) for t, path in pairs))


def _figure(_: Run, paths: Sequence[Path]) -> str:
    links = " ".join(markup.link(path, f"Save as {path.suffix[1:].upper()}") for path in paths)
    return f"<p>{links}</p>{markup.image(paths[0], 'The figure')}"


def _findings(run: Run, findings: Sequence[Finding]) -> str:
    chances = {finding.edit: finding.probability or 0 for finding in findings}
    qualities = sorted(edits.JPEG_QUALITIES)
    points = [(q, chances[f"JPEG {q}"]) for q in qualities if f"JPEG {q}" in chances]
    plot = charts.lines(
        sentences.probability_title(run.report.target),
        "JPEG quality",
        [charts.Curve(points, style="now dots")],
        [(quality, str(quality)) for quality in qualities],
        charts.PROBABILITY_TICKS,
    )
    edited = [finding for finding in findings if finding.edit in edits.EDITS]
    text = f"The noise holds through {sum(bool(f.holds) for f in edited)} of {len(edited)} edits."
    if not run.request.options.survive:
        text += ' Tick "Survive sharing" to optimise through such edits.'
    table = markup.table(tables.FINDING_HEADINGS, map(tables.finding_row, findings))
    return table + markup.side_by_side(plot, markup.notice(text))
