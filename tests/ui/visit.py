"""The page object with the tests' assertions. A visit fails on a script error or an outside URL."""

import re
from contextlib import contextmanager

from playwright.sync_api import expect

from benchmarks.page import PATIENCE_SECONDS, AppPage

LABELS = ["goldfish", "toaster", "zebra", "Pizza", "<b>bold</b> & co"]


class Visit(AppPage):
    def __init__(self, page, url, opens_with="Press Run"):
        super().__init__(page, url)
        self._opening, self._trouble = opens_with, []
        self.command = page.locator("#command textarea, #command input")

    def __enter__(self):
        local = (self.url, "data:", "blob:")
        self.page.on("request", lambda r: r.url.startswith(local) or self._trouble.append(r.url))
        self.page.on("pageerror", lambda error: self._trouble.append(error))
        self.page.on("filechooser", lambda _: None)  # catching dialogs takes a moment to start
        self.page.set_default_timeout(1000 * PATIENCE_SECONDS)
        self.page.goto(self.url)
        self.says(self._opening)
        return self

    def __exit__(self, *_):
        self.page.close()
        assert not self._trouble

    def slider(self, label):
        return self.page.get_by_label(f"range slider for {label}", exact=True)

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    @contextmanager
    def new_run(self):
        """Waits for the end of a run that starts inside, which may look just like the last."""
        expect(self.verdict.locator(".busy")).to_have_count(0)
        newest = self.page.locator("#details tr:nth-child(2) td:first-child")
        before = "".join(newest.all_inner_texts())
        yield
        expect(newest).to_have_text(re.compile(rf"^(?!{before}$)#\d+$"))
        self.ended()

    def says(self, text):
        expect(self.verdict).to_contain_text(text)

    def shows(self, part, text):
        expect(self.page.locator(part)).to_contain_text(text)

    def commands(self, pattern):
        expect(self.command).to_have_value(re.compile(pattern))

    def reached(self, command="advnoise"):
        self.commands(command)
        expect(self.verdict.locator(".good")).to_be_visible()

    def ended(self):
        expect(self.verdict.locator(".good, .bad")).to_be_visible()

    def download(self):
        with self.page.expect_download() as download:
            self.page.click("#download")
        return download.value.path()

    def column(self, part, heading):
        headings = self.page.locator(f"{part} th").all_inner_texts()
        cells = f"{part} td:nth-child({headings.index(heading) + 1})"
        return self.page.locator(cells).all_inner_texts()

    def draw(self, strokes, touch):
        """On the digit pad, through points that are shares of its side."""
        pad = self.page.locator("#digit-pad canvas")
        pad.scroll_into_view_if_needed()
        box, session = pad.bounding_box(), self.page.context.new_cdp_session(self.page)

        def finger(kind, *places):
            points = [{"x": x, "y": y} for x, y in places]
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

        for stroke in strokes:
            places = [(box["x"] + x * box["width"], box["y"] + y * box["width"]) for x, y in stroke]
            if touch:
                for number, place in enumerate(places):
                    finger("touchMove" if number else "touchStart", place)
                finger("touchEnd")
            else:
                self.page.mouse.move(*places[0])
                self.page.mouse.down()
                for place in places[1:]:
                    self.page.mouse.move(*place)
                self.page.mouse.up()
