"""Chromium, driven by Playwright."""

import os
import shutil
from pathlib import Path

import pytest

from earmark.domain.tenants import Role
from tests.support import needs, unavailable
from tests.support.commands import PATIENCE

AXE = Path(__file__).parents[2] / ".tools" / "axe" / "axe.min.js"
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session: Playwright's event loop would be in the way of other tests'."""
    needs("a browser")
    from playwright.sync_api import expect, sync_playwright

    names = (os.environ.get("EARMARK_TEST_CHROMIUM", "chromium"), "google-chrome")
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        unavailable("Chromium is not on the path; set EARMARK_TEST_CHROMIUM")
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        options = ["--disable-gpu", "--host-resolver-rules=MAP *.localhost 127.0.0.1"]
        yield playwright.chromium.launch(executable_path=program, args=options)


@pytest.fixture
def page(browser, request):
    """Fails the test on a script's error, an alert, a breach of the policy, or another host.

    An indirect parameter gives its time zone.
    """
    faults = []

    def hear(message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    def watch(request):
        if not request.url.startswith(("http://127.0.0.1:", "blob:", "data:")):
            faults.append(request.url)

    size, zone = {"width": 1280, "height": 800}, getattr(request, "param", "UTC")
    with browser.new_context(viewport=size, locale="en-US", timezone_id=zone) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.type), dialog.dismiss()))
        page.on("console", hear)
        page.on("request", watch)
        yield page
    assert faults == []


def sign_in(page, api, at="/calls", tenant="acme", role=Role.WRITE):
    """For the tenant None, as the operator."""
    page.goto(f"{api.url}/#{at}")
    page.get_by_label("Your key").fill(api.key(tenant, role))
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("navigation", name="Main").wait_for()


def inspect(page, name):
    """No serious finding by axe-core and no sideways scrolling: wide and light, narrow and dark.

    With SCREENSHOTS set to a folder, both views are saved there.
    """
    if not AXE.is_file():
        unavailable("axe-core is not in .tools/axe; .ci/run fetches it")
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE.read_text())
    for scheme, width in (("dark", 360), ("light", 1280)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 800})
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{name}-{scheme}.png"))
        findings = page.evaluate("axe.run({resultTypes: ['violations'], preload: false})")
        assert [
            (found["id"], [node["html"] for node in found["nodes"][:3]])
            for found in findings["violations"]
            if found["impact"] in ("serious", "critical")
        ] == [], scheme
        assert page.evaluate("document.documentElement.scrollWidth") <= width
