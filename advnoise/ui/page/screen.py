"""The Explore tab's components, and what they show before, during and after a run."""

from collections.abc import Sequence
from typing import Any

import gradio as gr

from advnoise.options import Options
from advnoise.reports import tables
from advnoise.reports.records import Record
from advnoise.ui.page.visitors import FinishedRun, Visitor
from advnoise.ui.page.wiring import Wiring
from advnoise.ui.render import markup, pictures
from advnoise.ui.server import tasks
from advnoise.ui.server.request import Request

Updates = dict[Any, Any]

ABOUT = "Watch the probability rise and the noise shrink, then try to see the difference."


class Screen:
    def lay_out_outcome(self) -> None:
        with gr.Row(elem_id="outcome"):
            self.verdict = gr.HTML(markup.notice("Loading…"), elem_id="verdict", scale=1)
            self.download = gr.DownloadButton(
                "Download", interactive=False, scale=0, min_width=120, elem_id="download"
            )

    def lay_out_run(self, wiring: Wiring) -> None:
        gr.HTML(markup.paragraph(ABOUT), elem_classes="lead")
        self.pictures = gr.HTML(markup.photo_alone(None, ""), elem_id="pictures")
        with gr.Row(elem_id="viewing"):
            self.replay = gr.Slider(0, 1, 1, step=1, label="Replay", buttons=[], interactive=False)
            self.magnify = wiring.control(
                "magnify",
                gr.Slider,
                lambda form: {"value": form.state.choices.get("magnify", pictures.MAGNIFICATION)},
                asks=False,
                minimum=1,
                maximum=pictures.MOST_MAGNIFICATION,
                step=1,
                label="Magnify the noise",
                buttons=[],
            )
        with gr.Row(elem_id="plots"):
            self.chance = gr.HTML(elem_id="probability-plot")
            self.distance = gr.HTML(elem_id="l2-plot")
        self.details = gr.HTML(elem_id="details")
        self.command = gr.Textbox(
            label="The same run as a command",
            interactive=False,
            buttons=["copy"],
            elem_id="command",
        )

    @property
    def parts(self) -> list[Any]:
        return [self.verdict, *self.cleared("")]

    def say(self, text: str, tone: str = "plain", action: str = "") -> Updates:
        return {self.verdict: markup.notice(text, tone, action)}

    def cleared(self, photo_name: str) -> Updates:
        return dict.fromkeys([self.chance, self.distance, self.details, self.command], "") | {
            self.download: gr.update(value=None, interactive=False),
            self.replay: gr.update(interactive=False),
            self.pictures: markup.photo_alone(None, photo_name),
        }

    def before_run(self, visitor: Visitor, request: Request, command: str) -> Updates:
        details = {self.command: command, self.details: _past_table(visitor)}
        return self.plots(visitor.past, visitor.next_number, request, []) | details

    def plots(
        self,
        past: list[tuple[int, FinishedRun]],
        number: int,
        request: Request,
        history: Sequence[Record],
    ) -> Updates:
        runs = [(run.report.history, f"#{earlier}", "past") for earlier, run in past]
        now = history, f"#{number}" if past else "", "now"
        plots = markup.progress_plots([*runs, now], request.aim, request.options.threshold)
        return dict(zip((self.chance, self.distance), plots, strict=True))

    def after_run(self, visitor: Visitor, run: FinishedRun) -> Updates:
        """Show a finished run, which must be the last entry of `visitor.past`."""
        report, last, (*past, (number, _)) = run.report, run.report.iterations, visitor.past
        path = str(tasks.result_path(run.request, run.folder)) if report.success else None
        updates = self.plots(past, number, run.request, report.history)
        updates |= self.view(run, last, visitor.latest.state.choices.get("magnify"))
        return updates | {
            self.verdict: markup.work(
                markup.notice(run.verdict, "good" if report.success else "bad")
            ),
            self.command: run.command,
            self.download: gr.update(value=path, interactive=report.success),
            self.replay: gr.update(maximum=max(last, 1), value=last, interactive=last > 0),
            self.details: markup.details(report) + _past_table(visitor),
        }

    def view(self, run: FinishedRun, iteration: Any, factor: Any) -> Updates:
        report = run.report
        iteration = _int_within(iteration, 0, report.iterations, report.iterations)
        factor = _int_within(factor, 1, pictures.MOST_MAGNIFICATION, pictures.MAGNIFICATION)
        frame = None if iteration == report.iterations else pictures.frame_at(iteration)
        points = [Record(0, report.start_probability, 0, 0), *report.history]
        views = pictures.views(report, run.folder, frame, factor)
        record = None if frame is None else points[frame]
        return {self.pictures: markup.result_pictures(report, views, factor, record)}


def _int_within(value: Any, low: int, high: int, otherwise: int) -> int:
    return int(value) if isinstance(value, int | float) and low <= value <= high else otherwise


def _past_table(visitor: Visitor) -> str:
    if not visitor.past:
        return ""
    rows = [
        (
            f"#{number}",
            run.request.options.method,
            _settings(run.report.options),
            f"{run.request.options.threshold:g}",
            *tables.outcome_row(run.report),
        )
        for number, run in reversed(visitor.past)
    ]
    outcome = tables.outcome_headings(visitor.past[0][1].report.aim)
    return markup.table(("Run", "Method", "Settings", "Threshold", *outcome), rows)


def _settings(options: Options) -> str:
    return ", ".join(
        [f"{name.replace('_', ' ')} {value:g}" for name, value in options.settings.items()]
        + markup.unusual(options)
    )
