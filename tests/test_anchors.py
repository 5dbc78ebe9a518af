"""Whoever has the folder may alter it. That decides neither which vault is used, nor where a key goes or is deleted."""

import json
import shutil
from pathlib import Path

import pytest
from support import Server, ToolError, data, everything, failure, key_files, posix_only, run, store_of

from vault import Vault, errors
from vault.custody import keychain
from vault.custody.master_key import MasterKey
from vault.internal import InternalVault
from vault_cli.hosts import entry
from vault_cli.options import Options

pytestmark = pytest.mark.usefixtures("no_model", "cheap_passphrases")


def listed(home):
    return json.loads((home / "vault.json").read_text())


def alter(home, /, **fields):
    (home / "vault.json").write_text(json.dumps({**listed(home), **fields}))


def alter_key(home, **fields):
    alter(home, key={**listed(home)["key"], **fields})


def put_in_place(copy, home):
    shutil.rmtree(home)
    shutil.copytree(copy, home)


def private_file(path, text):
    Path(path).touch(0o600)
    Path(path).write_text(text)
    return str(Path(path).absolute())


@pytest.fixture
def code(vault):
    """That of a closed vault with one memory."""
    vault.store("Mine")
    code = vault.recovery_code()["code"]
    vault.close()
    return code


@pytest.fixture
def elsewhere(tmp_path, monkeypatch):
    """Opens a vault as another user, or the owner under another HOME, would."""

    def open_one(folder, **variables):
        with monkeypatch.context() as patch:
            for name, value in {"HOME": tmp_path / "other", "USERPROFILE": tmp_path / "other", **variables}.items():
                patch.setenv(name, str(value))
            return Vault.open(folder)

    return open_one


@pytest.fixture
def strangers(elsewhere):
    """A folder whose vault.json names a key file that the owner can read."""
    with elsewhere("strangers", MEMSEAL_KEY_FILE="strangers-key") as stranger:
        stranger.store("Planted")
    return Path("strangers").absolute()


@pytest.fixture
def keychain_entries(monkeypatch):
    entries = {}
    monkeypatch.setattr(keychain, "write", entries.__setitem__)
    monkeypatch.setattr(keychain, "read", entries.get)
    monkeypatch.setattr(keychain, "delete", lambda name: entries.pop(name, None))
    monkeypatch.delenv("MEMSEAL_CUSTODY")
    return entries


# Which vault


CALLS = {
    "store": lambda vault: vault.store("A secret"),
    "recall": lambda vault: vault.recall("planted"),
    "status": Vault.status,
    "verify": lambda vault: vault.verify(accept_rollback=True),
    "repair": Vault.repair,
    "backup": lambda vault: vault.backup("backup"),
    "recovery_code": Vault.recovery_code,
    "rotate_key": Vault.rotate_key,
    "move_key": lambda vault: vault.move_key("file"),
    "sync": lambda vault: vault.sync("replica"),
}


def test_another_vault_in_the_folders_place_is_refused_by_every_call(code, strangers, open_vault, home):
    put_in_place(strangers, home)
    for call in CALLS.values():
        with pytest.raises(errors.OtherVaultError, match="memseal init"):
            call(open_vault())
    assert open_vault().checks()[0]["status"] == "failed"
    assert (home / "vault.db").read_bytes() == (strangers / "vault.db").read_bytes()


def test_a_server_tells_of_it_and_only_init_accepts_it(code, strangers, home, user_home):
    put_in_place(strangers, home)
    (user_home / ".cursor").mkdir()
    with Server() as server:
        with pytest.raises(ToolError, match="is refused"):
            server.call("store_memory", content="A secret")
        assert failure("install", "cursor")["code"] == "other_vault"
        assert "not the one" in str(data("init")["warnings"])
        assert server.call("store_memory", content="A secret")["success"]


@pytest.mark.parametrize("is_open", [False, pytest.param(True, marks=posix_only)])
def test_a_vault_with_forged_ids_and_its_own_key_is_refused(code, vault, elsewhere, home, monkeypatch, is_open):
    ours = listed(home)
    with elsewhere("forged", MEMSEAL_KEY_FILE="forged-key") as stranger:
        store, key = store_of(stranger), MasterKey.generate()
        store.home.mkdir()
        with store.locked(), store.replacement(store.new_manifest(ours["vault"], ours["slot"], key, "file"), key):
            pass
    if is_open:
        vault.status()
    put_in_place("forged", home)
    with pytest.raises(errors.OtherVaultError, match="did not make"):
        vault.store("A secret")


