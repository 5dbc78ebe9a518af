"""Real parts for the tests: the command, MCP clients, and a look inside a vault with its key."""

import json
import os
import random
import secrets
import select
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from pathlib import Path

import preloaded
import psutil
import pytest

from vault.contact import addresses
from vault.store.salvage import Pages

MEMSEAL = [sys.executable, "-m", "vault_cli"]
ROOT = Path(__file__).parent.parent
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and signals")
windows_only = pytest.mark.skipif(os.name != "nt", reason="needs Windows")


class Clock:
    """The real time, plus a shift that a test controls."""

    def __init__(self):
        self.shift = 0.0

    def __call__(self):
        return time.time() + self.shift

    def advance(self, days):
        self.shift += days * 86_400


def missing(what):
    """CI installs everything, so there a missing part is a failure."""
    (pytest.fail if os.environ.get("REQUIRE_ALL_PARTS") else pytest.skip)(f"{what} is not installed")


def program(name):
    return shutil.which(name) or missing(name)


def fake_token():
    return "ghp_" + secrets.token_hex(18)


def bare_environment(user_home):
    """The least that a host gives its servers."""
    if os.name == "posix":
        return {"HOME": str(user_home)}
    return {"USERPROFILE": str(user_home), "SYSTEMROOT": os.environ["SYSTEMROOT"], "PATH": os.environ["PATH"]}


def command_line(arguments, env):
    """Hooks and servers import as little as they can, and the page gets signals, so they are never preloaded."""
    words = list(map(str, arguments))
    stand_in = None if {"hook", "serve", "ui"}.intersection(words) else preloaded.command(env)
    return [*(stand_in or MEMSEAL), *words]


def run(*arguments, stdin="", env=None, **options):
    env = {name: value for name, value in {**os.environ, **(env or {})}.items() if value is not None}
    return subprocess.run(
        command_line(arguments, env),
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        env=env,
        timeout=180,
        **options,
    )


def data(*arguments, **options):
    """The `data` of a command that must succeed."""
    done = run("--json", *arguments, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    reply = json.loads(done.stdout)
    assert reply.keys() == {"ok", "data"}
    assert reply["ok"] is True
    return reply["data"]


def failure(*arguments, **options):
    """The `error` of a command that must fail, with its exit status added."""
    done = run("--json", *arguments, **options)
    reply = json.loads(done.stdout)
    assert done.returncode != 0
    assert reply["ok"] is False
    assert "Traceback" not in done.stderr
    assert reply["error"].keys() == {"code", "message", "help"}
    assert all(reply["error"].values())
    return {**reply["error"], "status": done.returncode}


def on_terminal(*arguments, answers=()):
    """Everything that a terminal would show. Each answer is a prompt to wait for, and then text or a signal."""
    import pty

    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        command_line(arguments, os.environ), stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True
    )
    os.close(theirs)
    shown, answered, answers = b"", 0, list(answers)
    with suppress(OSError):
        while select.select([ours], [], [], 60)[0] and (chunk := os.read(ours, 4096)):
            shown += chunk
            if answers and answers[0][0].encode() in shown[answered:]:
                time.sleep(0.5)  # switching a terminal's mode discards what was typed ahead
                answer = answers.pop(0)[1]
                if isinstance(answer, int):
                    process.send_signal(answer)
                else:
                    os.write(ours, answer.encode())
                answered = len(shown)
    os.close(ours)
    process.wait(30)
    return shown.decode()


