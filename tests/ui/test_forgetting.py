"""A page that outlives its server's memory."""

import os

import httpx
import pytest
from playwright.sync_api import expect

import advnoise
from advnoise import ui
from advnoise.ui import free_port
from tests.support import CAT, COFFEE
from tests.ui.visit import Visit


@pytest.fixture
def launch(tiny, tmp_path, monkeypatch):
    """Each call takes the place of the server before it, at the same address."""
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path / "files"))
    monkeypatch.setattr(ui, "ipython_check", lambda: True)  # in a notebook it does not block
    port = free_port()
    yield lambda: advnoise.launch(tiny, port=port)
    ui._running.close()
    assert not os.listdir(tmp_path / "files")  # noqa: PTH208
    with pytest.raises(httpx.ConnectError):
        httpx.get(f"http://127.0.0.1:{port}")


def test_the_photo_on_screen_is_attacked_or_said_to_be_gone(browser, launch, tmp_path):
    with Visit(browser.new_page(), launch()) as visit:
        page = visit.page
        visit.number("Threshold").fill("0.8")
        visit.upload(COFFEE)
        visit.reached("attack coffee.png .*--threshold 0.8")

        launch()
        page.click("#download")
        visit.says("This result is gone")
        page.click("#run")
        visit.says('The photo "coffee.png" is gone')
        expect(page.locator("#download")).to_be_disabled()
        visit.upload(CAT)
        visit.reached("attack cat.png .*--threshold 0.8")

        for file in (tmp_path / "files").rglob("*.png"):  # as when their hour is up
            file.unlink()
        page.click("#download")
        visit.says("This result is gone")
        visit.press("Easy")
        visit.says('The photo "cat.png" is gone')
        assert str(tmp_path) not in page.inner_text("body")


def test_a_short_loss_of_network_keeps_the_photo_and_the_settings(visit, browser):
    visit.upload(COFFEE)
    visit.reached("coffee")
    browser.set_offline(True)
    try:
        expect(visit.page.get_by_text("You are offline")).to_be_visible()
        visit.number("Threshold").fill("0.75")
        visit.number("Iterations").fill("33")
    finally:
        browser.set_offline(False)
    visit.reached("attack coffee.png .*--threshold 0.75 .*--iterations 33")

    visit.page.route("**/gradio_api/**", lambda route: route.abort())  # unknown to the browser
    visit.number("Threshold").fill("0.65")
    expect(visit.page.get_by_text("Connection to the server was lost")).to_be_visible()
    visit.page.unroute("**/gradio_api/**")
    visit.says("Press Run")
    visit.page.click("#run")
    visit.reached("attack coffee.png .*--threshold 0.65 .*--iterations 33")