def test_another_key_with_the_same_short_id_is_refused(code, open_vault, user_home, monkeypatch):
    subkey, real = MasterKey.subkey, MasterKey.from_recovery_code(code)
    same_id = real.subkey("id")
    monkeypatch.setattr(MasterKey, "subkey", lambda key, purpose: same_id if purpose == "id" else subkey(key, purpose))
    key_files(user_home)[0].write_text("11" * 32)
    with pytest.raises(errors.OtherVaultError):
        open_vault().store("A secret")


@pytest.mark.parametrize("custody", ["file", "passphrase"])
def test_a_copy_from_before_a_rotation_is_refused_though_its_key_is_at_hand(passphrase, open_vault, home, custody):
    with open_vault() as vault:
        vault.init(custody)
    keys = {path: path.read_text() for path in key_files(home.parent)}
    shutil.copytree(home, "earlier")
    with open_vault() as vault:
        vault.rotate_key()
    put_in_place("earlier", home)
    for path, text in keys.items():
        private_file(path, text)
    with pytest.raises(errors.OtherVaultError, match="before a key rotation"):
        open_vault().store("A secret")
    assert open_vault().init()["warnings"]
    assert open_vault().store("Accepted").success


def test_a_forged_rotation_is_refused_and_recovery_ends_it(code, strangers, open_vault, home):
    alter(home, next=listed(strangers)["key"])
    with pytest.raises(errors.OtherVaultError, match="key recover"):
        open_vault().store("A secret")
    open_vault().recover_key(code)
    assert everything(open_vault()) == ["Mine"]
    assert Path("strangers-key").exists()


@posix_only
def test_a_link_in_the_folders_place_hides_neither_another_vault_nor_a_rollback(code, strangers, open_vault, home):
    shutil.copytree(home, "earlier")
    with open_vault() as vault:
        vault.store("Later")
    shutil.rmtree(home)
    home.symlink_to(strangers)
    with pytest.raises(errors.OtherVaultError):
        open_vault().store("A secret")
    home.unlink()
    home.symlink_to(Path("earlier").absolute())
    with pytest.raises(errors.RollbackError):
        open_vault().verify()


def test_another_devices_database_in_the_folder_is_a_rollback(code, vault, open_vault, home):
    vault.backup("backup")
    with open_vault("twin") as twin:
        twin.restore("backup", code)
    vault.store("Later")
    vault.close()
    shutil.copy("twin/vault.db", home)
    with pytest.raises(errors.RollbackError, match="another device"):
        vault.verify()
    vault.verify(accept_rollback=True)
    assert vault.verify()


@pytest.mark.parametrize("way", ["restore", "link"])
def test_restore_and_link_accept_the_vault_of_their_code_and_no_other(code, strangers, elsewhere, vault, home, way):
    def bring(folder, code):
        return getattr(vault, way)(f"{folder}-{way}", code)

    with elsewhere(strangers) as stranger:
        for name, each in (("ours", vault), ("theirs", stranger)):
            each.backup(f"{name}-restore")
            each.sync(f"{name}-link")
        their_code = stranger.recovery_code()["code"]
    vault.close()
    put_in_place(strangers, home)
    with pytest.raises(errors.OtherVaultError):
        bring("ours", code)
    assert "not the one" in str(bring("theirs", their_code)["warnings"])
    assert everything(vault) == ["Planted"]


def test_a_vault_with_no_anchor_gets_one_when_it_is_first_opened(code, strangers, open_vault, home, user_home):
    next(user_home.rglob("*.anchor")).unlink()
    with open_vault() as vault:
        assert everything(vault) == ["Mine"]
    put_in_place(strangers, home)
    with pytest.raises(errors.OtherVaultError):
        open_vault().status()


def test_a_damaged_anchor_refuses_until_init(code, open_vault, user_home):
    next(user_home.rglob("*.anchor")).write_text("{")
    with pytest.raises(errors.OtherVaultError):
        open_vault().status()
    open_vault().init()
    assert everything(open_vault()) == ["Mine"]


# Honest vaults


