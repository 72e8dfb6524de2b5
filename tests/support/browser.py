"""A real headless Chromium. Import the fixtures: `from support.browser import browser, page  # noqa: F401`."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from support.daemon import PATIENCE

NAMES = ("chromium", "chromium-browser", "google-chrome", "chrome")
# Without these Chromium calls its maker's hosts as it starts.
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
# Each new window would draw an address bar that nobody sees, which takes longer than most tests. This list replaces
# playwright's own, so it repeats the features that reach the network or hold back a page.
UNUSED_FEATURES = (
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,InitialWebUI,PreloadTopChromeWebUI,"
    "SpareRendererForSitePerProcess,MediaRouter,DialMediaRouteProvider,OptimizationHints,Translate,HttpsUpgrades,"
    "AutofillServerCommunication,PaintHolding,DestroyProfileOnBrowserClose,AvoidUnnecessaryBeforeUnloadCheckSync"
)


@pytest.fixture(scope="module")
def browser():
    """For a module and no longer, since playwright keeps an event loop running in this thread."""
    program = next(filter(None, map(shutil.which, (os.environ.get("CHROMIUM") or NAMES[0], *NAMES))), None)
    if program is None:
        reason = "The browser tests need Chromium: put it on PATH (apt install chromium), or set CHROMIUM to it."
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
    expect.set_options(timeout=PATIENCE * 500)
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(
            executable_path=program, args=[*QUIET, f"--disable-features={UNUSED_FEATURES}"]
        )
        yield launched
        launched.close()


@contextmanager
def open_page(browser, **options):
    """A page whose `requested` lists every URL it asked for. An uncaught error or a breach of its policy fails."""
    context = browser.new_context(**{"viewport": {"width": 1280, "height": 900}} | options)
    context.set_default_timeout(PATIENCE * 500)
    opened = context.new_page()
    faults, opened.requested = [], []
    opened.on("pageerror", lambda error: faults.append(error.stack or error.message))
    opened.on("console", lambda said: faults.append(said.text) if _is_fault(said) else None)
    opened.on("request", lambda request: opened.requested.append(request.url))
    try:
        yield opened
    finally:
        context.close()
    assert not faults, "\n".join(faults)


def _is_fault(said):
    """A refusal from the API is logged too, but is the page's to explain."""
    return said.type == "error" and not said.text.startswith("Failed to load resource")


@pytest.fixture
def page(browser):
    with open_page(browser) as opened:
        yield opened
