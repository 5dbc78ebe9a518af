import os
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import (
    Server,
    ToolError,
    bare_environment,
    data,
    decrypted,
    everything,
    failure,
    key_files,
    posix_only,
    run,
    store_of,
)

from vault import Vault, errors
from vault.base.patience import Patience
from vault.base.settings import Settings
from vault.custody.master_key import MasterKey
from vault.memories.fold import fingerprint
from vault.store import database, rotation


def test_the_key_goes_to_the_keychain_and_a_bare_environment_finds_it(keychain, user_home):
    data("store", "Releases go out on Thursdays")
    assert keychain.entries() == 1
    assert not key_files(user_home)
    bare = {**bare_environment(user_home), "HF_HOME": os.environ["HF_HOME"]}
    if os.name == "posix":
        bare["XDG_RUNTIME_DIR"] = keychain.runtime
    with Server(env=bare) as server:
        assert server.call("recall_memory", query="shipping")["memories"][0]["text"] == "Releases go out on Thursdays"


@posix_only
def test_a_hanging_keychain_is_told_at_the_first_call_and_gone_at_the_next(keychain):
    data("store", "A fact")
    with keychain.hanging():
        server = Server()
        assert len(server.tools()) == 10
        with pytest.raises(ToolError, match=r"(?s)did not answer in 10 s.*help:"):
            server.call("get_briefing")
    with server:
        assert "A fact" in server.call("get_briefing")["text"]


def test_a_failed_look_up_never_makes_a_new_key_or_vault(keychain, monkeypatch, home, user_home):
    code = data("init") and data("key", "recovery")["code"]
    before = (home / "vault.json").read_bytes()
    monkeypatch.setenv("MEMSEAL_KEY_FALLBACK", "file")
    if os.name == "posix":  # the Credential Manager is no process that a test could stop
        hurried = Vault(Settings.from_environment(), "test", Patience(keychain_seconds=1))
        with keychain.hanging(), hurried, pytest.raises(errors.LockedError):
            hurried.store("A fact")
    keychain.wipe()
    assert failure("store", "A fact")["code"] == "key_absent"
    assert (home / "vault.json").read_bytes() == before
    assert not key_files(user_home)
    assert keychain.entries() == 0
    assert data("key", "recover", stdin=code)["custody"] == "keychain"
    assert data("store", "A fact")["success"]


@pytest.mark.parametrize("backend", [None, "keyring.backends.null.Keyring"])
def test_no_keychain_and_no_fallback_is_a_refusal_that_names_the_choices(home, backend):
    error = failure("store", "A fact", env={"MEMSEAL_CUSTODY": None, "PYTHON_KEYRING_BACKEND": backend or "x.Y"})
    assert error["code"] == "no_keychain"
    assert not (home / "vault.db").exists()
    assert "MEMSEAL_KEY_FALLBACK=file" in error["help"]
    assert "MEMSEAL_CUSTODY=passphrase" in error["help"]


def test_a_new_passphrase_that_cannot_be_asked_for_is_not_taken_for_a_locked_vault(vault, ask):
    vault.init()
    error = ask("key", "move", "passphrase")
    assert (error["code"], "new passphrase" in error["message"], "unlock" in error["help"]) == ("locked", True, False)


@pytest.mark.parametrize("variable", ["MEMSEAL_KEY_FALLBACK", "SOVSEAL_KEY_FALLBACK"])
def test_the_fallback_is_a_file_outside_the_vault_and_is_remembered(home, user_home, variable):
    none = {"MEMSEAL_CUSTODY": None, "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring"}
    data("init", env={**none, variable: "file"})
    assert [path.parent for path in key_files(user_home)] == [user_home / ".config" / "memseal"]
    assert data("status", env=none)["custody"] == "file"


@posix_only
def test_absent_locked_wrong_key_and_damaged_are_four_errors(vault, home, user_home):
    vault.store("A fact")
    vault.close()
    [path] = key_files(user_home)
    right = path.read_bytes()
    path.chmod(0o644)
    loose = failure("status")
    assert loose["code"] == "locked"
    assert f"chmod 600 {path}" in loose["help"]
    path.chmod(0o600)
    path.write_text(os.urandom(32).hex())
    assert failure("status")["code"] == "wrong_key"
    path.rename(path.with_suffix(".away"))
    assert failure("status")["code"] == "key_absent"
    path.with_suffix(".away").rename(path).write_bytes(right)
    (home / "vault.db").write_bytes(os.urandom(8192))
    assert failure("status")["code"] == "damaged"


