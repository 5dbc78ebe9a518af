"""Opens the demo's page in Chromium, and saves its first screen as docs/page.png. It needs the `dev` extra."""

import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

command = [sys.executable, "-m", "vault_cli", "demo", "--ui", "--no-browser"]
with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo, sync_playwright() as playwright:
    try:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 1120, "height": 722}, device_scale_factor=1.5)
        tab.goto(demo.stdout.readline().strip())
        tab.get_by_role("heading", name="Memories").wait_for()
        tab.screenshot(path=Path(__file__).parent.parent / "docs" / "page.png")
    finally:
        demo.terminate()
