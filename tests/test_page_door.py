"""Who gets into the owner's page, and how `ui` starts and ends."""

import json
import os
import re
import signal
import socket
import sys
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import psutil
import pytest
from browser import IDLE_SECONDS, page_command, site_of
from support import failure, on_terminal, posix_only, wait_for

from vault.base.settings import Settings
from vault.page import door, routes
from vault.page.site import KEY_HEADER, MOST_BODY_BYTES

SECRET = "The xqmemory is here"


@pytest.fixture
def http():
    with httpx2.Client(trust_env=False, timeout=60) as client:
        yield client


@pytest.fixture
def site(vault, clock):
    vault.store(SECRET)
    with site_of(Settings.from_environment()._replace(clock=clock)) as running:
        yield running


class Entered:
    """What the page's script has once it has followed a link."""

    def __init__(self, http, link):
        self.http, self.origin = http, f"http://{urlsplit(link).netloc}"
        self.key = re.search('data-key="(.+?)"', http.get(link).raise_for_status().text)[1]

    def post(self, path="/show", headers=None, **fields):
        given = {"Origin": self.origin, KEY_HEADER: self.key, **(headers or {})}
        return self.http.post(self.origin + path, data=fields, headers={k: v for k, v in given.items() if v})


def test_a_link_works_once_and_soon_expires(site, http, clock):
    link = site.new_link()
    assert http.get(link[:-1]).status_code == 403
    assert http.get(link, headers={"Sec-Purpose": "prefetch"}).status_code == 403
    first = Entered(http, link)
    assert SECRET in first.post().text
    again = http.get(link)
    assert again.status_code == 403
    assert 'data-key=""' in again.text
    assert http.get(link.rpartition("/")[0] + "/").status_code == 403

    replaced, late = site.new_link(), site.new_link()
    assert http.get(replaced).status_code == 403
    clock.shift += door.LINK_SECONDS
    assert http.get(late).status_code == 403
    assert first.post().status_code == 200
    Entered(http, site.new_link())
    assert first.post().status_code == 401


def test_nothing_is_read_or_changed_without_the_key_and_no_cookie_or_token_stands_for_it(site, http, vault):
    page, token = Entered(http, site.new_link()), vault.create_token()["token"]
    id = vault.list_memories().memories[0].id
    assert not http.cookies
    for key in (None, token, page.key[:-1], "é".encode()):
        headers = {KEY_HEADER: key, "Authorization": f"Bearer {token}", "Cookie": f"key={page.key}"}
        for path in (*routes.BY_PATH, "/lock"):
            assert page.post(path, headers, action="forget", id=id).status_code == 401
    assert http.get(f"{page.origin}/enter/{token}").status_code == 403
    for path in ("/", "/show", f"/memories/{id}", f"/do?action=forget&id={id}", "/static/../site.py"):
        assert http.get(page.origin + path, headers={KEY_HEADER: page.key}).text == http.get(page.origin).text
    assert "xqmemory" not in http.get(page.origin).text
    assert SECRET in page.post().text


def test_host_and_origin_are_checked_and_only_loopback_is_listened_on(site, http, vault):
    link = site.new_link()
    port = urlsplit(link).port
    for host in ("rebound.example", f"rebound.example:{port}", f"127.0.0.1:{port + 1}", "127.0.0.1"):
        assert http.get(link, headers={"Host": host}).status_code == 421
    page, id = Entered(http, link), vault.list_memories().memories[0].id
    for origin in (None, "null", f"http://127.0.0.1:{port + 1}", f"https://127.0.0.1:{port}", f"{page.origin}.example"):
        refused = page.post("/do", {"Origin": origin}, action="forget", id=id)
        assert refused.status_code == 403
        assert not any(name.startswith("access-control") for name in refused.headers)
    assert http.options(f"{page.origin}/do", headers={"Origin": page.origin}).status_code == 405
    assert SECRET in page.post().text
    listening = [each.laddr for each in psutil.Process().net_connections() if each.status == psutil.CONN_LISTEN]
    assert [address.ip for address in listening if address.port == port] == ["127.0.0.1"]


def test_every_reply_forbids_caching_framing_and_all_that_is_from_elsewhere(site, http):
    page = Entered(http, site.new_link())
    paths = ("/", "/page.js", "/page.css", "/icon.svg", "/enter/spent")
    for reply in [page.post(), page.post(headers={KEY_HEADER: "x"}), *(http.get(page.origin + each) for each in paths)]:
        policy = dict(rule.split(" ", 1) for rule in reply.headers["content-security-policy"].split("; "))
        assert set(policy.values()) == {"'none'", "'self'"}
        assert {policy[name] for name in ("default-src", "frame-ancestors", "form-action", "base-uri")} == {"'none'"}
        assert reply.headers["cache-control"] == "no-store"
        assert reply.headers["x-content-type-options"] == "nosniff"


