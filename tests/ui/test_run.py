"""One run in the browser: its file, its live plots, and Stop."""

import shlex
import shutil
import sys

import pytest
from PIL import Image
from playwright.sync_api import expect

import advnoise
from advnoise.cli import main
from tests.support import CAT, COFFEE, GOLDFISH, RESNET18, independent_probabilities


def test_a_run_gives_the_librarys_file_which_an_independent_model_confirms(visit):
    page = visit.page
    visit.number("Iterations").fill("10")
    visit.choose("Model", "ResNet-18")
    visit.reached(RESNET18)
    path = visit.download()
    assert independent_probabilities(path)[GOLDFISH] >= 0.9
    alone = advnoise.attack(CAT, "goldfish", model=RESNET18, iterations=10)
    assert Image.open(path).tobytes() == alone.image.tobytes()
    for part in ("#run", "#pictures", "#probability-plot", "#l2-plot", "#download"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    page.evaluate("Promise.all([...document.images].map(image => image.decode()))")

    visit.slider("Replay").press("ArrowLeft")
    visit.shows("#pictures", f"Iteration {alone.iterations - 1}")
    visit.number("Magnify the noise").fill("20")
    visit.shows("#pictures", "Noise ×20")
    page.click("#run-heat")
    expect(page.locator("#heat img")).to_have_count(2)
    page.click("#run-figure")
    expect(page.get_by_role("link", name="Save as PDF")).to_be_visible()


def test_an_upload_keeps_its_size_and_the_command_gives_the_same_file(visit, tmp_path, monkeypatch):
    photo = tmp_path / "-it's $(a) cup.jpg"
    Image.open(COFFEE).resize((900, 600)).save(photo)
    visit.choose("Method", "pgd")
    visit.number("Threshold").fill("0.7")
    visit.upload(photo)
    visit.reached("cup.*pgd.*0.7")
    downloaded = Image.open(visit.download())
    assert downloaded.size == (900, 600)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [*shlex.split(visit.command.input_value()), "-o", "out.png"])
    with pytest.raises(SystemExit, match="0"):
        main()
    assert Image.open("out.png").tobytes() == downloaded.tobytes()

    visit.number("Iterations").fill("501")
    visit.says("from 1 to 500")
    (tmp_path / "cut.png").write_bytes(COFFEE.read_bytes()[:9000])
    visit.upload(tmp_path / "cut.png")
    visit.says('"cut.png" is cut off')
    with open(shutil.copy(CAT, tmp_path / "huge.png"), "ab") as file:  # noqa: PTH123
        file.truncate(100_020_000)
    visit.upload(tmp_path / "huge.png")
    visit.says("is 100.1 MB; the limit is 100 MB")
    expect(visit.page.locator("#download")).to_be_disabled()


def test_plots_grow_and_stop_keeps_the_best_so_far(visit):
    page = visit.page
    visit.number("Iterations").fill("500")
    visit.choose("Model", "ResNet-18")
    visit.commands(RESNET18)
    for plot in ("#probability-plot", "#l2-plot"):
        curve = page.locator(f"{plot} .now polyline")
        points = curve.get_attribute("points")
        expect(curve).not_to_have_attribute("points", points)
        assert curve.get_attribute("points").count(",") > points.count(",")
    page.click("#run-heat")
    visit.shows("#heat", "Waiting for the result of the run under way")
    visit.says("Stop now keeps")
    expect(page.locator("#download")).to_be_disabled()
    page.click("#stop")
    visit.reached("# This will not give the same file")
    visit.says("Stopped")
    assert independent_probabilities(visit.download())[GOLDFISH] >= 0.9
    assert curve.get_attribute("points").count(",") >= points.count(",") + 1
    expect(page.locator("#heat")).not_to_contain_text("under way")

    # Stop also ends what was asked for before it and has yet to start.
    visit.number("Iterations").fill("499")
    visit.choose("Method", "cw")
    page.click("#stop")
    visit.commands("--method cw")
    visit.says("Stopped")
    stopped = visit.verdict.inner_text()
    page.wait_for_timeout(1000)
    assert visit.verdict.inner_text() == stopped


def test_one_change_starts_one_run_and_drags_end_on_the_last_value(visit):
    page = visit.page
    for method in ("pgd", "deepfool", "minimal"):
        visit.choose("Method", method)
        visit.reached(f"--method {method} ")
    assert visit.column("#details", "Run") == ["#3", "#2", "#1"]
    expect(page.locator("#l2-plot .past")).to_have_text(["#1", "#2"])

    box = visit.slider("Threshold").bounding_box()
    y, at = box["y"] + box["height"] / 2, 0.88
    for to in (0.3, 0.99, 0.6):
        page.mouse.move(box["x"] + at * box["width"], y)
        page.mouse.down()
        page.mouse.move(box["x"] + (at := to) * box["width"], y, steps=4)
        page.mouse.up()
        page.wait_for_timeout(200)
    value = visit.number("Threshold").input_value()
    assert 0.55 < float(value) < 0.65
    visit.reached(f"--threshold {value} ")
    assert visit.column("#details", "Threshold")[0] == value


@pytest.mark.parametrize("leave", ["close", "reload"])
def test_leaving_the_page_ends_its_run(visit, server, wait_until, leave):
    visit.number("Iterations").fill("500")
    visit.choose("Model", "ResNet-18")
    visit.commands(RESNET18)
    before = set(server.files.rglob("frame-*"))
    visit.says("Stop now keeps")
    (folder,) = {frame.parent for frame in set(server.files.rglob("frame-*")) - before}
    getattr(visit.page, leave)()
    if leave == "reload":
        visit.says("Leaving the page ended its run")
    wait_until(lambda: not folder.exists())  # a run that went on to its end would keep its files
