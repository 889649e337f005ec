"""The tabs that say why the noise works, and what a defence does."""

import re

from PIL import Image
from playwright.sync_api import expect

import advnoise
from advnoise.reports.defence import accuracies
from advnoise.reports.sentences import percent
from advnoise.ui.render.digits import TITLES
from tests.support import ASSETS, CAT
from tests.ui.visit import Visit


def test_why_it_works_gives_the_librarys_sentence_and_lasts_as_long_as_its_result(visit, tiny):
    page = visit.page
    visit.tab("Why it works")
    page.click("#run-boundary")
    visit.shows("#boundary", "This needs a result")
    page.click("#run")
    visit.reached()
    page.click("#run-boundary")
    plane = advnoise.boundary(advnoise.attack(CAT, "goldfish", model=tiny), tiny)
    expect(page.locator("#boundary .notice")).to_have_text([plane.message])
    visit.shows("#boundary", f"From {len(plane.samples)} real pictures")
    expect(page.locator("#boundary .path circle")).to_have_count(len(plane.path) + 2)
    with page.expect_download() as download:
        page.locator("#boundary").get_by_role("link", name="Save as PNG").click()
    assert Image.open(download.value.path()).size == (1920, 1080)
    page.click("#example-coffee")
    expect(page.locator("#boundary svg")).to_have_count(0)


def test_the_lesson_can_be_walked_in_one_visit(visit):
    """What it prints in bold is pressed, in its own tab. Its own words say what is on screen."""
    page, text = visit.page, (ASSETS.parent / "docs" / "lesson.md").read_text("utf-8")
    sections = re.findall(r"^## \d\. (.*?)\n(.*?)(?=^## )", text, re.MULTILINE | re.DOTALL)
    assert [tab for tab, _ in sections] == page.get_by_role("tab").all_inner_texts()
    for tab, body in sections:
        visit.tab(tab)
        if tab == "Why it works":
            visit.reached("assets/cat.png --target goldfish (?!.*--survive)")
        for target, name in re.findall(r'target (?:back )?to "(.*?)"|\*\*(.*?)\*\*', body):
            if target:
                visit.aim(target)
            elif name == "Replay":
                visit.reached()
                visit.slider(name).press("ArrowLeft")
            else:
                page.get_by_text(name, exact=True).locator("visible=true").click()
    for budget, *shares in re.findall(r"^\| ([\d.]+) \| (.*?%) \| (.*?%) \|", body, re.MULTILINE):
        visit.number("Budget per pixel").fill(budget)
        keys = [
            f"{model}: {share} at {budget}"
            for model, share in zip(TITLES.values(), shares, strict=True)
        ]
        expect(page.locator("#defence .key")).to_have_text(keys)
    assert budget == "0.34"

    page.get_by_role("button", name="Digit 4").click()
    visit.shows("#digit-price", "Some digits gain nothing")
    box = page.locator("#digit-pad canvas").bounding_box()
    visit.draw([[(0.5, -25 / box["width"]), (0.5, 0.9)]], touch=False)
    assert not page.evaluate("getSelection().toString()")
    visit.draw([[(0.5, 0.1), (0.5, 0.3), (0.5, 0.6), (0.5, 0.9)]], touch=False)
    visit.shows("#digit-label", "1 is only")


def test_on_a_phone_every_tab_is_in_reach_and_a_digit_can_be_drawn_by_touch(browser, server):
    phone = browser.browser.new_context(viewport={"width": 360, "height": 720}, has_touch=True)
    with phone, Visit(phone.new_page(), server.url) as visit:
        page, budget = visit.page, visit.number("Budget per pixel")
        expect(page.get_by_label("More tabs")).to_have_count(0)
        page.get_by_role("tablist").scroll_into_view_if_needed()
        for tab in page.get_by_role("tab").all():
            expect(tab).to_be_in_viewport(ratio=0.99)

        visit.tab("Why it works")
        expect(page.locator("#run-boundary")).to_be_in_viewport(ratio=1)
        assert (
            page.locator("#run-boundary").bounding_box()["y"]
            < page.locator("#photo").bounding_box()["y"]
        )

        visit.tab("A defence")
        verdicts = page.locator("#defence .notice")
        expect(verdicts).to_contain_text(["Fooled at 0.2: the 3 is", "Holds at 0.2: still 3"])
        budget.fill("0.4")
        expect(verdicts).to_contain_text(["Fooled at 0.4"] * 2)
        visit.draw([[(0.1, 0.1), (0.4, 0.1)], [(0.4, 0.1), (0.2, 0.6)]], touch=True)
        expect(verdicts).to_contain_text(["the 7 is now"] * 2)
        visit.shows("#digit-price", "times as much")

        labels = page.locator("#digit-label")
        expect(labels).to_contain_text("7 is only the models' guess")
        labels.get_by_role("button", name="1").click()
        expect(verdicts).to_contain_text(["Wrong without noise: it sees 7"] * 2)
        visit.shows("#digit-price", "no price to compare")
        visit.draw([[(0.2, 0.6), (0.19, 0.63)]], touch=True)
        budget.fill("0.255")
        expect(verdicts.first).to_contain_text("Fooled at 0.255: the 7")

        budget.fill("0")
        expect(verdicts).to_contain_text(["Holds at 0: still 7"] * 2)
        visit.shows("#defence", f"Robust: {percent(accuracies()['digits-robust'][0])} at 0")
        page.reload()
        visit.says("Press Run")
        visit.tab("A defence")
        expect(verdicts).to_contain_text(["Holds at 0: still 7"] * 2)
        visit.press("Clear the drawing")
        visit.shows("#digit-price", "Draw a digit")
        expect(verdicts).to_have_count(0)