def test_it_locks_after_idle_time_which_only_the_owners_activity_puts_off(site, http, clock):
    page = Entered(http, site.new_link())
    for path in ("/show", "/active", "/pulse"):
        clock.shift += IDLE_SECONDS * 0.6
        assert not page.post(path).json().get("locked")
    clock.shift += IDLE_SECONDS * 0.6
    assert page.post().status_code == 401
    assert page.post("/active").json() == {"locked": True}
    clock.shift = 0
    assert page.post().status_code == 401


def test_bad_requests_get_a_cause_and_a_remedy(site, http, vault):
    page = Entered(http, site.new_link())
    assert page.post("/do", action="add", text="x" * MOST_BODY_BYTES).status_code == 413
    for fields, cause in [
        ({"url": "/nowhere"}, "no such screen"),
        ({"url": "/memories/ffff"}, "is not found"),
        ({"url": "/conversations/<b>"}, "not an id"),
        ({"url": "/memories", "state": "odd"}, "not a known state"),
        ({"action": "recovery_code"}, "no such action"),
        ({"action": "offer", "offer": "old"}, "no longer on offer"),
        ({"action": "forget"}, "No memory is chosen"),
        ({"action": "add", "text": "x" * 70_000}, "too long"),
    ]:
        assert cause in page.post("/do" if "action" in fields else "/show", **fields).json()["error"]
    assert vault.status()["memories"] == 1


@posix_only
def test_ui_prints_its_link_first_gives_another_on_enter_and_ends_with_ctrl_c(vault, http):
    vault.store(SECRET)
    with page_command("ui", "--no-browser") as (process, link):
        page = Entered(http, link)
        assert SECRET in page.post(url="/memories", words="xqmemory").text.replace("<mark>", "").replace("</mark>", "")
        process.stdin.write("\n")
        process.stdin.flush()
        assert SECRET in Entered(http, process.stdout.readline().strip()).post().text
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0
        said = process.stdout.read() + process.stderr.read()
    assert "xqmemory" not in said
    assert "Traceback" not in said
    with pytest.raises(httpx2.ConnectError):
        page.post()


@posix_only
def test_the_browser_gets_the_link_through_a_private_file_and_not_on_its_command_line(http, tmp_path):
    noted, browser = tmp_path / "arguments.json", tmp_path / "browser"
    browser.write_text(f"#!{sys.executable}\nimport json, sys\nopen({str(noted)!r}, 'w').write(json.dumps(sys.argv))")
    browser.chmod(0o700)
    with page_command("ui", env={**os.environ, "BROWSER": str(browser)}) as (_, link):
        wait_for(lambda: noted.exists() and noted.read_text())
        _, given = json.loads(noted.read_text())
        file = Path(urlsplit(given).path)
        assert link.rpartition("/")[2] not in given
        assert link in file.read_text()
        assert file.parent.stat().st_mode & 0o077 == 0
        Entered(http, link)
        wait_for(lambda: not file.parent.exists())


@posix_only
def test_a_passphrase_vault_asks_on_the_terminal_at_the_start_and_for_each_new_link(
    passphrase, cheap_passphrases, monkeypatch, vault
):
    vault.init("passphrase")
    monkeypatch.delenv("MEMSEAL_PASSPHRASE_FILE")
    assert failure("ui", "--no-browser")["code"] == "locked"
    answers = [
        ("Passphrase", "correct horse\n"),
        ("Ctrl-C ends", "\n"),
        ("Passphrase", "wrong\n"),
        ("help:", "\n"),
        ("Passphrase", "\x04"),
        ("Enter", "\n"),
        ("Passphrase", "correct horse\n"),
        ("Ctrl-C ends", signal.SIGINT),
    ]
    shown = on_terminal("ui", "--no-browser", answers=answers)
    assert re.findall("Passphrase|/enter/", shown) == ["Passphrase", "/enter/", *["Passphrase"] * 3, "/enter/"]


def test_a_port_that_is_taken_and_a_bad_idle_time_are_clear_errors():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in failure("ui", "--no-browser", "--port", taken.getsockname()[1])["help"]
    for idle in ("soon", "0s", "3d"):
        assert failure("ui", "--no-browser", "--idle", idle)["code"] == "invalid_input"


def test_every_screen_of_the_demo_is_served(http, tmp_path, monkeypatch):
    """With no browser, so that it also runs where there is none."""
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with page_command("demo", "--ui", "--no-browser") as (_, link):
        page = Entered(http, link)
        for url, text in [
            ("/memories", "価格は税込み"),
            ("/conversations", "Claude Code"),
            ("/review", "Temporal"),
            ("/agents", "Thursdays"),
            ("/overview", "Meilisearch"),
        ]:
            assert text in page.post(url=url).json()["screen"]
