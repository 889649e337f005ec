import numpy as np
from PIL import Image
from playwright.sync_api import expect

import advnoise
from advnoise.reports.sentences import percent
from advnoise.stickers.result import pasted
from tests.support import CAT, COFFEE


def test_a_sticker_forms_is_placed_and_is_saved(visit, tiny):
    page, model = visit.page, advnoise.load_model(tiny)
    visit.turn_off_automatic_runs()
    visit.tab("Stickers")
    visit.press("Make a sticker")
    expect(page.locator("#sticker circle").nth(1)).to_be_attached()
    visit.press("Stop")
    visit.shows("#sticker", "A sticker of random noise turned")
    visit.shows("#sticker", "simulated")

    saved = {}
    for kind in "PNG", "PDF":
        with page.expect_download() as download:
            page.get_by_role("link", name=f"Save as {kind}").click()
        saved[kind] = download.value.path()
    sticker = Image.open(saved["PNG"])
    assert np.asarray(sticker)[0, 0, 3] == 0
    assert saved["PDF"].read_bytes().startswith(b"%PDF")

    def shows_the_verdict_on(photo, size):
        x, y = map(float, page.evaluate("advnoise.shown('sticker_place')").split())
        assert abs(x - 0.4) + abs(y - 0.25) < 0.02
        picture = pasted(sticker, photo, [model.preprocess], x, y, size)
        first = advnoise.classify(picture, model)[0]
        visit.shows("#sticker-verdict", f'"{first.label}" at {percent(first.probability)}')
        with page.expect_download() as download:
            visit.press("Download this picture")
        assert Image.open(download.value.path()).tobytes() == picture.tobytes()

    frame = page.locator("#sticker-pad .frame")
    box = frame.bounding_box()
    frame.click(position={"x": 0.4 * box["width"], "y": 0.25 * box["height"]})
    shows_the_verdict_on(CAT, 0.32)
    visit.number("Sticker size").fill("0.15")
    shows_the_verdict_on(CAT, 0.15)
    visit.press("coffee")
    shows_the_verdict_on(COFFEE, 0.15)

    visit.aim("any other class")
    expect(frame).to_be_hidden()
    visit.press("Make a sticker")
    visit.shows("#sticker", "A sticker needs a target")

    visit.aim("goldfish")
    shows_the_verdict_on(COFFEE, 0.15)
    visit.press("Make a sticker")  # and leave it unfinished, which must not cost the first
    visit.shows("#sticker", "Iteration ")
    page.reload()
    visit.says("Press Run")
    visit.tab("Stickers")
    shows_the_verdict_on(COFFEE, 0.15)
