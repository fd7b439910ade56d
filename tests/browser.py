"""Pages in a real browser. Tests skip without Chromium, unless METERLENS_TEST_ALL is set."""

import os
import shutil
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from playwright.sync_api import Page, sync_playwright

NAMES = ("chromium", "chromium-browser", "google-chrome", "chrome", "msedge")


@dataclass
class Visit:
    page: Page
    problems: list[str] = field(default_factory=list)
    """Console errors and warnings, uncaught exceptions and alerts."""
    requests: list[str] = field(default_factory=list)


@contextmanager
def chromium():
    path = next(filter(None, map(shutil.which, NAMES)), None)
    if path is None:
        if os.environ.get("METERLENS_TEST_ALL"):
            pytest.fail("Chromium is not on PATH")
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        try:
            yield browser
        finally:
            browser.close()


def visit(browser, address):
    """Open a file or an address at 1366×768, and note what goes wrong and what is fetched."""
    seen = Visit(browser.new_page(viewport={"width": 1366, "height": 768}))

    def on_console(message):
        if message.type in ("error", "warning"):
            seen.problems.append(message.text)

    def on_dialog(dialog):
        seen.problems.append(f"alert: {dialog.message}")
        dialog.dismiss()

    seen.page.on("console", on_console)
    seen.page.on("dialog", on_dialog)
    seen.page.on("pageerror", lambda error: seen.problems.append(str(error)))
    seen.page.on("request", lambda request: seen.requests.append(request.url))
    seen.page.goto(address.resolve().as_uri() if isinstance(address, Path) else address)
    return seen


def check_report(browser, path):
    """Assert that a report opens with no error and no request, and draws every chart.

    The first detail, if there is one, is opened and held to the same. Returns the visit.
    """
    seen = visit(browser, path)
    page = seen.page
    page.wait_for_selector("body[data-ready]")
    _assert_drawn(page.locator("main"))
    if page.locator("template").count():
        page.evaluate("openDetail(0)")
        _assert_drawn(page.locator("dialog"))
        page.keyboard.press("Escape")
    assert seen.problems == []
    assert seen.requests == [page.url]
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    return seen


def _assert_drawn(part):
    for chart in part.locator("figure.chart").all():
        assert chart.locator(".plot svg path, .plot canvas").count(), chart.inner_text()
