"""Every tab and follow-up with every kind of model: it works, or is disabled with the reason."""

import logging
import shlex
import sys
import threading
from contextlib import closing

import pytest
import timm
import torch
from gradio_client import Client
from PIL import Image
from playwright.sync_api import expect
from torch import nn

import advnoise
from advnoise.cli import main
from tests.support import CAT, small_clip
from tests.ui.visit import LABELS, Visit

BY_GRADIENTS = {"heat", "price", "sticker"}
TABS = {
    "Explore": {"heat": ".picture:nth-child(2) img", "figure": "img"},
    "Compare": {"compare": "table", "price": "table"},
    "Does it hold?": {"check": "table"},
    "Why it works": {"boundary": ".measured"},
    "Stickers": {"sticker": "svg"},
}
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
    return advnoise.BlackBox(lambda some: list(map(inner.see, some)), LABELS), "any other"


@pytest.mark.parametrize("kind", [phrase, group, one_output, checkpoint, several, black_box])
def test_each_button_works_or_says_why_not(
    kind, tiny, launch, browser, tmp_path, monkeypatch, caplog
):
    model, target = kind(tiny, tmp_path, monkeypatch)
    monkeypatch.setattr("advnoise.reports.figures.DPI", 20)
    Image.open(CAT).resize((96, 64)).save(photo := tmp_path / "small.png")
    with Visit(browser.new_page(), launch(model)) as visit:
        page = visit.page
        visit.wait_for_run()
        visit.upload(photo)
        visit.aim(target)
        visit.commands("given in Python")
        page.click("#run")
        visit.says("Reached")
        for tab, panels in TABS.items():
            visit.tab(tab)
            for name, sign in panels.items():
                if kind is black_box and name in BY_GRADIENTS:
                    expect(page.locator(f"#run-{name}")).to_be_disabled()
                    visit.shows(f"#{name}", "takes gradients, which this model does not give")
                    continue
                page.click(f"#run-{name}")
                expect(page.locator(f"#{name} :is({sign}, .bad)").first).to_be_visible()
                page.click("#stop")
                expect(page.locator(f"#{name} .busy")).to_have_count(0)
                expect(page.locator(f"#{name} {sign}").first).to_be_visible()
            if tab == "Does it hold?":
                assert ("takes gradients" in page.inner_text("#check")) == (kind is black_box)
        if kind is not black_box:
            visit.shows("#sticker-verdict", " sees ")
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

    monkeypatch.setattr("advnoise.ui.work.models.QUERY_SECONDS", 3)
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

        mood[0] = "hanging"
        visit.page.click("#run")
        visit.says("gave no answer in 3 s")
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