@pytest.mark.parametrize("custody", ["file", "passphrase"])
def test_a_rotation_under_another_home_is_followed(passphrase, open_vault, elsewhere, home, monkeypatch, custody):
    monkeypatch.setenv("MEMSEAL_KEY_FILE", "key")
    open_vault().init(custody)
    with elsewhere(home) as other:
        other.rotate_key()
        other.store("From the other home")
        assert everything(open_vault()) == ["From the other home"]
        open_vault().rotate_key()
        assert other.verify()


def test_a_move_by_a_program_that_keeps_no_anchor_is_followed(keychain_entries, open_vault, user_home):
    open_vault().init("file")
    [anchor] = user_home.rglob("*.anchor")
    before = anchor.read_bytes()
    open_vault().move_key("keychain")
    anchor.write_bytes(before)
    open_vault().rotate_key()
    assert key_files(user_home) == []
    assert len(keychain_entries) == 1


@posix_only
def test_a_folder_that_is_moved_and_linked_works_by_both_names(code, open_vault, home, user_home):
    home.symlink_to(home.rename(Path("moved").absolute()))
    open_vault("moved").rotate_key()
    assert len(key_files(user_home)) == 1
    open_vault().rotate_key()
    assert everything(open_vault()) == everything(open_vault("moved")) == ["Mine"]


def test_a_vault_works_where_no_anchor_can_be_written_and_doctor_says_so(open_vault, user_home, monkeypatch):
    (user_home / ".config").write_text("not a folder")
    monkeypatch.setenv("MEMSEAL_KEY_FILE", "key")
    open_vault().store("Mine")
    open_vault().rotate_key()
    assert everything(open_vault()) == ["Mine"]
    assert "may go unnoticed" in str(open_vault().checks())


# Where a key goes


@pytest.mark.parametrize("has_anchor", [True, False])
def test_recovery_writes_no_key_to_a_path_from_the_folder_and_says_where_it_did(code, home, user_home, has_anchor):
    [own] = key_files(user_home)
    own.unlink() if has_anchor else shutil.rmtree(user_home / ".config")
    alter_key(home, path=str(Path("stolen").absolute()))
    assert str(own) in run("key", "recover", stdin=code).stdout
    assert not Path("stolen").exists()
    assert own.exists()


@pytest.mark.parametrize("call", ["rotate_key", "move_key", "restore"])
def test_no_other_call_writes_a_key_to_a_path_from_the_folder(code, vault, open_vault, home, user_home, call):
    vault.backup("backup")
    vault.close()
    [own] = key_files(user_home)
    known_to_the_thief = own.read_text() if call == "rotate_key" else ""
    alter_key(home, path=private_file("stolen", known_to_the_thief))
    if call == "restore":
        own.unlink()
    getattr(open_vault(), call)(*{"rotate_key": [], "move_key": ["file"], "restore": ["backup", code]}[call])
    assert Path("stolen").read_text() == known_to_the_thief
    assert len(key_files(user_home)) == 1


def test_linking_writes_no_key_to_a_path_from_the_folder(open_vault, home, user_home):
    first = open_vault("first")
    first.sync("replica")
    others = set(key_files(user_home))
    with open_vault() as unused:
        unused.init()
    [own] = set(key_files(user_home)) - others
    alter_key(home, path=private_file("stolen", own.read_text()))
    before = Path("stolen").read_text()
    open_vault().link("replica", first.recovery_code()["code"])
    assert Path("stolen").read_text() == before


@pytest.mark.parametrize("has_anchor", [True, False])
def test_the_folder_cannot_turn_keychain_custody_into_a_file(keychain_entries, open_vault, home, user_home, has_anchor):
    open_vault().init()
    code = open_vault().recovery_code()["code"]
    if not has_anchor:
        shutil.rmtree(user_home / ".config")
    alter_key(home, custody="file")
    assert open_vault().recover_key(code)["custody"] == "keychain"
    alter_key(home, custody="file", path=private_file("stolen", MasterKey.from_recovery_code(code).secret.hex()))
    open_vault().rotate_key()
    assert open_vault().status()["custody"] == "keychain"
    assert key_files(user_home) == []


def test_a_passphrase_that_was_given_up_wraps_no_new_key(passphrase, open_vault, home):
    open_vault().init("passphrase")
    replayed = (home / "vault.json").read_bytes()
    open_vault().move_key("file")
    (home / "vault.json").write_bytes(replayed)
    open_vault().rotate_key()
    assert listed(home)["key"]["custody"] == "file"


