"""Parts of the app that need no server."""

import re
from dataclasses import replace
from pathlib import Path

import gradio
import pytest

import advnoise
from advnoise import ui
from advnoise.labels import Aim, Classes
from advnoise.options import Options
from advnoise.ui.page.state import Form, PageState, Photo
from advnoise.ui.render import charts, markup
from advnoise.ui.server.menu import Menu
from advnoise.ui.server.site import Site
from advnoise.ui.server.storage import Storage
from advnoise.ui.server.uploads import file_name
from tests.support import CAT, RESNET18, linear


@pytest.fixture
def site():
    with Storage() as storage:
        yield Site(Menu(), storage, worker=None)


def test_only_the_menus_models_can_be_chosen():
    own = linear()
    menu = Menu(own)
    assert menu.model(menu.first) is own
    assert menu.labels(menu.first).names == ["zero", "one", "two"]
    assert len(menu.labels(RESNET18)) == 1000
    for name in ("local-dir:/tmp", "resnet34.tv_in1k", None, ["x"]):
        with pytest.raises(advnoise.InputError, match="menu"):
            menu.model(name)


@pytest.mark.parametrize(("asked", "shared"), [({}, False), ({"share": True}, True)])
def test_launch_shares_only_when_asked(asked, shared, monkeypatch):
    def launch(_, share, **__):
        return None, "local", "public" if share else None

    monkeypatch.setattr(gradio.Blocks, "launch", launch)
    with ui._running:
        assert (advnoise.launch(linear(), block=False, **asked) == "public") == shared


def test_a_model_without_gradients_opens_with_the_method_that_needs_none(site):
    own = advnoise.BlackBox(lambda pictures: [[0.7, 0.3]] * len(pictures), labels=["a", "b"])
    assert Form(PageState(), replace(site, menu=Menu(own))).request().options.method == "square"


def test_iterations_at_their_default_are_no_harder_a_limit_than_the_librarys(site):
    def options(choices):
        return Form(PageState(choices=choices), site).request().options

    usual = Options.checked(True)
    assert options({}) == options({"minimal/iterations": usual.iterations}) == usual
    assert options({"minimal/iterations": usual.iterations + 1}).overtime == 1 < usual.overtime


def test_a_record_can_name_no_file_but_an_upload(site):
    for source in (str(CAT), f"{site.storage.root}/a/b/c/../../../../..{CAT}", "example:../x"):
        with pytest.raises(advnoise.InputError, match="is gone"):
            Form(PageState(photo=Photo("cat.png", source)), site).request()


@pytest.mark.parametrize(
    ("sent", "stored"),
    [
        ("-it's $(a) café.jpg", "-it's $(a) café.jpg"),
        ("../../up.png", "up.png"),
        ("C:\\Users\\me\\cat.png", "cat.png"),
        ("12:30?.png", "12_30_.png"),
        ("NUL.png", "_NUL.png"),
        ("..", "photo"),
        ("é" * 300 + ".png", "é" * 98 + ".png"),
    ],
)
def test_an_upload_keeps_its_name_as_far_as_every_system_allows(sent, stored):
    assert file_name(sent) == stored


def test_text_stays_text():
    text = '"><script>x</script>'
    pieces = [
        markup.notice(text),
        markup.paragraph(text),
        markup.action(text, text),
        markup.table([text], [[text]]),
        markup.photo_alone(Path(text), text),
        *markup.progress_plots([], Aim(Classes(text, (0,))), 0.9),
    ]
    assert "<script" not in "".join(pieces)


def test_labels_that_would_overlap_stack_as_their_curves_end():
    ends = {"#1": 0.50, "#2": 0.53, "#3": 0.51}
    curves = [charts.Curve([(0, 0), (1, end)], label) for label, end in ends.items()]
    plot = charts.lines("", "", curves, charts.ticks_to(1), charts.ticks_to(1))
    tops = {label: float(y) for y, label in re.findall(r'y="([\d.]+)"[^>]*>(#\d)', plot)}
    assert tops["#2"] + 10 < tops["#3"] < tops["#1"] - 10
