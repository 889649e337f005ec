"""One thread that does all of the visitors' model work, in turns.

Runs that shared the cores would slow each other far more than by half, and torch keeps a thread
pool and caches for each thread that calls it. Handlers only watch, so drawing never holds up a run.
"""

import contextvars
import logging
import threading
import time
from collections import deque
from collections.abc import Generator, Iterator
from typing import Any

from advnoise.errors import InputError

MAX_JOBS = 24
MAX_STARTED = 4
"""A paused job holds its photo and model, so only this many take turns; the rest wait."""
TURN_SECONDS = 4.0
TICK_SECONDS = 0.23


class Job:
    def __init__(self, events: Iterator[Any]) -> None:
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
        except InputError as error:
            self.error = InputError(str(error))  # without the frames that hold the pictures
        except Exception as error:
            if not self.cancelled:  # a cancelled job may find its folder gone
                logging.getLogger("advnoise").exception("A run failed")
            # Gradio's own errors, such as ZeroGPU's about a spent quota, are meant for visitors.
            cause = getattr(error, "message", type(error).__name__)
            self.error = InputError(f"The run failed on the server ({cause}). Try again.")
        self.source = None
        self.done.set()


class Worker:
    def __init__(self, take_turns: bool = True) -> None:
        self._turn = TURN_SECONDS if take_turns else float("inf")
        self._line: list[Job] = []
        self._changed = threading.Condition()
        threading.Thread(target=self._work, name="advnoise-worker", daemon=True).start()

    def submit(self, events: Iterator[Any]) -> Job:
        job = Job(events)
        with self._changed:
            if len(self._line) >= MAX_JOBS:
                raise InputError("The server is busy. Try again in a minute.")
            self._line.append(job)
            self._changed.notify()
        return job

    def watch(self, events: Iterator[Any]) -> Generator[tuple[list[Any], int], None, None]:
        """On a steady clock: the job's new events, and how many jobs are ahead. Close to cancel."""
        job = self.submit(events)
        try:
            done, tick = False, time.monotonic()
            while not done:
                tick = max(tick + TICK_SECONDS, time.monotonic())
                done = job.done.wait(tick - time.monotonic())
                with self._changed:
                    ahead = self._line.index(job) if job in self._line else 0
                yield [job.events.popleft() for _ in range(len(job.events))], ahead
            if job.error:
                raise job.error
        finally:
            job.cancelled = True
            with self._changed:
                if job in self._line[1:]:
                    self._line.remove(job)

    def wait_for(self, events: Iterator[Any]) -> list[Any]:
        return [event for new, _ in self.watch(events) for event in new]

    def _work(self) -> None:
        while True:
            with self._changed:
                job = self._changed.wait_for(lambda: self._line)[0]
            end = time.monotonic() + self._turn
            while not job.done.is_set() and time.monotonic() < end:
                job.advance()
            with self._changed:
                self._line.remove(job)
                if not job.done.is_set():
                    self._line.insert(MAX_STARTED - 1, job)
