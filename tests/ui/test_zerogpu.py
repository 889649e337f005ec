"""ZeroGPU, against a stand-in for its package that behaves as the source of `spaces` 0.53 does."""

import os
import re
import sys
from contextlib import closing

import pytest
from gradio_client import handle_file
from gradio_client.exceptions import AppError
from PIL import Image

import advnoise
from advnoise.ui.server import zerogpu
from benchmarks.server import api_client, serving
from tests.support import CAT
from tests.ui.visit import Visit

SPACES = '''
"""Runs a generator in a fork, pickles all that crosses, and has a quota of two calls."""
import multiprocessing, os, pickle
import torch

class ZeroGPUQuotaExceeded(Exception): ...
class ZeroGPUTaskException(Exception): ...

SERVER, real_grad, calls = os.getpid(), torch.autograd.grad, []

def grad(*arguments, **named):
    assert os.getpid() != SERVER, "a backward pass here would break every later fork"
    return real_grad(*arguments, **named)

torch.autograd.grad = grad

def gradio_auto_wrap(function):
    return function

def GPU(duration):
    def decorate(function):
        def child(arguments, queue):
            try:
                for event in function(*pickle.loads(arguments)):
                    queue.put(event)
            except Exception as error:
                queue.put(type(error).__name__)
            finally:
                queue.put(Ellipsis)

        def parent(*arguments):
            calls.append(duration(*arguments))
            print("asked for", calls[-1], flush=True)
            if len(calls) > 2:
                raise ZeroGPUQuotaExceeded("You have exceeded it.")
            fork = multiprocessing.get_context("fork")
            queue = fork.Queue()
            fork.Process(target=child, args=(pickle.dumps(arguments), queue)).start()
            for event in iter(lambda: queue.get(timeout=60), Ellipsis):
                if isinstance(event, str):
                    raise ZeroGPUTaskException(event)
                yield event
        return parent
    return decorate
'''


@pytest.mark.skipif(sys.platform != "linux", reason="ZeroGPU forks")
def test_runs_cross_the_fork_and_go_on_when_the_quota_is_spent(tiny, browser, tmp_path):
    (tmp_path / "spaces.py").write_text(SPACES)
    (tmp_path / "cut.png").write_bytes(CAT.read_bytes()[:9000])
    alone = advnoise.attack(CAT, "zebra", model=tiny)
    settings = {"PYTHONPATH": f"{tmp_path}{os.pathsep}.", "SPACES_ZERO_GPU": "true"}
    settings["OMP_NUM_THREADS"] = "2"  # a pool of threads, which no fork inherits
    with (
        serving(tmp_path, "--model", tiny, **settings) as space,
        closing(api_client(space, tmp_path)) as api,
    ):

        def call(photo, **arguments):
            return api.predict(handle_file(photo), "zebra", api_name="/attack", **arguments)

        with pytest.raises(AppError, match=r'"cut\.png" is cut off'):
            call(tmp_path / "cut.png")
        call(CAT, method="fgsm")
        for message in (alone.message, f"{alone.message} Your GPU quota is spent, so this is on"):
            path, figures = call(CAT)
            assert figures["message"].startswith(message)
            assert Image.open(path).tobytes() == alone.image.tobytes()

        with Visit(browser.new_page(), space.url) as visit:
            visit.page.click("#run")
            visit.reached()
            visit.says("on the CPU")
            visit.page.click("#run-heat")
            visit.shows("#heat", "After: evidence")
            visit.tab("Why it works")
            visit.page.click("#run-boundary")
            visit.shows("#boundary", "real pictures")
            visit.page.click("#stop")
            visit.tab("A defence")
            visit.shows("#defence", "Fooled at 0.2")
    log = space.log.read_text()
    single_step, usual = map(int, re.findall(r"asked for (\d+)", log)[:2])
    assert single_step < usual <= 15
    assert "Traceback" not in log


@pytest.mark.skipif(sys.platform != "linux", reason="ZeroGPU forks")
@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_a_refusal_crosses_the_fork_with_its_cause():
    def task():
        yield os.getpid()
        raise advnoise.InputError("the cause")

    events = zerogpu._raising(zerogpu._in_a_fork(task))
    assert next(events) != os.getpid()
    with pytest.raises(advnoise.InputError, match="the cause"):
        next(events)
