"""What each system's keychain does in its own way."""

import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from support import everything, on_terminal, posix_only, windows_only

from vault import Vault, errors
from vault.base import patience
from vault.base.settings import Settings
from vault.custody import keychain as keychain_calls
from vault_cli import hooks

HURRIED = patience.Patience(keychain_seconds=0.05)


class AskingKeychain:
    """As macOS's after an update of Python: each look-up shows a dialog, and lasts until that is answered."""

    def __init__(self):
        self.entries, self.dialogs, self.is_denied = {}, 0, False
        self.answered = threading.Event()

    def get_password(self, service, name):
        self.dialogs += 1
        assert self.answered.wait(30)
        if self.is_denied:
            self.is_denied = False
            raise PermissionError
        return self.entries.get(name)

    def set_password(self, service, name, secret):
        self.entries[name] = secret

    def answer(self):
        """Returns once memseal has the reply."""
        self.answered.set()
        for look_up in keychain_calls._left_open.values():
            look_up.exception(30)


@pytest.fixture
def asking(open_vault, no_model, monkeypatch):
    backend = AskingKeychain()
    monkeypatch.setattr(keychain_calls, "_backend", lambda: backend)
    monkeypatch.setattr(keychain_calls, "_left_open", {})
    backend.answered.set()
    with open_vault() as vault:
        vault.init("keychain")
        vault.store("A fact")
    backend.answered.clear()
    backend.dialogs = 0
    yield backend
    backend.answered.set()


def vault_with(waits):
    return Vault(Settings.from_environment(), "test", waits)


def test_calls_share_one_dialog_and_a_password_that_is_typed_late_still_counts(asking):
    with vault_with(HURRIED) as vault:
        for _ in range(3):
            with pytest.raises(errors.LockedError, match="asking for your"):
                vault.list_memories()
        asking.answer()
        assert everything(vault) == ["A fact"]
    assert asking.dialogs == 1
    assert keychain_calls._left_open == {}


def test_a_dialog_that_was_denied_is_shown_again(asking):
    with vault_with(HURRIED) as vault, pytest.raises(errors.LockedError):
        vault.list_memories()
    asking.is_denied = True
    asking.answer()
    with vault_with(patience.LIBRARY) as vault:
        assert everything(vault) == ["A fact"]
    assert asking.dialogs == 2


def test_on_macos_the_error_says_why_it_asks_and_what_to_choose(asking, monkeypatch):
    monkeypatch.setattr(keychain_calls, "sys", SimpleNamespace(platform="darwin"))
    with vault_with(HURRIED) as vault, pytest.raises(errors.LockedError, match="after Python is updated") as raised:
        vault.list_memories()
    assert "Always Allow" in raised.value.help


def test_a_hook_gives_up_in_time_to_say_why():
    assert patience.HOOK.keychain_seconds + 1 < hooks.DEADLINE_SECONDS


@posix_only
def test_a_command_on_a_terminal_says_that_it_waits_and_outlasts_any_other(asking, tmp_path, monkeypatch):
    [key] = asking.entries.values()
    (tmp_path / "sitecustomize.py").write_text(
        "import time, types\n"
        "from vault.base import patience\n"
        "from vault.custody import keychain\n"
        "patience.COMMAND = patience.Patience(keychain_seconds=0.05)\n"
        "keychain._SECONDS_BEFORE_TELLING = 0.01\n"
        f"keychain._backend = lambda: types.SimpleNamespace(get_password=lambda *_: time.sleep(0.5) or {key!r})\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "200")
    shown = on_terminal("list")
    assert "Waiting for the keychain" in shown
    assert "A fact" in shown


def test_nobody_waits_for_a_person_while_other_writers_wait_for_the_lock(asking, monkeypatch):
    monkeypatch.setattr(keychain_calls, "_AS_USUAL", keychain_calls._Waiting(HURRIED.keychain_seconds))
    asking.answered.set()
    with vault_with(patience.COMMAND_ON_A_TERMINAL) as vault:
        vault.list_memories()
        asking.answered.clear()
        with pytest.raises(errors.NoKeychainError):
            vault.rotate_key()
        assert [look_up.done() for look_up in keychain_calls._left_open.values()] == [False]


@pytest.fixture
def as_released(keychain):
    """keyring as releases have called it: all keys under one service."""
    from keyring.backends.Windows import WinVaultKeyring

    return WinVaultKeyring()


@windows_only
def test_two_keys_that_are_filed_at_once_in_the_credential_manager_are_both_kept(as_released, monkeypatch):
    both_are_about_to_write, write = threading.Barrier(2), type(as_released)._set_password

    def write_together(*arguments):
        both_are_about_to_write.wait(5)
        write(*arguments)

    monkeypatch.setattr(type(as_released), "_set_password", write_together)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(keychain_calls.write, ["test-one", "test-two"], ["1", "2"]))
    assert [keychain_calls.read(name) for name in ("test-one", "test-two")] == ["1", "2"]


@windows_only
def test_keys_that_a_release_has_filed_are_found_replaced_and_deleted(as_released, keychain):
    for name in ("test-moved", "test-latest"):
        as_released.set_password("memseal", name, "old")
    for name in ("test-moved", "test-latest"):
        assert keychain_calls.read(name) == "old"
        keychain_calls.write(name, "new")
        assert keychain_calls.read(name) == "new"
        keychain_calls.delete(name)
    assert keychain.entries() == 0


@windows_only
def test_a_release_finds_and_deletes_a_key_that_was_filed_under_its_own_service(as_released, keychain):
    for _ in range(2):
        keychain_calls.write("test-key", "secret")
    assert [entry["TargetName"] for entry in keychain.listed()] == ["test-key@memseal"]
    assert as_released.get_password("memseal", "test-key") == "secret"
    as_released.delete_password("memseal", "test-key")
    assert keychain.entries() == 0


def test_a_rotation_leaves_only_the_new_key_in_the_keychain(keychain, open_vault, no_model):
    open_vault().store("A fact")
    open_vault().rotate_key()
    assert keychain.entries() == 1
    assert everything(open_vault()) == ["A fact"]
