"""Every tab and follow-up with every kind of model: it works, or is disabled with the reason."""

import json
import logging
import shlex
import sys
import threading
from contextlib import closing

import gradio
import pytest
import timm
import torch
from gradio_client import Client
from PIL import Image
from playwright.sync_api import expect
from torch import nn

import advnoise
from advnoise.cli import main
from advnoise.ui.page import layout
from advnoise.ui.server.clients import Client as Visitor
from advnoise.ui.server.menu import Menu
from advnoise.ui.server.site import Site
from advnoise.ui.server.storage import Storage
from advnoise.ui.server.worker import Worker
from tests.support import CAT, small_clip
from tests.ui.visit import LABELS, Visit

BY_GRADIENTS = {"heat", "price", "sticker"}
SIGNS = {"heat": "After: evidence", "figure": "Save as PNG", "compare": "<table", "price": "<table"}
SIGNS |= {"check": "<table", "boundary": "times as long", "sticker": "The sticker so far"}
SCRIPT = """
import advnoise, timm
module = timm.create_model({tiny!r}, pretrained=True)
model = advnoise.Classifier(module, {labels!r}, size=64)
"""


def phrase(tiny, folder, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(folder))
    small_clip(monkeypatch)
    return advnoise.load_model("clip", labels=["a cat", "a dog"]), "a dragon breathing fire"


def group(tiny, *_):
    names = ["goldfish", "toaster", "tench", "pizza", "zebra"]
    return advnoise.load_model(tiny, labels=names), "fish"


def one_output(tiny, *_):
    module = timm.create_model(tiny, pretrained=True)
    difference = nn.Linear(len(LABELS), 1)
    difference.weight.data[:], difference.bias.data[:] = torch.tensor([1, -1, 0, 0, 0]), -2
    return advnoise.Classifier(nn.Sequential(module, difference), ["no", "yes"], size=64), "no"


def checkpoint(tiny, folder, _):
    torch.save(timm.create_model(tiny, pretrained=True).state_dict(), path := folder / "own.pt")
    return advnoise.load_model("test_resnet", weights=path, labels=LABELS, size=64), "zebra"


def several(tiny, *_):
    other = advnoise.Classifier(timm.create_model(tiny, pretrained=True), LABELS, size=48)
    return [tiny, other], "zebra"


def black_box(tiny, *_):
    inner = advnoise.load_model(tiny)
    return advnoise.BlackBox(lambda some: list(map(inner.see, some)), LABELS), "any other class"


class Page:
    """The page's own handlers, which take a fraction of the time without a browser."""

    def __init__(self, site, **state):
        events = [event for event in layout.build(site).fns.values() if event.fn]
        self._handlers = {event.outputs[0].elem_id: event.fn for event in events[::-1]}
        self._sync = next(event.fn for event in events if event.name == "_sync")
        self._http = gradio.Request(session_hash="one", headers={}, client={"host": "127.0.0.1"})
        self._state = {"clock": 1, "asked_at": 1, "question": 1, "reason": "run", **state}

    def shown(self):
        return json.loads(self._sync(json.dumps(self._state), self._http))[1]

    def press(self, part, stop_at="nothing"):
        """What the part shows in the end. Stop is pressed once it shows `stop_at`."""
        for drawn in self._handlers[part](json.dumps(self._state), self._http):
            if stop_at in str(drawn):
                self._state["stopped_at"] = self._state["clock"] = self._state["clock"] + 1
                self.shown()
        return str(drawn)


@pytest.mark.parametrize("kind", [phrase, group, one_output, checkpoint, several, black_box])
def test_each_button_works_or_says_why_not(kind, tiny, tmp_path, monkeypatch, caplog):
    model, target = kind(tiny, tmp_path, monkeypatch)
    monkeypatch.setattr("advnoise.reports.figures.DPI", 20)
    monkeypatch.setattr("advnoise.ui.server.worker.TICK_SECONDS", 0.02)
    with Storage() as storage, closing(Worker()) as worker:
        site = Site(Menu(model), storage, worker)
        photo = storage.new_folder(Visitor()) / "small.png"
        Image.open(CAT).resize((96, 64)).save(photo)
        page = Page(site, photo={"source": str(photo)}, choices={"target": target})
        with site.decoders:
            assert "Reached" in page.press("verdict")
        for name, sign in SIGNS.items():
            unable = kind is black_box and name in BY_GRADIENTS
            assert page.shown()[f"run-{name}"]["interactive"] != unable
            if unable:
                assert "takes gradients, which this model" in page.shown()[name]["value"]
            elif name == "sticker":
                assert "Save as PDF" in page.press(name, stop_at=sign)
                assert " sees " in page.press("sticker-pad")
            else:
                assert sign in (drawn := page.press(name, stop_at=sign)), drawn
                assert ("gradients" in drawn) == (
                    kind is black_box and name in ("check", "compare")
                )
    assert not [record for record in caplog.records if record.levelno >= logging.ERROR]


def test_a_black_box_that_hangs_or_fails_stalls_no_one_and_keeps_its_secrets(
    tiny, launch, browser, monkeypatch, caplog
):
    inner, mood, over = advnoise.load_model(tiny), ["well"], threading.Event()

    def service(pictures):
        if mood == ["failing"]:
            raise ConnectionError("https://example.org/?key=SECRET")
        if mood == ["echoing"]:
            return {"error": "bad key SECRET"}
        over.wait() if mood == ["hanging"] else None
        return list(map(inner.see, pictures))

    monkeypatch.setattr("advnoise.ui.work.models.QUERY_SECONDS", 1)
    url = launch(advnoise.BlackBox(service, LABELS))
    client = Client(url, verbose=False, download_files=False, analytics_enabled=False)
    with closing(client), Visit(browser.new_page(), url) as visit:
        _, figures = client.predict("example:cat", "", api_name="/attack")
        assert (figures["method"], figures["success"]) == ("square", True)
        for mood[0] in "failing", "echoing":
            caplog.clear()
            with pytest.raises(ValueError, match=r"^The model failed to answer[^?]*log[\w .]*$"):
                client.predict("example:cat", "", api_name="/attack")
            assert "SECRET" in caplog.text

        expect(visit.page.locator("#run-heat")).to_be_disabled()
        mood[0] = "hanging"
        visit.page.click("#run")
        visit.says("gave no answer in 1 s")
        monkeypatch.setattr("advnoise.BlackBox._ask_in_time", advnoise.BlackBox._ask)  # for ever
        visit.page.click("#run")
        visit.says("Starting")
        visit.page.click("#stop")
        visit.says("Stopped")
        visit.tab("A defence")
        visit.shows("#defence", "Fooled at")
        over.set()


def test_a_script_is_listed_by_its_name_and_its_command_gives_the_same_file(
    tiny, launch, browser, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "assets").symlink_to(CAT.parent)
    (tmp_path / "pets.py").write_text(SCRIPT.format(tiny=tiny, labels=LABELS))
    with Visit(browser.new_page(), launch("pets.py:model")) as visit:
        expect(visit.page.get_by_label("Model", exact=True)).to_have_value("pets.py:model")
        visit.page.click("#run")
        visit.reached("--model pets.py:model")
        monkeypatch.setattr(sys, "argv", shlex.split(visit.command.input_value()))
        with pytest.raises(SystemExit, match="0"):
            main()
        assert Image.open("cat.adv.png").tobytes() == Image.open(visit.download()).tobytes()