@contextmanager
def http_server(*arguments):
    """Yields its address."""
    command = [*MEMSEAL, "serve", "--http", "--port", "0", *map(str, arguments)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process.stderr.readline().split()[1].rstrip(";")
        finally:
            process.kill()


def http_post(http, url, token, method, params=None, headers=None):
    headers = {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream", **(headers or {})}
    return http.post(url, json={"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}}, headers=headers)


def http_call(http, url, token, tool, /, **arguments):
    response = http_post(http, url, token, "tools/call", {"name": tool, "arguments": arguments})
    return _reply_in(response.raise_for_status().json()["result"])


def _reply_in(result):
    if result.get("isError"):
        raise ToolError(result["content"][0]["text"])
    return result["structuredContent"]


@asynccontextmanager
async def sdk_client(*arguments, command=(*MEMSEAL, "serve"), env=None, **options):
    from mcp import Client, StdioServerParameters

    server = StdioServerParameters(
        command=command[0], args=[*command[1:], *arguments], env={**os.environ, **(env or {})}
    )
    async with Client(server, **options) as client:
        yield client


class ToolError(Exception):
    pass


class Server:
    """A server spoken to in raw JSON-RPC lines, as a host on an older revision would."""

    def __init__(self, *arguments, command=(*MEMSEAL, "serve"), env=None, revision="2025-06-18", name="raw", **options):
        pipe = subprocess.PIPE
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 - a pipe that nobody reads holds only 4 KiB on Windows
        self.process = subprocess.Popen(
            [*command, *map(str, arguments)], stdin=pipe, stdout=pipe, stderr=self._errors, env=env, **options
        )
        self.notifications, self._id = [], 0
        hello = {"protocolVersion": revision, "capabilities": {}, "clientInfo": {"name": name, "version": "1"}}
        self.greeting = self.request("initialize", hello)["result"]
        self.send({"method": "notifications/initialized"})

    def send(self, message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def request(self, method, params=None):
        self._id += 1
        self.send({"id": self._id, "method": method, "params": params or {}})
        while "id" not in (message := json.loads(self.process.stdout.readline())):
            self.notifications.append(message["method"])
        return message

    def tools(self):
        return self.request("tools/list")["result"]["tools"]

    def call(self, tool, /, **arguments):
        return _reply_in(self.request("tools/call", {"name": tool, "arguments": arguments})["result"])

    def read(self, uri):
        return self.request("resources/read", {"uri": uri})["result"]["contents"][0]["text"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            self.process.communicate(timeout=30)
            self._errors.seek(0)
            self.stderr = self._errors.read().decode()
        finally:
            self.process.kill()
            self._errors.close()


def residents(folder):
    """The addresses of the residents of every home folder in `folder`, living or not."""
    return list(filter(None, map(addresses.read, folder.glob("**/.config/memseal/residents/*.json"))))


def is_alive(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def is_left_behind(address):
    """Whether the folder of a resident's socket, or on Windows its pipe, is still there."""
    if os.name == "posix":
        return Path(address.socket).parent.exists()
    with suppress(FileNotFoundError), open(address.socket, "rb"):  # noqa: PTH123 - pathlib takes a pipe for a share
        return True
    return False


def commands_with(text):
    """The command lines of the running processes that have `text` in theirs."""
    commands = [" ".join(each.info["cmdline"] or []) for each in psutil.process_iter(["cmdline"])]
    return [command for command in commands if text in command]


def end_residents(folder):
    """Those that a test's servers and hooks have started would otherwise stay for a minute."""
    for address in residents(folder):
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(address.pid)
            if "vault.resident" in " ".join(process.cmdline()):
                process.kill()
        address.remove_socket()


def store_of(vault):
    return vault._context.store


def texts(result):
    return [memory.text for memory in result.memories]


def everything(vault):
    """The texts of all active memories, sorted."""
    return sorted(texts(vault.list_memories(limit=1000, all_projects=True)))


def import_texts(vault, items):
    """Quicker than storing them one by one. An item is a text or a line of JSON Lines."""
    path = Path(f"{secrets.token_hex(4)}.jsonl")
    lines = (json.dumps({"text": item} if isinstance(item, str) else item) for item in items)
    path.write_text("\n".join(lines), encoding="utf-8")
    return vault.import_file(path)


def decrypted(vault):
    """All that the key reveals: every table, every unsealed part, and every page of the file and its log."""
    with store_of(vault).reading() as tx:
        found = [part or b"" for _, record in tx.records() for part in record]
        for space, key, sealed in tx.db.execute("SELECT space, key, sealed FROM local").fetchall():
            found.append(json.dumps(tx.local.open(space, key, sealed), ensure_ascii=False).encode())
        for table in tx.column("SELECT name FROM sqlite_master WHERE type = 'table'"):
            rows = tx.db.execute(f"SELECT * FROM {table}")
            found += [value if isinstance(value, bytes) else str(value).encode() for row in rows for value in row]
        key = tx.seals.key
    with ExitStack() as stack:
        # Closing a file drops this process's locks on it, so another process makes the copies that are read.
        folder = Path(f"copy-{secrets.token_hex(4)}")
        copy = "import shutil, sys; shutil.copytree(*sys.argv[1:], ignore=shutil.ignore_patterns('*-shm', '*.lock'))"
        subprocess.run([sys.executable, "-ISc", copy, store_of(vault).home, folder], check=True)
        pages = Pages(folder / "absent", key, stack)
        for path, start, step in ((folder / "vault.db", 0, 4096), (folder / "vault.db-wal", 56, 4120)):
            if path.exists():
                file = stack.enter_context(path.open("rb"))
                for offset in range(start, path.stat().st_size - 4095, step):
                    pages.places[1] = file, offset
                    found.append(pages.read(1))
    return b"\n".join(found)


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)


_SUBJECTS = (
    "billing search gateway scheduler dashboard importer mailer checkout inventory reporting archive chat".split()
)
_PEOPLE = "Dana Omar Priya Lucas Mei Tomas Aisha Henrik Sofia Kwame Yuki Elena".split()
_THINGS = (
    "retries timeouts logging caching pagination backups alerts metrics migrations quotas fixtures webhooks indexes "
    "sessions uploads translations permissions thumbnails exports queues"
).split()
_PASTIMES = "hiking pottery chess baking sailing birdwatching cycling gardening climbing knitting jazz origami".split()
_PLACES = "Lisbon Oslo Nairobi Kyoto Quito Porto Tallinn Hanoi Perth Denver Ghent Tunis".split()
_SHAPES = (
    "The {s} service handles {t} in module {n}, which {p} maintains",
    "{p} asked that {t} in the {s} service be reviewed before sprint {n}",
    "We moved {t} out of {s} after incident {n} slowed the {u}",
    "{p} spent a weekend in {c} for {h} and came back with {n} photos",
    "In the {s} repository, {t} and {u} are covered by {n} tests",
    "{p} from the {c} office prefers to discuss {t} in ticket {n} rather than on a call",
    "The budget for {t} on the {s} team is {n} hours this quarter",
    "{p} and {q} meet on floor {n} in {c} to talk about {h}",
)


def filler(count, seed=1):
    """Distinct, plausible memories about nothing that a test asks for."""
    pick, made = random.Random(seed), {}
    while len(made) < count:
        lists = {"s": _SUBJECTS, "p": _PEOPLE, "q": _PEOPLE, "t": _THINGS, "u": _THINGS, "h": _PASTIMES, "c": _PLACES}
        words = {name: pick.choice(choices) for name, choices in lists.items()}
        made[pick.choice(_SHAPES).format(n=pick.randrange(2, 999), **words)] = None
    return list(made)


def key_files(user_home):
    return list(user_home.rglob("*.key"))


def tamper(vault, statement):
    with store_of(vault).writing() as tx:
        tx.db.execute(statement)
