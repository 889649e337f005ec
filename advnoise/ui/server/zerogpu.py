"""ZeroGPU Spaces lend a GPU to one function at a time, in a forked process."""

__lazy_modules__ = ["torch"]

import math
import multiprocessing
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

import torch

from advnoise.errors import InputError
from advnoise.ui.server import engine
from advnoise.ui.server.engine import Task

ACTIVE = os.environ.get("SPACES_ZERO_GPU", "").lower() in ("1", "t", "true")
START_SECONDS, SECONDS_A_GRADIENT, MOST_SECONDS = 5, 0.025, 75
"""Estimates. `spaces` reserves 1.5 times what is asked, of an anonymous visitor's 120 s a day."""


@dataclass(frozen=True)
class OnCpu:
    """The event for a fallback to the CPU. The task's events then start again."""

    note: str


def run(task: Task, *arguments: Any, gradients: int = 0) -> Iterator[Any]:
    """Run a task and yield its events. On ZeroGPU it uses the GPU if it takes `gradients`.

    Its arguments and events must be picklable, and hold no tensors.
    """
    if not ACTIVE:
        yield from task(*arguments)
        return
    engine.work()  # before any fork, which would inherit an import that is half done
    if gradients:
        seconds = min(math.ceil(START_SECONDS + SECONDS_A_GRADIENT * gradients), MOST_SECONDS)
        try:
            yield from _raising(_on_gpu(seconds, task, *arguments))
            return
        except InputError:
            raise
        except Exception as error:  # `spaces` 0.53 has its own classes; before, gr.Error
            spent = "quota" in getattr(error, "title", type(error).__name__).lower()
            cause = "Your GPU quota is spent" if spent else "The GPU was not to be had"
            yield OnCpu(f"{cause}, so this is on the CPU, which is slower.")
    yield from _raising(_in_a_fork(task, *arguments))


def _in_child(device: str, task: Task, *arguments: Any) -> Iterator[Any]:
    torch.set_num_threads(1)  # the parent's OpenMP threads did not survive the fork
    os.environ["ADVNOISE_DEVICE"] = device
    try:
        yield from task(*arguments)
    except InputError as error:
        yield error  # if raised, the parent would take it for a GPU failure


def _raising(events: Iterable[Any]) -> Iterator[Any]:
    for event in events:
        if isinstance(event, InputError):
            raise event
        yield event


def _on_gpu(_seconds: int, task: Task, *arguments: Any) -> Iterator[Any]:
    yield from _in_child("cuda" if torch.cuda.is_available() else "cpu", task, *arguments)


def _in_a_fork(task: Task, *arguments: Any) -> Iterator[Any]:
    """Run a task in a fork: a backward pass in the server would break autograd in later forks."""

    def work(pipe: Connection) -> None:
        for event in _in_child("cpu", task, *arguments):
            pipe.send([event])
        pipe.send([])

    fork = multiprocessing.get_context("fork")
    receiver, sender = fork.Pipe(duplex=False)
    with receiver:
        with sender:
            child = fork.Process(target=work, args=(sender,), daemon=True)
            child.start()
        try:
            while events := receiver.recv():
                yield from events
        finally:
            child.kill()
            child.join()


if ACTIVE:
    import spaces

    os.environ["ADVNOISE_DEVICE"] = "cpu"  # only `_on_gpu` has a GPU
    _on_gpu = spaces.GPU(duration=lambda seconds, *_: seconds)(_on_gpu)
