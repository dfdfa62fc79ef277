"""The system's Chromium, for pages that are opened as files."""

import shutil
from contextlib import contextmanager

import pytest

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def chromium():
    sync_api = pytest.importorskip("playwright.sync_api")
    if not (
        path := next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    ):
        pytest.skip("Chromium is not installed")
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[*QUIET, "--disable-sync"])


def overflowing(tab):
    """The page, or any table in it, that would have to be scrolled sideways."""
    return tab.evaluate("""[document.documentElement, ...document.querySelectorAll(":has(> table)")]
        .filter(box => box.scrollWidth > box.clientWidth).map(box => box.outerHTML.slice(0, 100))""")
