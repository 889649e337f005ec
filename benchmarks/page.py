"""The app's page object, for the browser benchmarks and the browser tests."""

from pathlib import Path

from playwright.sync_api import Locator, Page, ViewportSize, expect

LAPTOP = ViewportSize(width=1366, height=768)
PATIENCE_SECONDS = 90
"""For any one condition. On a quick machine only a failure waits that long."""

expect.set_options(timeout=1000 * PATIENCE_SECONDS)


class AppPage:
    def __init__(self, page: Page, url: str) -> None:
        self.page, self.url = page, url
        self.verdict, self.target = page.locator("#verdict"), page.locator("#target input")

    def open(self) -> None:
        self.page.goto(self.url)
        self.page.wait_for_selector("#pictures img")

    def number(self, label: str) -> Locator:
        return self.page.get_by_label(f"number input for {label}", exact=True)

    def box(self, label: str) -> Locator:
        return self.page.get_by_label(label)

    def tab(self, name: str) -> None:
        self.page.get_by_role("tab", name=name).click()

    def choose(self, label: str, option: str) -> None:
        self.page.get_by_label(label, exact=True).click()
        self.page.get_by_role("option", name=option, exact=True).click()
        self.page.get_by_label(label, exact=True).blur()
        expect(self.page.get_by_role("listbox")).to_have_count(0)  # it fades out

    def aim(self, text: str) -> None:
        self.target.click()
        self.page.keyboard.type(text)
        self.page.keyboard.press("Enter")
        expect(self.target).to_have_attribute("aria-expanded", "false")

    def upload(self, path: Path) -> None:
        self.page.locator("#photo input[type=file]").set_input_files(path)

    def wait_for_photo(self, path: Path) -> None:
        self.page.wait_for_selector(f"#pictures :text('{path.name}')")

    def turn_off_automatic_runs(self) -> None:
        self.box("Re-run when a setting changes").uncheck()
