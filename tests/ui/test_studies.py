"""The other tabs: what they are about, and for how long."""

from playwright.sync_api import expect

import advnoise
from advnoise.methods import able_methods
from advnoise.reports.records import THRESHOLDS
from advnoise.reports.sentences import percent
from tests.support import CAT, RESNET18


def test_a_study_applies_the_settings_and_lasts_until_its_own_inputs_change(visit, tiny):
    page = visit.page
    visit.turn_off_automatic_runs()
    visit.tab("Compare")
    page.click("#run-price")
    expect(page.locator("#price .cards .picture")).to_have_count(len(THRESHOLDS))
    expect(page.locator("#price .busy")).to_have_count(0)
    assert page.locator("#price .values text").all_text_contents() == visit.column("#price", "L2")

    visit.number("Threshold").fill("0.6")
    visit.box("Survive sharing").check()
    page.get_by_label("JPEG", exact=True).check()
    page.click("#run-compare")
    expect(page.locator("#compare .cards .picture")).to_have_count(len(able_methods(True)))
    expect(page.locator("#compare .busy")).to_have_count(0)
    alone = advnoise.attack(CAT, "goldfish", model=tiny, threshold=0.6, survive=True, format="jpeg")
    first = {
        "Method": "minimal",
        "L2": f"{alone.l2:.2f}",
        "Top class": f"{alone.label}, {percent(alone.after[0].probability)}",
        "Probability of goldfish": percent(alone.probability),
    }
    assert {heading: visit.column("#compare", heading)[0] for heading in first} == first
    assert visit.column("#compare", "Seconds to first success")
    visit.shows("#compare", "cannot survive sharing: cw")
    expect(page.locator("#price table")).to_have_count(0)  # that was for another format

    visit.tab("Explore")
    visit.number("Iterations").fill("7")
    visit.commands("--iterations 7")
    visit.tab("Compare")
    expect(page.locator("#compare table")).to_have_count(1)
    visit.number("Threshold").fill("0.7")
    expect(page.locator("#compare table")).to_have_count(0)
    visit.number("Threshold").fill("0.6")
    expect(page.locator("#compare table")).to_have_count(1)
    visit.tab("Explore")
    visit.choose("Method", "fgsm")  # which cannot survive, and has no say in a study
    expect(visit.box("Survive sharing")).to_be_disabled()
    visit.tab("Compare")
    expect(visit.box("Survive sharing")).to_be_checked()
    expect(page.locator("#compare table")).to_have_count(1)

    visit.box("As saved").check()
    page.click("#run-price")
    visit.shows("#price", "format jpeg")
    visit.number("Threshold").fill("0.7")
    expect(page.locator("#price .cards .picture")).to_have_count(len(THRESHOLDS))
    page.get_by_label("PNG", exact=True).check()  # as at first, though it had not been chosen
    expect(page.locator("#price")).not_to_contain_text("format jpeg")
    expect(page.locator("#price .cards .picture")).to_have_count(len(THRESHOLDS))
    page.click("#example-coffee")
    expect(page.get_by_text("Using coffee.png")).to_be_visible()
    expect(page.locator("#price table")).to_have_count(0)

    visit.choose("Model", "ResNet-18")
    visit.commands(RESNET18)
    page.click("#run-compare")
    visit.shows("#compare", "Working")
    page.click("#stop")
    visit.shows("#compare", "incomplete")


def test_does_it_hold_judges_each_row_by_its_own_clean_label_and_gives_usable_advice(visit):
    visit.aim("any other")
    visit.choose("Method", "deepfool")
    visit.reached("deepfool")
    visit.tab("Does it hold?")
    visit.page.click("#run-check")
    visit.shows("#check", "deepfool cannot optimise through such edits: choose")
    expect(visit.page.locator("#check .busy")).to_have_count(0)
    columns = (visit.column("#check", h) for h in ("Holds", "Top class", "Clean photo, same edit"))
    for holds, top, clean in zip(*columns, strict=True):
        assert (holds == "yes") == (top.rpartition(",")[0] != clean.rpartition(",")[0])
    visit.number("Iterations").fill("99")
    expect(visit.page.locator("#check table")).to_have_count(0)
