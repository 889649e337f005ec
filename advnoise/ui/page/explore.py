"""The Explore tab's handlers. They stream one run, which any newer request replaces."""

import json
import shutil
import time
from collections.abc import Generator, Iterator
from contextlib import closing
from typing import Any

import gradio as gr

from advnoise.errors import InputError, UnknownClass
from advnoise.images.preview import reduced
from advnoise.models.catalogue import CLIP
from advnoise.reports import sentences
from advnoise.reports.records import Outcome, Record
from advnoise.ui.page.screen import Screen, Updates
from advnoise.ui.page.shortcuts import SHORTCUTS
from advnoise.ui.page.state import Form
from advnoise.ui.page.visitors import FinishedRun, Visitor
from advnoise.ui.page.wiring import INSTANT, PRIVATE, Wiring, in_browser
from advnoise.ui.render import markup, pictures
from advnoise.ui.server import tasks, zerogpu
from advnoise.ui.server.request import Request, open_photo
from advnoise.ui.server.worker import TICK_SECONDS

SETTLE_SECONDS = 0.15
"""How long a slider must rest before its run starts."""
STOPPED = "Stopped before the goal was reached."
NOT_THE_SAME = "  # This will not give the same file: it runs on, past where you stopped."
ON_EVERY_TAB = "scene"
"""The CSS class of messages about the photo or target, which every tab that uses them shows."""
TRY_CLIP = markup.action("Try CLIP, which takes any words", f"advnoise.set('model', '{CLIP}')")


