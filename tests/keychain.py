"""A real keychain: a Secret Service on a private bus or, where that is asked for, Windows' Credential Manager."""

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from filelock import FileLock
from support import program, wait_for

BUS = """<busconfig><type>session</type><listen>unix:path={folder}/bus</listen><auth>EXTERNAL</auth>
<policy context="default"><allow send_destination="*"/><allow eavesdrop="true"/><allow own="*"/></policy></busconfig>"""
NOT_FOUND = 1168
SERVICE = "from keyring.backends.SecretService import Keyring; k = Keyring(); "


class Keychain:
    def __init__(self, folder, daemon):
        self.runtime, self._daemon = folder, daemon
        self.address = f"unix:path={folder}/bus"

    def python(self, code):
        env = {**os.environ, "DBUS_SESSION_BUS_ADDRESS": self.address}
        return subprocess.run(
            [sys.executable, "-c", SERVICE + code], env=env, capture_output=True, text=True, timeout=30
        )

    def entries(self):
        return int(
            self.python("print(len(list(k.get_preferred_collection().search_items({'service': 'memseal'}))))").stdout
        )

    def wipe(self):
        self.python("[item.delete() for item in k.get_preferred_collection().get_all_items()]").check_returncode()

    @contextmanager
    def hanging(self):
        self._daemon.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._daemon.send_signal(signal.SIGCONT)


class CredentialManager:
    """The user's own. It sees only those of memseal's entries that were made since it was."""

    def __init__(self):
        self._earlier = set()
        self._earlier = {entry["UserName"] for entry in self.listed()}

    def listed(self):
        import pywintypes
        import win32cred

        try:
            found = win32cred.CredEnumerate()
        except pywintypes.error as error:
            if error.winerror != NOT_FOUND:
                raise
            found = []
        ours = [entry for entry in found if entry["TargetName"].rpartition("@")[2] == "memseal"]
        return [entry for entry in ours if entry["UserName"] not in self._earlier]

    def entries(self):
        return len(self.listed())

    def wipe(self):
        import win32cred

        for entry in self.listed():
            win32cred.CredDelete(entry["TargetName"], entry["Type"])


@contextmanager
def of_this_system(monkeypatch):
    """This process and its children use it, and keep new keys in it."""
    with credential_manager() if os.name == "nt" else running() as keychain:
        monkeypatch.delenv("MEMSEAL_CUSTODY")
        monkeypatch.delenv("PYTHON_KEYRING_BACKEND", raising=False)
        if os.name != "nt":
            monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", keychain.address)
        yield keychain


@contextmanager
def credential_manager():
    if not os.environ.get("TEST_CREDENTIAL_MANAGER"):
        pytest.skip("would use your Credential Manager: set TEST_CREDENTIAL_MANAGER=1 to allow that")
    with FileLock(Path(tempfile.gettempdir(), "memseal-tests.lock")):  # tests that run side by side share it
        manager = CredentialManager()
        try:
            yield manager
        finally:
            manager.wipe()


@contextmanager
def running():
    if sys.platform == "darwin":
        pytest.skip("would use your macOS Keychain")
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    bus_program, keyring_program = program("dbus-daemon"), program("gnome-keyring-daemon")
    with tempfile.TemporaryDirectory() as folder:  # pytest's own folders are too long for a socket's name
        Path(folder, "bus.conf").write_text(BUS.format(folder=folder))
        env = {"HOME": folder, "XDG_RUNTIME_DIR": folder, "DBUS_SESSION_BUS_ADDRESS": f"unix:path={folder}/bus"}
        started = [subprocess.Popen([bus_program, f"--config-file={folder}/bus.conf", "--nofork"], **quiet)]
        try:
            wait_for(Path(folder, "bus").exists)
            command = [keyring_program, "--foreground", "--unlock", "--components=secrets"]
            started.append(subprocess.Popen(command, stdin=subprocess.PIPE, env=env, **quiet))
            started[-1].stdin.write(b"test")
            started[-1].stdin.close()
            keychain = Keychain(folder, started[-1])
            wait_for(lambda: keychain.python("k.priority; k.set_password('probe', 'a', 'b')").returncode == 0)
            yield keychain
        finally:
            for process in started:
                process.kill()
                process.wait()
