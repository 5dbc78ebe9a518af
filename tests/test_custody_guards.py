"""The key is never left where it is unsafe, and never trusted to a place that has not kept it."""

import os
from typing import ClassVar

import pytest
from keyring.backend import KeyringBackend
from support import everything, key_files, posix_only

from vault import errors
from vault.custody import keychain, keyfile

pytestmark = pytest.mark.usefixtures("no_model")


class PlainKeyring(KeyringBackend):
    """It works and protects nothing, like the back ends that keep passwords in a text file."""

    priority = 0
    entries: ClassVar[dict] = {}

    def get_password(self, service, username):
        return self.entries.get((service, username))

    def set_password(self, service, username, password):
        self.entries[service, username] = password


def test_a_keyring_back_end_that_is_no_keychain_never_gets_the_key(vault, monkeypatch):
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", f"{__name__}.PlainKeyring")
    with pytest.raises(errors.NoKeychainError):
        vault.init("keychain")
    assert PlainKeyring.entries == {}


def test_a_keychain_that_drops_the_key_in_silence_does_not_get_custody(vault, open_vault, monkeypatch):
    vault.store("A fact")
    monkeypatch.setattr(keychain, "write", lambda name, secret: None)
    monkeypatch.setattr(keychain, "read", lambda name: None)
    with pytest.raises(errors.NoKeychainError):
        vault.move_key("keychain")
    assert everything(open_vault()) == ["A fact"]


def test_an_old_key_that_could_not_be_deleted_is_reported_and_deleted_at_the_next_try(vault, user_home, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError

    vault.init()
    [old] = key_files(user_home)
    with monkeypatch.context() as patch:
        patch.setattr(keyfile, "remove", refuse)
        assert "not deleted yet" in str(vault.rotate_key()["warnings"])
    assert old.exists()
    assert "not deleted yet" not in str(vault.move_key("file")["warnings"])
    assert not old.exists()


@posix_only
@pytest.mark.parametrize("mode", [0o640, 0o620, 0o604, 0o602], ids=oct)
def test_a_key_file_that_anyone_else_can_read_or_change_is_refused(vault, open_vault, user_home, mode):
    vault.init()
    [path] = key_files(user_home)
    path.chmod(mode)
    with pytest.raises(errors.LockedError, match="chmod 600"):
        open_vault().status()


@posix_only
def test_a_key_file_and_its_name_are_on_disk_before_a_vault_depends_on_them(vault, home, user_home, monkeypatch):
    fsync, flushed_in_time = os.fsync, set()

    def noting(descriptor):
        fsync(descriptor)
        if not (home / "vault.json").exists():
            status = os.fstat(descriptor)
            flushed_in_time.add((status.st_ino, status.st_size))

    monkeypatch.setattr(os, "fsync", noting)
    vault.init()
    [path] = key_files(user_home)
    assert (path.stat().st_ino, path.stat().st_size) in flushed_in_time
    assert path.parent.stat().st_ino in {inode for inode, _ in flushed_in_time}
