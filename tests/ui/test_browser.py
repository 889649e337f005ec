"""The page, used as a person uses it."""

import os
import re
import shutil
import time

import psutil
import pytest
from PIL import Image
from playwright.sync_api import Error, expect, sync_playwright

from tests.support import COFFEE, GOLDFISH, independent_probabilities

expect.set_options(timeout=40_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        try:
            flags = ["--disable-background-networking", "--disable-gpu"]
            chromium = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=flags
            )
        except Error as error:
            give_up = pytest.fail if os.environ.get("CI") else pytest.skip
            give_up(f"No Chromium; run `playwright install chromium`. {error.message[:100]}")
        yield chromium


@pytest.fixture
def page(browser, server):
    context = browser.new_context(viewport={"width": 1366, "height": 768})
    page, trouble = context.new_page(), []
    local = (server.url, "data:", "blob:")
    page.on("request", lambda sent: sent.url.startswith(local) or trouble.append(sent.url))
    page.on("pageerror", trouble.append)
    page.goto(server.url)
    expect(page.locator("#verdict")).to_contain_text("goldfish")
    yield page
    context.close()
    assert not trouble


def number(page, label):
    return page.get_by_label(f"number input for {label}", exact=True)


def slider(page, label):
    return page.get_by_label(f"range slider for {label}", exact=True)


def choose(page, label, option):
    page.get_by_label(label, exact=True).click()
    page.get_by_role("option", name=option, exact=True).click()


def reached(page, command="advnoise"):
    expect(page.locator("#command textarea, #command input")).to_have_value(re.compile(command))
    expect(page.locator("#verdict .good")).to_be_visible()


def downloaded(page):
    with page.expect_download() as download:
        page.click("#download")
    return download.value.path()


def test_one_click_gives_a_file_that_an_independent_model_confirms(page):
    page.click("#run")
    reached(page)
    assert independent_probabilities(downloaded(page))[GOLDFISH] >= 0.9
    for part in ("#run", "#pictures", "#probability-plot", "#l2-plot", "#download"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    assert page.evaluate("[...document.images].every(image => image.decode())")

    slider(page, "Replay").press("ArrowLeft")
    expect(page.locator("#pictures")).to_contain_text("Iteration 39")
    number(page, "Magnify the noise").fill("20")
    expect(page.locator("#pictures")).to_contain_text("Noise ×20")
    page.click("#run-heat")
    expect(page.locator("#heat img")).to_have_count(2)
    page.click("#run-figure")
    expect(page.get_by_role("link", name="Save as PDF")).to_be_visible()
    page.get_by_role("tab", name="Does it hold?").click()
    page.click("#run-check")
    expect(page.locator("#check")).to_contain_text("of 10 edits")


def test_an_upload_comes_back_at_its_own_size(page, tmp_path):
    Image.open(COFFEE).resize((1500, 1000)).save(tmp_path / "my cup.jpg")
    page.set_input_files("#photo input[type=file]", tmp_path / "my cup.jpg")
    reached(page, "'my cup.jpg'")
    path = downloaded(page)
    assert Image.open(path).size == (1500, 1000)
    assert independent_probabilities(path)[GOLDFISH] >= 0.9


def test_plots_grow_and_stop_keeps_the_best_so_far(page):
    number(page, "Iterations").fill("500")
    for plot in ("#probability-plot", "#l2-plot"):
        curve = page.locator(f"{plot} .now polyline")
        points = curve.get_attribute("points")
        expect(curve).not_to_have_attribute("points", points)
        assert curve.get_attribute("points").count(",") > points.count(",")
    expect(page.locator("#verdict")).to_contain_text("Stop now keeps")
    expect(page.locator("#download")).to_be_disabled()
    page.click("#stop")
    expect(page.locator("#verdict .good")).to_contain_text("Stopped")
    assert independent_probabilities(downloaded(page))[GOLDFISH] >= 0.9


def test_three_quick_drags_end_on_the_last_value(page):
    box = slider(page, "Threshold").bounding_box()
    y, at = box["y"] + box["height"] / 2, 0.88
    for to in (0.3, 0.99, 0.6):
        page.mouse.move(box["x"] + at * box["width"], y)
        page.mouse.down()
        page.mouse.move(box["x"] + (at := to) * box["width"], y, steps=4)
        page.mouse.up()
        page.wait_for_timeout(300)
    value = number(page, "Threshold").input_value()
    assert 0.55 < float(value) < 0.65
    reached(page, f"--threshold {value} ")
    assert (
        float(value) <= independent_probabilities(downloaded(page))[GOLDFISH] < float(value) + 0.1
    )


def test_arrow_keys_rerun_and_earlier_runs_stay_in_the_plots(page):
    slider(page, "Iterations").press("ArrowLeft")
    reached(page, "--iterations 39")
    slider(page, "Iterations").press("ArrowLeft")
    reached(page, "--iterations 38")
    expect(page.locator("#l2-plot .past")).to_have_text("#1")
    expect(page.locator("#details tr")).to_have_count(3)

    page.get_by_label("Re-run when a setting changes").uncheck()
    slider(page, "Iterations").press("ArrowLeft")
    expect(page.locator("#verdict")).to_contain_text("Press Run")
    expect(page.locator("#download")).to_be_disabled()


def test_methods_and_goals_bring_their_own_settings(page):
    choose(page, "Method", "pgd")
    reached(page, "--step-size 0.2 --iterations 200 --radius 4.5")
    expect(page.get_by_label("Stop at the threshold")).to_be_checked()
    page.get_by_label("Target", exact=True).fill("any other")
    page.get_by_role("option", name="any other class").click()
    expect(number(page, "Threshold")).to_have_value("0")
    page.get_by_role("button", name="Hardest").click()
    expect(number(page, "Threshold")).to_have_value("0.9")
    choose(page, "Method", "fgsm")
    expect(page.locator("#verdict .bad")).to_contain_text("seldom reaches a target")
    expect(page.locator("#download")).to_be_disabled()


def test_bad_input_is_explained_in_the_page(page, tmp_path):
    number(page, "Threshold").fill("7")
    expect(page.locator("#verdict .bad")).to_contain_text("from 0 to")
    (tmp_path / "cut.png").write_bytes(COFFEE.read_bytes()[:9000])
    page.set_input_files("#photo input[type=file]", tmp_path / "cut.png")
    expect(page.locator("#verdict .bad")).to_contain_text('"cut.png" is cut off')


def test_compare_and_prices_fill_in_and_clear_with_the_goal(page):
    page.get_by_role("tab", name="Compare").click()
    page.click("#run-compare")
    expect(page.locator("#compare .cards .picture")).to_have_count(7)
    page.get_by_role("tab", name="Price of confidence").click()
    page.click("#run-price")
    expect(page.locator("#price circle")).to_have_count(6)
    page.click("#example-coffee")
    expect(page.locator("#price circle")).to_have_count(0)


def test_it_fits_a_phone(page):
    page.set_viewport_size({"width": 375, "height": 700})
    page.click("#run")
    reached(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_closing_the_tab_ends_its_run(page, server):
    number(page, "Iterations").fill("500")
    expect(page.locator("#verdict")).to_contain_text("of 500")
    page.close()
    time.sleep(2)
    assert psutil.Process(server.pid).cpu_percent(0.5) < 50
