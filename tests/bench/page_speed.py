"""How long the owner's page takes in Chromium, from a click or a key until the new screen is drawn."""

import time

import common
from browser import launch_options, page_command, settle
from playwright.sync_api import sync_playwright

DRAWN = "() => new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def timed(tab, do):
    started = time.perf_counter()
    with tab.expect_response("**/show", timeout=300_000):
        do()
    settle(tab)
    tab.evaluate(DRAWN)
    return time.perf_counter() - started


def click(tab, selector):
    """Without Playwright's wait for the element to stand still."""
    return timed(tab, lambda: tab.locator(selector).first.dispatch_event("click"))


def measure(tab, questions):
    yield "The next page", [click(tab, "#older") for _ in range(30)]
    yield "The last page, and the first", [click(tab, each) for each in ("#oldest", "#newest") * 10]
    yield "Another kind", [timed(tab, lambda n=n: tab.select_option("#kind", index=n % 7)) for n in range(1, 15)]
    typed = [question[:length] for question in questions for length in (5, 15, 200)]
    yield "A search, with its pause", [timed(tab, lambda each=each: tab.fill("#words", each)) for each in typed]
    click(tab, ".side a[href='/memories']")
    seconds = []
    for action in ("pin", "unpin") * 5:
        tab.locator(".rows input").first.check()
        seconds.append(click(tab, f"[data-action={action}]"))
    yield "A pin, and the list again", seconds
    for screen in ("review", "agents", "overview"):
        yield screen.capitalize(), [click(tab, f".side a[href='/{screen}']") for _ in range(6)]


def main():
    given = common.arguments(__doc__, size={"type": int, "default": 100_000})
    home = common.vault_of(given, given.size)
    with page_command("ui", "--no-browser", "--home", home) as (_, link), sync_playwright() as playwright:
        tab = playwright.chromium.launch(**launch_options(given.scratch)).new_page()
        common.header("", "The first time, ms", "Then: median", "p95")
        common.row("From the link to the list", f"{1000 * timed(tab, lambda: tab.goto(link)):,.0f}", "", "")
        for name, (first, *rest) in measure(tab, common.questions(given.locomo)[:15]):
            common.row(name, *(f"{each:,.0f}" for each in (1000 * first, *common.spread(rest))))


if __name__ == "__main__":
    main()
