"""A page that outlives its server's memory."""

from PIL import Image
from playwright.sync_api import expect

from tests.support import CAT, COFFEE
from tests.ui.visit import Visit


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


def test_a_reload_brings_finished_work_back_or_says_that_it_is_gone(browser, launch):
    with Visit(browser.new_page(), launch()) as visit:
        page = visit.page
        page.click("#run")
        page.click("#run-heat")  # it waits for the run
        visit.shows("#heat", "After: evidence")
        visit.tab("Compare")
        page.click("#run-price")
        expect(page.locator("#price .cards .picture")).to_have_count(6)
        expect(page.locator("#price .busy")).to_have_count(0)
        verdict = visit.verdict.text_content()

        page.reload()
        expect(visit.verdict).to_have_text(verdict)
        visit.shows("#heat", "After: evidence")
        expect(page.locator("#l2-plot .now polyline")).to_have_count(1)
        page.goto("data:text/html,elsewhere")
        page.go_back()
        expect(visit.verdict).to_have_text(verdict)
        assert Image.open(visit.download()).size == Image.open(CAT).size

        launch()
        page.reload()
        visit.says("This result is gone")
        visit.shows("#heat", "is gone")
        visit.tab("Compare")  # which has not been opened since it had the prices
        visit.shows("#price", "is gone")
        expect(page.locator("#compare")).to_have_text("")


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