def test_a_chosen_key_file_is_refused_inside_the_vault_and_never_overwrites(open_vault, monkeypatch, home):
    Path("notes").write_text("my notes")
    for path in (home / "key", Path("notes")):
        monkeypatch.setenv("MEMSEAL_KEY_FILE", str(path))
        with pytest.raises(errors.InvalidInputError):
            open_vault().init()
    assert Path("notes").read_text() == "my notes"


def test_two_vaults_can_share_a_key_file_through_rotations(open_vault, monkeypatch):
    monkeypatch.setenv("MEMSEAL_KEY_FILE", "keys")
    for name in ("one", "two"):
        open_vault(name).store(name)
    open_vault("one").rotate_key()
    monkeypatch.delenv("MEMSEAL_KEY_FILE")
    assert [everything(open_vault(name)) for name in ("one", "two")] == [["one"], ["two"]]
    assert len(Path("keys").read_text().split()) == 4


@given(st.binary(min_size=32, max_size=32), st.sampled_from(["-", " ", "", "\n"]))
def test_a_recovery_code_is_blind_to_case_spacing_and_look_alikes(secret, gap):
    typed = MasterKey(secret).recovery_code().lower().replace("-", gap).replace("0", "o").replace("1", "l")
    assert MasterKey.from_recovery_code(typed).secret == secret


def test_a_typing_slip_is_told_from_another_vaults_code(vault):
    vault.init()
    code = vault.recovery_code()["code"]
    for slip in (code[:-1], code[:9] + "AB"[code[9] == "A"] + code[10:], code[:-1] + "U"):
        with pytest.raises(errors.InvalidInputError, match="typing slip"):
            vault.recover_key(slip)
    with pytest.raises(errors.WrongKeyError, match="another vault"):
        vault.recover_key(MasterKey.generate().recovery_code())


def test_the_code_alone_opens_a_database_that_lost_its_key_and_manifest(vault, open_vault, home, user_home):
    vault.store("A fact")
    code = vault.recovery_code()["code"]
    vault.close()
    shutil.rmtree(user_home / ".config")
    (home / "vault.json").unlink()
    assert failure("store", "Another")["code"] == "damaged"
    data("key", "recover", stdin=code.lower() + "\n")
    assert everything(open_vault()) == ["A fact"]


def test_the_owner_is_reminded_until_the_code_has_been_shown(vault):
    assert "MEMSEAL-" not in run("init").stdout
    assert "key recovery" in vault.status()["warnings"][0]
    assert "key recovery" in str(vault.checks())
    vault.recovery_code()
    assert vault.status()["warnings"] == []
    vault.rotate_key()
    assert "key recovery" in vault.status()["warnings"][0]


def test_custody_moves_in_every_direction_and_leaves_no_copy(keychain, passphrase, open_vault, home, user_home):
    open_vault().store("A fact")
    for custody in ("file", "passphrase", "keychain", "passphrase", "file", "keychain", "keychain"):
        open_vault().move_key(custody)
        assert open_vault().status()["custody"] == custody
        assert everything(open_vault()) == ["A fact"]
        copies = keychain.entries(), len(key_files(user_home)), int('"wrapped": "' in (home / "vault.json").read_text())
        assert copies == tuple(int(custody == each) for each in ("keychain", "file", "passphrase"))


def test_a_move_that_fails_keeps_the_old_custody(vault, open_vault):
    vault.store("A fact")
    env = {"PYTHON_KEYRING_BACKEND": "keyring.backends.null.Keyring", "MEMSEAL_KEY_FALLBACK": "file"}
    assert failure("key", "move", "keychain", env=env)["code"] == "no_keychain"
    assert everything(open_vault()) == ["A fact"]