class Explore:
    def __init__(self, wiring: Wiring, screen: Screen) -> None:
        self._visitors, self._screen = wiring.visitors, screen
        self._picked = gr.Textbox(visible="hidden")
        in_browser(self._picked.change, "reply => advnoise.picked(reply)", self._picked)
        wiring.handle(
            wiring.submitted,
            self._answer,
            [*screen.parts, self._picked],
            trigger_mode="always_last",  # a new request starts when the last handler returns
            # Gradio's progress clock redraws sixty times a second, even hidden: give it no place.
            show_progress_on=gr.HTML(visible=False),
            **PRIVATE,
        )
        sliders = [screen.replay, screen.magnify]
        outputs = [screen.pictures, screen.verdict, screen.download]
        moves = [slider.input for slider in sliders]
        gr.on(moves, self._view, sliders, outputs, preprocess=False, **INSTANT)
        screen.download.click(self._check_download, None, outputs, **INSTANT)

    def _answer(self, state_json: str, http: gr.Request) -> Iterator[Updates]:
        visitor, form = self._visitors.receive(state_json, http)
        asked_at = form.state.asked_at
        if asked_at <= visitor.answered:  # events that come close together can repeat or overtake
            yield gr.skip()
            return
        if (run := visitor.run) and run.question == form.state.question and run.is_kept:
            visitor.answered = asked_at  # the page was reloaded
            yield self._screen.after_run(visitor, run)
            return
        visitor.answered, visitor.answering = asked_at, True
        visitor.drop_result()
        updates = self._screen.cleared(form.state.photo.name)
        try:
            with closing(self._steps(visitor, form)) as steps:
                for step in steps:
                    if visitor.latest.state.asked_at != asked_at:
                        waiting = updates | self._screen.say("Starting…", "busy")
                        yield waiting if visitor.answered == asked_at else gr.skip()
                        return
                    updates |= step
                    if self._screen.verdict in updates:
                        yield updates
                        updates = {}
        except InputError as error:
            yield updates | self._screen.say(str(error), "bad")
        finally:
            visitor.answering &= visitor.answered != asked_at

    def _steps(self, visitor: Visitor, form: Form) -> Generator[Updates, None, None]:
        """Screen updates. `_answer` buffers them until one includes a status message."""
        screen, state = self._screen, form.state
        if not (state.photo.source or state.photo.problem):
            yield screen.say(f'Uploading "{state.photo.name}"…', f"busy {ON_EVERY_TAB}")
            return
        try:
            yield {screen.pictures: self._photo_alone(visitor, form)}
            yield from self._await_labels(visitor, form)
            if state.shortcut in SHORTCUTS:
                yield from self._pick_target(visitor, form, state.shortcut)
                return
            form.request(only={})
        except InputError as error:
            offer = isinstance(error, UnknownClass) and form.targeted
            yield screen.say(str(error), f"bad {ON_EVERY_TAB}", TRY_CLIP * offer)
            return
        request = form.request()
        visitor.keep_past_like(request)
        yield screen.before_run(visitor, request, request.command(form.labels))
        if state.question != state.asked_at and "verdict" in state.showed:
            yield screen.say(tasks.RESULT_GONE, "bad")
            return
        if state.question != state.asked_at and "run" in state.showed:
            yield screen.say("Leaving the page ended its run. Press Run to start it again.")
            return
        if not form.wants_run:
            yield screen.say(f"Press Run to make the model see {_goal(form)} in this photo.")
            return
        yield screen.say("Starting…", "busy")
        if state.reason == "change":
            time.sleep(SETTLE_SECONDS)
            yield {}
        if visitor.stopped_since(state.asked_at):
            yield screen.say(STOPPED, "bad")
        else:
            yield from self._run(visitor, form, request)

    def _photo_alone(self, visitor: Visitor, form: Form) -> str:
        photo = form.photo()
        source, preview = visitor.thumbnail or (None, None)
        if source != photo or not (preview and preview.exists()):
            preview = pictures.write(
                reduced(open_photo(photo)), visitor.new_folder() / "before.png"
            )
            visitor.thumbnail = photo, preview
        return markup.photo_alone(preview, form.state.photo.name)

    def _await_labels(self, visitor: Visitor, form: Form) -> Iterator[Updates]:
        """Wait for the model's labels, then have the browser refresh its controls."""
        while not form.has_labels:
            yield self._screen.say(f"Loading {form.model}…", "busy")
            time.sleep(TICK_SECONDS)
        if visitor.lacked_labels:
            visitor.lacked_labels = False
            yield {self._picked: json.dumps([form.state.asked_at, None])}

    def _pick_target(self, visitor: Visitor, form: Form, shortcut: str) -> Iterator[Updates]:
        """Resolve a target shortcut. The browser then sets that target and submits again."""
        say, model = self._screen.say, form.site.menu.model(form.model)
        doing = f"Choosing a target ({shortcut})…"
        yield say(doing, "busy")
        with closing(visitor.start(tasks.ranking, form.photo(), model, models=[model])) as ticks:
            for rankings, waiting in ticks:
                if visitor.stopped_since(form.state.asked_at):
                    yield say("Stopped before a target was chosen.", "bad")
                    return
                for ranked in rankings:
                    target = form.labels.spelling(form.labels.one(SHORTCUTS[shortcut](ranked)))
                    yield {self._picked: json.dumps([form.state.asked_at, target])}
                yield say(waiting or doing, "busy")

    def _run(self, visitor: Visitor, form: Form, request: Request) -> Iterator[Updates]:
        screen, folder = self._screen, visitor.new_folder()
        history: list[Record] = []
        doing, note, verified = "Starting…", "", False
        models, gradients = request.models, tasks.gradients(request.options)
        try:
            ticks = visitor.start(tasks.attack, request, folder, models=models, gradients=gradients)
            with closing(ticks):
                for events, waiting in ticks:
                    for event in events:
                        if isinstance(event, zerogpu.OnCpu):
                            history, note, verified = [], f" {event.note}", False
                        elif isinstance(event, tasks.Progress):
                            history.append(event.record)
                            doing, verified = _progress(event, request), bool(event.verified_l2)
                        else:
                            yield {}  # lets `_answer` drop a run that was just replaced
                            yield self._finish(visitor, form, request, event, note)
                            return
                    if visitor.stopped_since(form.state.asked_at):
                        if not verified:  # there is no result to wait for
                            break
                        (folder / tasks.STOP_FILE).touch()
                    updates = screen.say((waiting or doing) + note, "busy running")
                    if events:
                        updates |= screen.plots(visitor.past, visitor.next_number, request, history)
                    yield updates
            yield screen.say(STOPPED, "bad")
        finally:
            if visitor.run is None or visitor.run.folder != folder:
                shutil.rmtree(folder, ignore_errors=True)

    def _finish(
        self, visitor: Visitor, form: Form, request: Request, end: tasks.Finished, note: str
    ) -> Updates:
        report = end.report
        stopped = report.ending.outcome is Outcome.STOPPED
        command = request.command(form.labels) + NOT_THE_SAME * stopped
        run = FinishedRun(
            request, report, end.folder, form.state.question, command, report.message + note
        )
        visitor.add_result(run)
        return self._screen.after_run(visitor, run)

    def _view(self, iteration: Any, factor: Any, http: gr.Request) -> Any:
        visitor = self._visitors.find(http)
        if not visitor.answered:
            return self._gone()
        try:
            return self._screen.view(visitor.run, iteration, factor) if visitor.run else gr.skip()
        except (FileNotFoundError, InputError):
            return self._gone() if visitor.run else gr.skip()

    def _check_download(self, http: gr.Request) -> Any:
        return self._gone() if self._visitors.find(http).lost_result() else gr.skip()

    def _gone(self) -> Updates:
        no_file = {self._screen.download: gr.update(value=None, interactive=False)}
        return no_file | self._screen.say(tasks.RESULT_GONE, "bad")


def _goal(form: Form) -> str:
    if form.targeted:
        return f'"{form.target}"'
    return f'anything but "{form.true_label}"' if form.true_label else "anything else"


def _progress(event: tasks.Progress, request: Request) -> str:
    record, options = event.record, request.options
    most = options.iterations * (options.overtime if record.iteration > options.iterations else 1)
    text = f"Iteration {record.iteration} of {most}: "
    text += f"{sentences.percent(record.probability)}, L2 {record.l2:.2f}."
    if event.verified_l2 is not None:
        text += f" Stop now keeps a verified picture with L2 {event.verified_l2:.2f} or less."
    return text
