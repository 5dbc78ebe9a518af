"""The owner's page in real Chromium. A console error, or a request to any other address, fails the test."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from support import MEMSEAL, missing

from vault.base import patience
from vault.base.settings import Settings
from vault.internal import InternalVault

IDLE_SECONDS = 900
BROWSERS = ("chromium", "chromium-browser", "google-chrome")
# The browser itself must not call home either.
FLAGS = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


def launch_options(home):
    path = next(filter(None, map(shutil.which, BROWSERS)), None) or missing("chromium")
    return {"executable_path": path, "args": FLAGS, "env": {**os.environ, "HOME": str(home)}}


@pytest.fixture(scope="module")
def playwright():
    """Not for the session: while it runs, no other event loop can on this thread."""
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as running:
        yield running


@pytest.fixture(scope="module")
def chromium(playwright, tmp_path_factory):
    with playwright.chromium.launch(**launch_options(tmp_path_factory.mktemp("browser"))) as browser:
        yield browser


@contextmanager
def watched(context, link):
    """Yields a tab that has followed the link, and then checks all that any tab has logged or asked for."""
    complaints, own = [], urlsplit(link).netloc
    context.on("console", lambda message: message.type == "error" and complaints.append(message.text))
    context.on("weberror", lambda error: complaints.append(error.error))
    context.on("request", lambda request: urlsplit(request.url).netloc != own and complaints.append(request.url))
    tab = context.new_page()
    tab.on(
        "dialog", lambda dialog: (dialog.type == "beforeunload" or complaints.append(dialog.message), dialog.accept())
    )
    tab.goto(link)
    tab.get_by_role("heading", name="Memories", exact=True).wait_for()
    yield tab
    assert complaints == []


@contextmanager
def site_of(settings):
    from vault.page.site import Site
    from vault.page.visit import Visit
    from vault_cli import hosts

    with InternalVault(settings, "page", patience.PAGE) as vault:
        site = Site(lambda: Visit(vault, hosts.checks), 0, IDLE_SECONDS, settings.clock)
        site.start()
        try:
            yield site
        finally:
            site.stop()


@pytest.fixture
def site():
    with site_of(Settings.from_environment(project="shop")) as running:
        yield running


@pytest.fixture
def tab(chromium, site):
    with chromium.new_context() as context, watched(context, site.new_link()) as entered:
        yield entered


@contextmanager
def page_command(*arguments, **options):
    """Yields the process of such as `memseal ui`, and the first line of its output."""
    pipe = subprocess.PIPE
    command = [*MEMSEAL, *map(str, arguments)]
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True, **options) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.kill()


def settle(tab):
    tab.wait_for_selector("body:not(:has([aria-busy]))")


def go_to(tab, screen):
    tab.get_by_role("navigation", name="Screens").get_by_role("link", name=screen).click()
    settle(tab)


def follow(tab, link):
    tab.get_by_role("main").get_by_role("link", name=link).first.click()
    settle(tab)


def press(tab, button):
    """The one in the dialog, if that is open."""
    within = tab.locator("dialog[open]") if tab.locator("dialog[open]").count() else tab
    within.get_by_role("button", name=button, exact=True).first.click()
    settle(tab)


def type_key(tab, key):
    tab.keyboard.press(key)
    settle(tab)
