"""The first screen: one run, live, replaced whenever a setting moves."""

import json
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any

import gradio as gr

from advnoise.errors import InputError
from advnoise.reports import sentences, tables
from advnoise.reports.records import Record
from advnoise.ui.page.controls import INSTANT, PRIVATE, RAW, Controls
from advnoise.ui.render import markup, pictures
from advnoise.ui.server import tasks, zerogpu
from advnoise.ui.server.request import Request, check_kept
from advnoise.ui.server.site import Run, Site, Visitor

SETTLE_SECONDS = 0.15
"""How long a slider must rest before its run starts."""
PAST_RUNS = 4
Updates = dict[Any, Any]


def _request(reason: str) -> str:
    """A script that packs the settings, under a number: only the browser knows their true order.

    One input also keeps each update cheap, since Gradio's page revisits every input for it.
    """
    number = "window.advnoiseRequest = (window.advnoiseRequest ?? 0) + 1"
    return f'(...values) => JSON.stringify([{number}, "{reason}", ...values])'


class Explore:
    def __init__(self, site: Site, visitor: gr.State, controls: Controls) -> None:
        self._site, self._visitor, self._controls = site, visitor, controls
        with gr.Row(elem_id="outcome"):
            self.verdict = gr.HTML(markup.notice("Press Run."), elem_id="verdict", scale=1)
            self.download = gr.DownloadButton(
                "Download", interactive=False, scale=0, min_width=120, elem_id="download"
            )
        self.pictures = gr.HTML(markup.photo_alone(None, ""), elem_id="pictures")
        with gr.Row(elem_id="viewing"):
            self.replay = gr.Slider(0, 1, 1, step=1, label="Replay", buttons=[], interactive=False)
            self.magnify = gr.Slider(
                1, 127, pictures.MAGNIFICATION, step=1, label="Magnify the noise", buttons=[]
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

    def wire(self, blocks: gr.Blocks, derived: Sequence[gr.HTML]) -> None:
        """`derived` shows things made from a result, and is emptied along with it."""
        controls, visitor = self._controls, self._visitor
        packed = gr.Textbox(visible="hidden")
        values = [controls.automatic, self.magnify, *controls.inputs]
        triggers = {
            "change": [part.change for part in (controls.photo_count, *controls.inputs)],
            "click": [controls.run.click],
            "load": [blocks.load],
        }
        for reason, events in triggers.items():
            gr.on(events, None, values, packed, js=_request(reason), trigger_mode="multiple")
        packed.change(None, None, derived, js=f"() => {[''] * len(derived)}")
        # The first makes the run in progress give way; the second starts once that has ended.
        packed.change(_take_request, [visitor, packed], **INSTANT)
        outputs = [self.verdict, self.download, self.pictures, self.replay, self.chance]
        outputs += [self.distance, self.details, self.command]
        packed.change(
            self._answer,
            [visitor, packed],
            outputs,
            trigger_mode="always_last",
            # Gradio's progress clock redraws sixty times a second, even hidden: give it no place.
            show_progress_on=gr.HTML(visible=False),
            **PRIVATE,
        )
        viewing = [self.replay, self.magnify]
        gr.on(
            [slider.input for slider in viewing],
            self._view,
            [visitor, *viewing],
            self.pictures,
            **INSTANT,
            **RAW,
        )

    def _answer(self, visitor: Visitor, packed: str) -> Iterator[Updates]:
        _take_request(visitor, packed)
        number, reason, automatic, factor, *values = json.loads(packed)
        stops = visitor.stops
        updates = self._cleared(visitor)
        try:
            updates[self.pictures] = self._photo_alone(visitor)
            request = self._controls.request(visitor, *values)
            labels = self._site.menu.labels(values[0])
            target = request.aim.target.name if request.aim.target else None
            visitor.past = [
                (n, run) for n, run in visitor.past if _same_question(run.request, request)
            ]
            updates |= self._plots(visitor, request, target, [])
            updates |= {self.command: request.command(labels), self.details: _past_table(visitor)}
            if not (reason == "click" or (reason == "change" and automatic)):
                yield updates | {self.verdict: markup.notice(_invitation(target))}
                return
            yield updates | {self.verdict: markup.busy(0, "Starting…")}
            updates = {}
            if reason == "change":
                time.sleep(SETTLE_SECONDS)
            if visitor.request == number:
                yield from self._run(visitor, request, target, (number, stops), factor)
        except InputError as error:
            yield updates | {self.verdict: markup.notice(str(error), "bad")}

    def _run(
        self,
        visitor: Visitor,
        request: Request,
        target: str | None,
        began: tuple[int, int],
        factor: Any,
    ) -> Iterator[Updates]:
        folder = self._site.storage.new_folder()
        history: list[Record] = []
        doing, since = "Starting…", time.monotonic()
        try:
            task = zerogpu.with_gpu(tasks.attack, request, folder)
            with closing(self._site.worker.watch(task)) as ticks:
                for events, ahead in ticks:
                    if visitor.request != began[0]:
                        yield {self.verdict: markup.busy(0, "Starting…")}
                        return
                    for event in events:
                        if isinstance(event, tasks.Finished):
                            yield self._finish(visitor, Run(request, event.report, folder), factor)
                            return
                        if isinstance(event, tasks.Progress):
                            history.append(event.record)
                            event = _progress(event, request)
                        doing = event
                    if visitor.stops != began[1]:
                        if not history:
                            break
                        (folder / tasks.STOP_FILE).touch()
                    plots = self._plots(visitor, request, target, history) if events else {}
                    clock = "" if history else f" {time.monotonic() - since:.0f} s"
                    yield plots | {self.verdict: markup.busy(ahead, doing + clock)}
            yield {self.verdict: markup.notice("Stopped before the goal was reached.", "bad")}
        finally:
            if visitor.run is None or visitor.run.folder != folder:
                shutil.rmtree(folder, ignore_errors=True)

    def _cleared(self, visitor: Visitor) -> Updates:
        """Take the last result off the screen, and off the disk."""
        run, visitor.run = visitor.run, None
        if run:
            shutil.rmtree(run.folder, ignore_errors=True)
        return dict.fromkeys([self.chance, self.distance, self.details, self.command], "") | {
            self.download: gr.update(value=None, interactive=False),
            self.replay: gr.update(interactive=False),
            self.pictures: markup.photo_alone(None, visitor.photo.name),
        }

    def _photo_alone(self, visitor: Visitor) -> str:
        source, preview = visitor.thumbnail or (None, None)
        if source != visitor.photo or not (preview and preview.exists()):
            check_kept(visitor.photo)
            preview = pictures.thumbnail(visitor.photo, self._site.storage.new_folder())
            visitor.thumbnail = visitor.photo, preview
        return markup.photo_alone(preview, visitor.photo.name)

    def _plots(
        self, visitor: Visitor, request: Request, target: str | None, history: Sequence[Record]
    ) -> Updates:
        runs = [(run.report.history, f"#{number}", "past") for number, run in visitor.past]
        now = history, f"#{_next_number(visitor)}" if visitor.past else "", "now"
        plots = markup.progress_plots([*runs, now], target, request.options.threshold)
        return dict(zip((self.chance, self.distance), plots, strict=True))

    def _finish(self, visitor: Visitor, run: Run, factor: Any) -> Updates:
        report = run.report
        updates = self._plots(visitor, run.request, report.target, report.history)
        visitor.run = run
        others = [(number, old) for number, old in visitor.past if old.request != run.request]
        visitor.past = [*others, (_next_number(visitor), run)]
        details = markup.details(report) + _past_table(visitor)
        del visitor.past[:-PAST_RUNS]
        path = str(tasks.result_path(run.request, run.folder)) if report.success else None
        last = report.iterations
        return updates | {
            self.verdict: markup.notice(report.message, "good" if report.success else "bad"),
            self.download: gr.update(value=path, interactive=report.success),
            self.pictures: self._view(visitor, last, factor),
            self.replay: gr.update(maximum=max(last, 1), value=last, interactive=last > 0),
            self.details: details,
        }

    def _view(self, visitor: Visitor, iteration: Any, factor: Any) -> Any:
        if not (visitor.run and (visitor.run.folder / "before.png").exists()):
            return gr.skip()
        report = visitor.run.report
        iteration, factor = _whole(iteration, 0, report.iterations), _whole(factor, 1, 127)
        frame = None if iteration == report.iterations else pictures.frame_at(iteration)
        record = None
        if frame is not None:
            record = (
                report.history[frame - 1] if frame else Record(0, report.start_probability, 0, 0)
            )
        views = pictures.views(report, visitor.run.folder, frame, factor)
        return markup.trio(report, views, factor, record)


def _take_request(visitor: Visitor, packed: str) -> None:
    visitor.request = max(visitor.request, json.loads(packed)[0])


def _whole(value: Any, low: int, high: int) -> int:
    return int(value) if isinstance(value, int | float) and low <= value <= high else high


def _same_question(one: Request, other: Request) -> bool:
    return (one.photo, one.model, one.aim) == (other.photo, other.model, other.aim)


def _next_number(visitor: Visitor) -> int:
    return visitor.past[-1][0] + 1 if visitor.past else 1


def _invitation(target: str | None) -> str:
    goal = "anything else" if target is None else f'"{target}"'
    return f"Press Run to make the model see {goal} in this photo."


def _progress(event: tasks.Progress, request: Request) -> str:
    record = event.record
    text = f"Iteration {record.iteration} of {request.options.iterations}: "
    text += f"{sentences.percent(record.probability)}, L2 {record.l2:.2f}."
    if event.verified_l2 is not None:
        text += f" Stop now keeps a verified picture with L2 {event.verified_l2:.2f}."
    return text


def _past_table(visitor: Visitor) -> str:
    rows = []
    for number, run in reversed(visitor.past):
        report, options = run.report, run.request.options
        settings = [
            f"{name.replace('_', ' ')} {value:g}" for name, value in options.settings.items()
        ]
        settings += ["keep going"] * options.keep_going + ["survive"] * options.survive
        settings += ["JPEG"] * (options.format == "jpeg")
        rows.append(
            (
                f"#{number}",
                options.method,
                ", ".join(settings),
                f"{options.threshold:g}",
                *tables.outcome_row(report),
            )
        )
    headings = ("Run", "Method", "Settings", "Threshold", *tables.OUTCOME_HEADINGS)
    return markup.table(headings, rows) if rows else ""
