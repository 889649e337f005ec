"""The page is served before torch is imported."""

import os
import subprocess
import sys
import threading
from operator import attrgetter

import httpx
import pytest
from playwright.sync_api import expect

import advnoise
from advnoise.ui.server import engine, tasks
from benchmarks.server import serving
from tests.ui.visit import Visit

GATE = '''
"""Holds up any import of torch until the file `open` is there."""
import pathlib, sys, time

def hold(event, details):
    if event == "import" and details[0] == "torch":
        while not pathlib.Path(__file__).with_name("open").exists():
            time.sleep(0.02)

sys.addaudithook(hold)
'''


def test_a_visitor_who_comes_before_torch_is_told_to_wait_and_then_served(tiny, browser, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(GATE)
    with (
        serving(tmp_path, "--model", tiny, PYTHONPATH=f"{tmp_path}{os.pathsep}.") as server,
        Visit(browser.new_page(), server.url, opens_with=f"Loading {tiny}…") as visit,
    ):
        visit.choose("Model", "ResNet-18")
        visit.says("Loading ResNet-18…")
        visit.choose("Model", tiny)
        visit.says(f"Loading {tiny}…")
        (tmp_path / "open").touch()
        visit.reached("--target goldfish")
        expect(visit.target).to_have_value("goldfish")
    assert "Traceback" not in server.log.read_text()


def test_a_model_that_cannot_be_had_ends_the_app_with_its_cause(tmp_path, monkeypatch):
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path))
    with pytest.raises(advnoise.InputError, match='Unknown model "resnet5"'):
        advnoise.launch("resnet5", block=False, port=0)
    assert not list(tmp_path.glob("advnoise-*"))


BUSY_AT_EXIT = """
import threading, time
from advnoise.ui.server.clients import Client
from advnoise.ui.server.worker import Worker

def steps():
    while True:
        began.set()
        print("began", flush=True)
        time.sleep(0.3)
        print("ended", flush=True)
        yield

began = threading.Event()
ticks = Worker().watch(steps(), Client())
next(ticks)
began.wait()
"""


def test_leaving_waits_for_the_step_in_hand_since_torch_would_abort():
    said = subprocess.check_output([sys.executable, "-c", BUSY_AT_EXIT], text=True).split()
    assert said[-2:] == ["began", "ended"]


def test_every_task_names_a_function():
    names = [task.name for task in vars(tasks).values() if isinstance(task, engine.Task)]
    assert all(map(callable, attrgetter(*names)(engine.work())))


def test_port_0_is_any_free_port_and_a_closed_app_leaves_no_thread(
    tiny, tmp_path, monkeypatch, wait_until
):
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path))
    before = set(threading.enumerate())
    with advnoise.ui._running:
        address = advnoise.launch(tiny, block=False, port=0)
        assert httpx.get(address).is_success
    wait_until(
        lambda: not [t for t in {*threading.enumerate()} - before if "advnoise-worker" in t.name]
    )