def test_a_server_never_prompts_for_a_passphrase(passphrase):
    data("init", "--custody", "passphrase")
    passphrase.write_text("wrong horse")
    assert failure("status")["code"] == "wrong_key"
    passphrase.unlink()
    with Server() as server:
        with pytest.raises(ToolError, match="MEMSEAL_PASSPHRASE_FILE"):
            server.call("get_briefing")
        passphrase.write_bytes(b"\xef\xbb\xbfcorrect horse\r\n")
        assert server.call("store_memory", content="A fact")["success"]


def test_after_a_rotation_the_old_key_opens_nothing_and_servers_carry_on(vault, home, user_home):
    vault.store("Stored before")
    vault.repair()
    with store_of(vault).reading() as tx:
        old, old_mark = tx.seals, fingerprint(tx, "Stored before")
    with Server() as server:
        server.call("recall_memory", query="before")
        assert "older recovery code" in vault.rotate_key()["warnings"][0]
        assert server.call("store_memory", content="Stored before")["reinforced"]
        server.call("store_memory", content="Stored after")
        assert len(server.call("recall_memory", query="stored")["memories"]) == 2
    assert old_mark not in decrypted(vault)
    assert vault.verify()["records"] == 3
    with store_of(vault).reading() as tx, pytest.raises(errors.DamagedError):
        old.open(*tx.db.execute("SELECT header, structure, content FROM records").fetchone())
    vault.lock()
    vault.close()
    assert sorted(path.name for path in home.glob("*.db*")) == ["vault.db"]
    with pytest.raises(errors.DamagedError), database.translating():
        database.connect(home / "vault.db", old.key)
    assert [old.key.secret.hex() in path.read_text() for path in key_files(user_home)] == [False]


def test_rotating_a_copy_does_not_lock_the_original(vault, open_vault, home):
    vault.store("A fact")
    vault.close()
    shutil.copytree(home, "copy")
    open_vault("copy").rotate_key()
    assert everything(open_vault()) == everything(open_vault("copy")) == ["A fact"]


@pytest.mark.parametrize("place", "abcd")  # the order in which anchors are found goes by their paths' hashes
def test_a_restore_drill_and_a_copy_of_a_moved_folder_leave_the_real_key_alone(open_vault, monkeypatch, place):
    Path(place).mkdir()
    monkeypatch.chdir(place)
    monkeypatch.setenv("MEMSEAL_KEY_FILE", "keys")
    with open_vault("first") as vault:
        vault.store("A fact")
        vault.backup("backup")
        open_vault("drill").restore("backup", vault.recovery_code()["code"])
    open_vault("drill").rotate_key()
    Path("first").rename("moved")
    with open_vault("moved") as vault:
        vault.status()
    open_vault(shutil.copytree("moved", "copy")).rotate_key()
    assert everything(open_vault("moved")) == ["A fact"]


def test_naming_the_key_file_or_a_copy_neither_loses_the_key_nor_leaves_one(passphrase, vault, user_home):
    vault.store("A fact")
    [own] = key_files(user_home)
    data("key", "recover", stdin=vault.recovery_code()["code"], env={"MEMSEAL_KEY_FILE": str(own)})
    data("key", "move", "passphrase", env={"MEMSEAL_KEY_FILE": shutil.copy(own, "copy")})
    assert not own.exists()
    assert not Path("copy").exists()
    assert data("list")["total"] == 1


@pytest.mark.parametrize("then", ["key recover", "repair", "backup"])
def test_a_half_done_rotation_loses_nothing_to_what_the_owner_tries_next(vault, open_vault, monkeypatch, then):
    def no_room(*_):
        raise errors.StorageError("Full", "free some")

    vault.store("A fact")
    with monkeypatch.context() as patch:
        patch.setattr(rotation, "settle", no_room)
        with pytest.raises(errors.StorageError):
            vault.rotate_key()
        shown = vault.recovery_code()
        assert "half done" in shown["warnings"][0]
        {"key recover": lambda: vault.recover_key(shown["code"]), "repair": vault.repair}.get(then, vault.status)()
        vault.backup("backup")
    open_vault("restored").restore("backup", shown["code"])
    assert everything(open_vault()) == everything(open_vault("restored")) == ["A fact"]
    assert open_vault().verify()