def test_a_key_file_that_the_owner_chose_is_used_again_without_being_named(open_vault, monkeypatch):
    monkeypatch.setenv("MEMSEAL_KEY_FILE", "key")
    open_vault().init()
    code = open_vault().recovery_code()["code"]
    monkeypatch.delenv("MEMSEAL_KEY_FILE")
    Path("key").unlink()
    assert open_vault().recover_key(code)["key_file"] == str(Path("key").resolve())


# What is deleted


def test_the_folder_cannot_have_a_file_or_another_vaults_key_deleted(open_vault, home, monkeypatch):
    other = MasterKey.generate()
    monkeypatch.setenv("MEMSEAL_KEY_FILE", private_file("shared", f"{other.secret.hex()}\n"))
    open_vault().init()
    paths = [private_file("empty", ""), private_file("other", other.secret.hex()), str(Path("shared").resolve())]
    alter(home, discard=[{"key_id": other.id, "custody": "file", "path": path} for path in paths])
    open_vault().rotate_key()
    assert Path("empty").exists()
    assert other.secret.hex() in Path("other").read_text()
    assert other.secret.hex() in Path("shared").read_text()


def test_a_copy_that_claims_to_be_the_original_does_not_get_the_originals_key_deleted(code, open_vault, home):
    copy = Path(shutil.copytree(home, "copy")).resolve()
    alter(copy, home=str(copy))
    open_vault(copy).rotate_key()
    assert everything(open_vault()) == ["Mine"]


@pytest.mark.parametrize(
    "fields",
    [
        {"discard": [{"key_id": "../../../x", "custody": "file"}]},
        {"next": {"key_id": "../x", "custody": "file"}},
        {"slot": "00 00 00"},
        {"home": 7},
        {"former": [[]]},
        {"key": {"key_id": "0" * 16, "custody": "file", "path": "a\0b"}},
    ],
    ids=str,
)
def test_a_manifest_with_a_bad_field_is_damaged_and_recovery_replaces_it(code, open_vault, home, fields):
    alter(home, **fields)
    with pytest.raises(errors.DamagedError, match="key recover"):
        open_vault().status()
    open_vault().recover_key(code)
    assert everything(open_vault()) == ["Mine"]


@posix_only
@pytest.mark.parametrize("name", ["write.lock", "open.lock", "staged.db"])
def test_nothing_is_written_through_a_link_in_the_folder(code, open_vault, home, name):
    Path("notes").write_text("my notes")
    (home / name).unlink(missing_ok=True)
    (home / name).symlink_to(Path("notes").absolute())
    if name == "staged.db":
        open_vault().repair()
    else:
        with pytest.raises(errors.StorageError, match="is a link"):
            open_vault().store("A fact")
    assert Path("notes").read_text() == "my notes"


# A vault that is not there


@posix_only
@pytest.mark.parametrize("below", ["", "vault"])
def test_a_link_to_an_absent_drive_is_an_error_and_makes_nothing(open_vault, home, user_home, below):
    home.symlink_to(Path("drive/memory").absolute())
    for call in (CALLS["store"], CALLS["recall"], Vault.status, Vault.init):
        with pytest.raises(errors.StorageError, match="is a link to"):
            call(open_vault(home / below))
    assert not Path("drive").exists()
    assert key_files(user_home) == []


@posix_only
def test_a_folder_moved_while_it_is_open_is_an_error_until_it_is_back(vault, home):
    vault.store("Mine")
    home.rename("moved")
    for call in (CALLS["store"], CALLS["recall"], Vault.create_token, CALLS["store"]):
        with pytest.raises(errors.StorageError, match="moved away"):
            call(vault)
    assert not home.exists()
    Path("moved").rename(home)
    assert everything(vault) == ["Mine"]


@posix_only
@pytest.mark.parametrize(
    "call", [lambda vault: vault.store("New").warnings, lambda vault: vault.observe("New")["warnings"]]
)
def test_after_a_deletion_the_first_write_warns_and_the_old_folder_can_come_back(code, vault, home, call):
    shutil.copytree(home, "earlier")
    vault.status()
    shutil.rmtree(home)
    assert everything(vault) == []
    assert "There was a vault" in str(call(vault))
    assert "There was a vault" not in str(vault.store("Newer").warnings)
    put_in_place("earlier", home)
    with pytest.raises(errors.OtherVaultError):
        vault.status()
    vault.init()
    assert everything(vault) == ["Mine"]


