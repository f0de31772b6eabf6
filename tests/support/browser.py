"""Chromium or Firefox, driven by Playwright."""

import contextlib
import os

from playwright.sync_api import sync_playwright

from .manual import EXAMPLES
from .places import program

_QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextlib.contextmanager
def browser_page(width=900, height=620, kind="chromium"):
    """`page.errors` holds what its scripts have thrown."""
    path = program(kind)
    with sync_playwright() as playwright:
        if kind == "chromium":
            browser = playwright.chromium.launch(executable_path=path, args=_QUIET)
        else:
            browser = playwright.firefox.launch(executable_path=path, channel="moz-firefox")
        page = browser.new_page(viewport={"width": width, "height": height})
        page.errors, page.is_chromium = [], kind == "chromium"
        page.on("pageerror", lambda error: page.errors.append(error))
        yield page
        browser.close()


def photograph(page, name):
    """MCP_WSGI_SCREENSHOTS names a folder for them. The manual's own are replaced."""
    if page.is_chromium and (folder := os.environ.get("MCP_WSGI_SCREENSHOTS")):
        in_the_manual = next(EXAMPLES.glob(f"*/{name}.png"), None)
        page.screenshot(path=in_the_manual or f"{folder}/{name}.png")
