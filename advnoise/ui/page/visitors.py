"""Per-tab session data, such as past results. A request can be answered without it."""

import functools
import shutil
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import Self
from weakref import WeakValueDictionary

import gradio as gr
import pydantic

from advnoise.reports.records import Report
from advnoise.ui.page.panel_cache import PanelCache
from advnoise.ui.page.state import Form, PageState
from advnoise.ui.render import pictures
from advnoise.ui.server import tasks, zerogpu
from advnoise.ui.server.clients import Client
from advnoise.ui.server.engine import Task
from advnoise.ui.server.menu import MenuModel
from advnoise.ui.server.request import Request
from advnoise.ui.server.site import Site
from advnoise.ui.server.worker import Ticks

MAX_VISITORS = 1000
PAST_RUNS = 4


@dataclass(frozen=True)
class FinishedRun:
    """A finished run. Its pictures are files in `folder`."""

    request: Request
    report: Report
    folder: Path
    question: int
    command: str
    verdict: str

    @property
    def is_kept(self) -> bool:
        """Whether the run's files still exist. They expire within an hour."""
        saved = not self.report.success or tasks.result_path(self.request, self.folder).exists()
        return saved and pictures.are_kept(self.folder)


@dataclass
class Visitor:
    """One browser tab's session. It outlives the tab, so it holds paths and never pictures."""

    client: Client
    latest: Form
    """The newest state received. Running jobs check it to see if they are still wanted."""
    answered: int = 0
    """The `asked_at` of the answer on screen. 0 if this server has not answered the tab yet."""
    answering: bool = False
    lacked_labels: bool = False
    """Whether the controls were filled in before the model's labels were known."""
    thumbnail: tuple[Path, Path] | None = None
    """A photo and its preview."""
    run: FinishedRun | None = None
    """The result on screen."""
    past: list[tuple[int, FinishedRun]] = field(default_factory=list)
    jobs: dict[str, object] = field(default_factory=dict)
    """By panel, a token of the job that may update it."""
    cache: PanelCache = field(default_factory=PanelCache)
    shared: FinishedRun | None = None
    """A result whose files must be kept, since a duplicate of the tab may be showing it."""

    def inherit(self, earlier: Self) -> None:
        """Take over the results of this tab before a reload, or of the tab that it duplicates."""
        self.run = self.shared = earlier.shared = earlier.run
        self.past, self.thumbnail = earlier.past, earlier.thumbnail
        self.cache.by_panel |= earlier.cache.by_panel

    def new_folder(self) -> Path:
        return self.latest.site.storage.new_folder(self.client)

    def start(
        self, task: Task, *arguments: object, models: Sequence[MenuModel], gradients: int = 0
    ) -> Ticks:
        """Queue a task for this visitor, to run once `models` are loaded."""
        events = zerogpu.run(task, *arguments, gradients=gradients)
        return self.latest.site.watch(events, self.client, models)

    def stopped_since(self, clock: int) -> bool:
        return self.latest.state.stopped_at > clock

    @property
    def next_number(self) -> int:
        return self.past[-1][0] + 1 if self.past else 1

    def add_result(self, run: FinishedRun) -> None:
        others = [(number, old) for number, old in self.past if old.request != run.request]
        self.run, self.past = run, [*others, (self.next_number, run)]

    def keep_past_like(self, request: Request) -> None:
        """Keep in the plots only the last few runs with the same photo, models and goal."""
        question = attrgetter("photo", "models", "aim")
        alike = [entry for entry in self.past if question(entry[1].request) == question(request)]
        self.past = alike[-PAST_RUNS:]

    def drop_result(self) -> None:
        run, self.run = self.run, None
        if run and run is not self.shared:
            shutil.rmtree(run.folder, ignore_errors=True)

    def lost_result(self) -> bool:
        """Whether the page shows a result that the server no longer has."""
        return not self.run.is_kept if self.run else not self.answered


class Visitors:
    """The session store. gr.State would not do: each API call evicts its oldest session."""

    def __init__(self, site: Site) -> None:
        self._site, self._lock = site, threading.Lock()
        self._by_session = functools.lru_cache(MAX_VISITORS)(
            lambda _: Visitor(Client(), Form(PageState(), site))
        )
        self._by_page = WeakValueDictionary[str, Visitor]()

    def find(self, http: gr.Request) -> Visitor:
        with self._lock:
            visitor = self._by_session(http.session_hash)
        visitor.client = Client.of(http, http.session_hash)
        return visitor

    def receive(self, state_json: str, http: gr.Request) -> tuple[Visitor, Form]:
        try:
            state = PageState.from_json(state_json)
        except pydantic.ValidationError:
            raise gr.Error("Open the page in a new tab.", print_exception=False) from None
        visitor = self.find(http)
        form = Form(state, self._site, visitor.cache)
        with self._lock:
            if state.page and not visitor.latest.state.clock:
                if earlier := self._by_page.get(state.earlier_page):
                    visitor.inherit(earlier)
                self._by_page[state.page] = visitor
            visitor.lacked_labels |= not form.has_labels
            if form.state.clock > visitor.latest.state.clock:
                visitor.latest = form
        return visitor, form
