"""One thread that does all of the visitors' model work, in turns.

Runs that shared the cores would slow each other far more than by half, and torch keeps a thread
pool and caches for each thread that calls it. Handlers only watch, so drawing never holds up a run.
"""

import contextvars
import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from typing import Any

from advnoise.errors import InputError, ModelFailure
from advnoise.ui.server import engine
from advnoise.ui.server.clients import Client
from advnoise.ui.server.fair_queue import Entry, FairQueue

TURN_SECONDS = 4.0
TICK_SECONDS = 0.23

Ticks = Generator[tuple[list[Any], str], None, None]
"""Yields every TICK_SECONDS: a job's new events, and a message if the job is waiting."""


class Job(Entry):
    def __init__(self, events: Iterator[Any], client: Client, ready: bool) -> None:
        super().__init__(client, ready)
        self.source: Iterator[Any] | None = events
        self.context = contextvars.copy_context()  # ZeroGPU finds the visitor's quota in it
        self.events: deque[Any] = deque()
        self.error: InputError | None = None
        self.cancelled = False
        self.done = threading.Event()

    def advance(self) -> None:
        try:
            if self.source and not self.cancelled:
                self.events.append(self.context.run(next, self.source))
                return
        except StopIteration:
            pass
        except ModelFailure as failure:  # it may quote an address or a key
            logging.getLogger("advnoise").error("%s", failure)
            self.error = InputError("The model failed to answer. Its owner's log has the cause.")
        except InputError as error:
            self.error = InputError(str(error))  # a copy, as the traceback keeps pictures alive
        except Exception as error:
            if not self.cancelled:  # a cancelled job may find its folder gone
                logging.getLogger("advnoise").exception("A run failed")
            cause = type(error).__name__
            self.error = InputError(f"The run failed on the server ({cause}). Try again.")
        self.source = None
        self.done.set()


class Worker:
    def __init__(self, take_turns: bool = True) -> None:
        self._turn = TURN_SECONDS if take_turns else float("inf")
        self._queue = FairQueue[Job]()
        self._changed = threading.Condition()
        self._closed = False
        self._thread = threading.Thread(target=self._work, name="advnoise-worker", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """End the thread after its current step."""
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._thread.join(engine.EXIT_SECONDS)

    def watch(
        self, events: Iterator[Any], client: Client, missing: Callable[[], str] = str
    ) -> Ticks:
        """Queue a job and stream its events. Closing the generator cancels the job.

        Other jobs go first for as long as `missing` returns a message, such as a download's
        progress.
        """
        job = Job(events, client, ready=not missing())
        with self._changed:
            if refused := self._queue.add(job):
                refused.error = InputError("The server is busy. Try again in a minute.")
                refused.done.set()
            self._changed.notify()
        try:
            done, tick = False, time.monotonic()
            while not done:
                tick = max(tick + TICK_SECONDS, time.monotonic())
                done = job.done.wait(tick - time.monotonic())
                if self._closed and not done:
                    raise InputError("The server has stopped.")
                waiting = "" if job.ready else missing()
                with self._changed:
                    if not (job.ready or waiting):
                        job.ready = True
                        self._changed.notify()
                    elif job.ready and (ahead := self._queue.ahead_of(job)):
                        waiting = f"Waiting for the server: you are number {ahead} in line."
                yield [job.events.popleft() for _ in range(len(job.events))], waiting
            if job.error:
                raise job.error
        finally:
            job.cancelled = True
            with self._changed:
                if not job.started:  # only the worker removes a started job, which may be mid-step
                    self._queue.remove(job)

    def _work(self) -> None:
        while True:
            with self._changed:
                job = self._changed.wait_for(lambda: self._closed or self._queue.start_turn())
            if not isinstance(job, Job):
                return
            began = time.monotonic()
            while not (self._closed or job.done.is_set()) and time.monotonic() - began < self._turn:
                with engine.in_use():
                    job.advance()
            with self._changed:
                self._queue.end_turn(job, (time.monotonic() - began) / TURN_SECONDS)
                if job.done.is_set():
                    self._queue.remove(job)