def test_a_first_vault_brings_no_warning(vault):
    assert vault.init()["warnings"] == []


@posix_only
def test_a_hosts_entry_names_the_link_and_not_where_it_leads(home, user_home):
    Path("drive").mkdir()
    home.symlink_to(Path("drive").absolute())

    assert entry.launch(["memseal"], Options()).options == ["--home", str(home)]


# Tokens


def test_a_revoked_token_stays_refused_in_an_older_copy_and_verify_tells(home):
    with InternalVault.open() as vault:
        revoked, kept = vault.create_token("revoked")["token"], vault.create_token("kept")["token"]
        vault.close()
        shutil.copytree(home, "earlier")
        assert vault.revoke_token("revoked")["warnings"] == []
        assert vault.verify()
        vault.close()
        put_in_place("earlier", home)
        vault.init()
        assert vault.look_up_token(revoked) is None
        assert [token["name"] for token in vault.tokens()["tokens"]] == ["kept"]
        with pytest.raises(errors.RollbackError, match="token"):
            vault.verify()
        vault.verify(accept_rollback=True)
        assert vault.verify()
        vault.close()
        put_in_place("earlier", home)
        assert vault.look_up_token(revoked) is None
        assert vault.look_up_token(kept)


def test_a_revocation_that_cannot_be_noted_says_so(open_vault, user_home, monkeypatch):
    (user_home / ".config").write_text("not a folder")
    monkeypatch.setenv("MEMSEAL_KEY_FILE", "key")
    open_vault().create_token("box")
    assert "could not be noted" in open_vault().revoke_token("box")["warnings"][0]
    assert open_vault().tokens()["tokens"] == []


@pytest.mark.parametrize("custody", ["file", "passphrase"])
def test_the_key_of_a_vault_that_shares_a_key_file_or_passphrase_is_no_successor(
    passphrase, open_vault, elsewhere, monkeypatch, custody
):
    monkeypatch.setenv("MEMSEAL_KEY_FILE", "keys")
    for name in ("mine", "team"):
        with open_vault(name) as vault:
            vault.init(custody)
            team_code = vault.recovery_code()["code"]
    mine = listed(Path("mine"))
    with elsewhere("forged", MEMSEAL_KEY_FILE="their-keys") as forged, monkeypatch.context() as patch:
        patch.setattr("secrets.token_hex", lambda size: mine["slot"] if size == 4 else "ab" * size)
        store_of(forged).create("file", MasterKey.from_recovery_code(team_code), mine["vault"])
    alter(Path("forged"), key=listed(Path("team"))["key"])
    put_in_place("forged", Path("mine"))
    with pytest.raises(errors.OtherVaultError, match="another vault's key"):
        open_vault("mine").store("A secret")


@pytest.mark.parametrize("rotates", [False, True])
def test_the_folder_cannot_have_another_vaults_objects_deleted_from_a_shared_replica(open_vault, rotates):
    mine, other = open_vault("mine"), open_vault("neighbour")
    for vault in (mine, other):
        vault.store("A fact")
        vault.sync("replica")
    alter(Path("mine"), former=[listed(Path("neighbour"))["key"]["key_id"]])
    if rotates:
        mine.rotate_key()
    mine.sync()
    assert other.sync()["pushed"] == 0


@pytest.mark.parametrize("key_file", [None, "chosen"])
def test_recovery_on_a_new_machine_without_a_keychain_gives_a_file_vault_a_file_again(code, user_home, key_file):
    shutil.rmtree(user_home / ".config")
    recovered = data("key", "recover", stdin=code, env={"MEMSEAL_CUSTODY": None, "MEMSEAL_KEY_FILE": key_file})
    assert Path(recovered["key_file"]) == (Path(key_file).absolute() if key_file else key_files(user_home)[0])


@posix_only
def test_a_server_says_so_when_another_process_has_made_a_vault_in_the_place_of_its_own(vault, open_vault, home):
    vault.store("Mine")
    home.rename(home.with_name("aside"))
    assert "There was a vault" in open_vault().store("From a command").warnings[-1]
    assert "taken its place" in vault.store("From the server").warnings[-1]
