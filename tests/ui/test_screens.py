"""Small screens, the keyboard, and the ways in which a photo can come."""

from playwright.sync_api import expect

from advnoise.options import Options
from tests.support import COFFEE

_HAND_OVER = """(target, [kind, names, bytes, text]) => {
    const transfer = new DataTransfer();
    for (const name of names) transfer.items.add(new File([new Uint8Array(bytes)], name));
    if (text) transfer.setData('text/plain', text);
    const how = {bubbles: true, cancelable: true, dataTransfer: transfer, clipboardData: transfer};
    return target.dispatchEvent(new (kind === 'drop' ? DragEvent : ClipboardEvent)(kind, how));
}"""


def test_phones_and_tablets_keep_the_verdict_in_view(visit, tmp_path):
    page = visit.page
    (tmp_path / "notes.png").write_text("no picture")
    for width, height in [(390, 720), (768, 1024), (1024, 600)]:
        page.set_viewport_size({"width": width, "height": height})
        visit.upload(tmp_path / "notes.png")
        visit.says("not a picture")
        expect(visit.verdict).to_be_in_viewport(ratio=1)
        visit.press("cat")
        visit.reached()
        page.click("#run")
        for part in ("#verdict", "#download", "#stop", "#pictures"):
            expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
        page.locator("#credits").scroll_into_view_if_needed()
        expect(visit.verdict).to_be_in_viewport(ratio=0.99)
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_tab_shows_only_what_acts_on_it(visit):
    page = visit.page
    parts = {"Threshold": visit.number("Threshold"), "Iterations": visit.number("Iterations")}
    names = "photo", "target", "stop", "format", "survive", "run", "verdict", "download"
    parts |= {name: page.locator(f"#{name}") for name in names}
    scene = {"photo", "target", "stop"}
    shown = {tab: set(parts) for tab in ("Does it hold?", "Why it works", "Explore")}
    shown |= {"Compare": {*scene, "Threshold", "format", "survive"}, "A defence": set()}
    for tab, expected in (shown | {"Stickers": scene}).items():
        visit.tab(tab)
        for name, part in parts.items():
            expect(part).to_be_visible(visible=name in expected)
    visit.aim("giraffe")
    expect(visit.verdict.get_by_text("No class is called")).to_be_visible()


def test_a_whole_run_works_by_keyboard(visit):
    page, keys = visit.page, visit.page.keyboard

    def tab_to(selector):
        for _ in range(50):
            keys.press("Tab")
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
        raise AssertionError(f"Tab never gets to {selector}")

    tab_to("#photo button")
    with page.expect_file_chooser() as dialog:
        keys.press("Enter")
    dialog.value.set_files(COFFEE)
    tab_to("#target input")
    keys.type("toastr")
    keys.press("Enter")
    expect(visit.target).to_have_value("toaster")
    tab_to("[aria-label='range slider for Iterations']")
    expect(page.get_by_role("listbox")).to_have_count(0)  # of the two menus on the way
    keys.press("ArrowLeft")
    fewer = Options.checked(True).iterations - 1
    visit.reached(f"coffee.png --target toaster .*--iterations {fewer}")
    tab_to("#run")
    with visit.new_run():
        keys.press("Enter")
    tab_to("#download")
    with page.expect_download() as download:
        keys.press("Enter")
    assert download.value.suggested_filename == "coffee.adv.png"


def test_a_photo_can_be_dropped_pasted_or_taken(visit):
    page, picture = visit.page, list((COFFEE.parent / "rocket.jpg").read_bytes())
    visit.turn_off_automatic_runs()
    for kind, part in [("drop", "#pictures"), ("paste", "body")]:
        page.locator(part).evaluate(_HAND_OVER, [kind, [f"{kind}.jpg", "more.jpg"], picture])
        visit.commands(f"attack {kind}.jpg")
        visit.shows("#pictures", f"Original: {kind}.jpg")
        visit.shows("#photo", f'of 2, "{kind}.jpg" was taken')
    left_to_the_box = visit.target.evaluate(_HAND_OVER, ["paste", ["cells.png"], picture, "zebra"])
    assert left_to_the_box
    drop = {"type": "drop", "x": 600, "y": 300}
    drop["data"] = {"items": [], "files": [str(COFFEE.parent)], "dragOperationsMask": 1}
    session = page.context.new_cdp_session(page)
    for kind in "dragEnter", "dragOver", "drop":
        session.send("Input.dispatchDragEvent", drop | {"type": kind})
    visit.shows("#photo", '"assets" is a folder')
    visit.commands("attack paste.jpg")
    with page.expect_file_chooser() as dialog:
        page.locator("#photo .camera").dispatch_event("click")  # shown on touch screens only
    assert dialog.value.element.get_attribute("capture") == "environment"
