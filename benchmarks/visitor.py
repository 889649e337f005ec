"""One visit to the app in Chromium, which sets a feature up and times it."""

from collections.abc import Sequence
from pathlib import Path

from playwright.sync_api import Browser

from advnoise.models.catalogue import TITLES

TABS_AND_ENDS = {
    "run": ("Explore", "#verdict .good"),
    "boundary": ("Why it works", "#boundary a"),
    "sticker": ("Stickers", "#sticker-pad .frame"),
}

# Timed inside the page: polling from outside would take the cores from the run.
_CLICK_AND_WAIT = """([button, end]) => new Promise(resolve => {
    const start = performance.now();
    let began = false;
    new MutationObserver((_, observer) => {
        const busy = !!document.querySelector('.busy');
        began ||= busy;
        if (began && !busy && document.querySelector(end)) {
            observer.disconnect();
            resolve((performance.now() - start) / 1000);
        }
    }).observe(document.body, {subtree: true, childList: true, attributes: true});
    document.querySelector(button).click();
})"""


class Visitor:
    """Takes the library's options, and leaves a first result on the page."""

    def __init__(
        self,
        browser: Browser,
        url: str,
        photo: Path,
        target: str | None,
        model: Sequence[str],
        method: str = "minimal",
        survive: str | None = None,
    ) -> None:
        self._page = page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.set_default_timeout(300_000)
        page.goto(url)
        page.wait_for_selector("#pictures img")
        page.get_by_label("Re-run when a setting changes").uncheck()
        self._choose("Model", TITLES[model[0]])
        for further in model[1:]:
            self._choose("Also fool", TITLES[further])
        page.click("#target input")
        page.keyboard.type(target or "any other class")
        page.keyboard.press("Enter")
        self._choose("Method", method)
        page.set_input_files("#photo input[type=file]", photo)
        page.wait_for_selector(f"#pictures :text('{photo.name}')")
        self._timed("run")  # loads the models
        if survive:
            page.get_by_label(f"Survive {survive}").check()

    def seconds_for(self, feature: str) -> float:
        """From the click to the end. The visit is then over."""
        with self._page:
            return self._timed(feature)

    def _timed(self, feature: str) -> float:
        tab, end = TABS_AND_ENDS[feature]
        self._page.get_by_role("tab", name=tab).click()
        button = "#run" if feature == "run" else f"#run-{feature}"
        self._page.wait_for_selector(button)
        self._page.wait_for_timeout(500)
        return self._page.evaluate(_CLICK_AND_WAIT, [button, end])

    def _choose(self, label: str, option: str) -> None:
        box = self._page.get_by_label(label, exact=True)
        box.click()
        self._page.get_by_role("option", name=option, exact=True).click()
        box.blur()
        self._page.get_by_role("listbox").wait_for(state="detached")
