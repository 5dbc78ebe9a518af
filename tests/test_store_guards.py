"""What the database promises beneath every feature: it is encrypted, flushed, overwritten, chained and in order."""

import json
import os
import random
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
import sqlcipher3
from support import decrypted, everything, posix_only, program, store_of, tamper

from vault import errors
from vault.ledger.records import NO_PREVIOUS, Entry, Record
from vault.store import database

pytestmark = pytest.mark.usefixtures("no_model")

ACKNOWLEDGING_WRITER = """
import os
from vault import Vault
with Vault.open() as vault:
    for i in range(4):
        vault.store(f"Fact {i}")
        os.write(1, b"acknowledged")
"""


def ignore_pragma(monkeypatch, ignored):
    """Has the vault's connections answer a pragma as if it had worked, and do nothing."""

    def execute(db, statement, *parameters):
        statement = "SELECT 'ok'" if statement.startswith(f"PRAGMA {ignored} ") else statement
        return sqlcipher3.Connection.execute(db, statement, *parameters)

    monkeypatch.setattr(database._FileConnection, "execute", execute)


def nameless_open_files():
    """SQLite deletes a temporary file's name as soon as it has opened it."""
    found = set()
    for descriptor in Path("/dev/fd").iterdir():
        with suppress(OSError):
            status = os.fstat(int(descriptor.name))
            if status.st_nlink == 0:
                found.add(status.st_ino)
    return found


def test_a_sqlcipher_that_does_not_encrypt_makes_no_vault(vault, home, monkeypatch):
    ignore_pragma(monkeypatch, "key")
    with pytest.raises(errors.MemsealError, match="does not encrypt"):
        vault.store("A fact")
    assert list(home.glob("*.db*")) == []


def test_a_rotation_whose_pages_were_not_rewritten_keeps_the_old_key(vault, open_vault, monkeypatch):
    vault.store("A fact")
    with monkeypatch.context() as patch:
        ignore_pragma(patch, "rekey")
        with pytest.raises(errors.StorageError, match="could not be rewritten"):
            vault.rotate_key()
    assert everything(open_vault()) == ["A fact"]


def test_each_write_is_flushed_to_disk_before_it_is_acknowledged():
    trace = [program("strace"), "-y", "-o", "trace", "-e", "trace=fsync,fdatasync,pwrite64,write"]
    subprocess.run([*trace, sys.executable, "-c", ACKNOWLEDGING_WRITER], check=True, capture_output=True)
    *writes, _closing = Path("trace").read_text().split('"acknowledged"')
    assert len(writes) == 4
    for calls in writes:
        on_the_log = [call for call in calls.splitlines() if "/vault.db-wal>" in call]
        assert on_the_log[-1].startswith(("fsync(", "fdatasync("))


def test_a_deleted_row_is_overwritten_in_the_file(vault):
    vault.create_token("revoked")
    vault.create_token("kept")
    with store_of(vault).reading() as tx:
        revoked, kept = tx.column("SELECT sealed FROM local WHERE space = 'token' ORDER BY n")
    vault.revoke_token("revoked")
    vault.close()  # the log has the earlier page until then
    inside = decrypted(vault)
    assert kept in inside
    assert revoked not in inside


def put_notes(vault):
    """Their keys by name. Many long keys of uneven length are sure to leave a few copies in the pages' free space."""
    pick = random.Random(1)
    keys = {f"xq{i:04}": f"{pick.random()} xq{i:04} {'.' * pick.randrange(400)}" for i in range(3000)}
    with store_of(vault).writing() as tx:
        for key in keys.values():
            tx.local.put("notes", key, {})
    return keys


def destroy_most_notes(vault, keys):
    with store_of(vault).writing() as tx:
        for name in random.Random(1).sample(sorted(keys), 2250):
            tx.destroy_local("notes", keys.pop(name))


def notes_in_any_page(vault):
    return {name.decode() for name in re.findall(rb" (xq\d{4}) ", decrypted(vault))}


def test_clearing_traces_reaches_the_copies_that_rearranged_pages_keep_in_their_free_space(vault):
    """Overwriting deleted rows misses these."""
    keys = put_notes(vault)
    destroy_most_notes(vault, keys)
    store_of(vault).clear_traces()
    assert notes_in_any_page(vault) == set(keys)


@posix_only
def test_what_verify_builds_on_disk_opens_with_no_key_of_the_vaults_and_is_not_left_there(vault, home):
    vault.store("Kept")
    (home / "scratch-left-by-a-kill").touch()
    with store_of(vault).reading() as tx, store_of(vault).opener.scratch(tx.seals) as scratch:
        scratch.set_meta("private", "xqzebra")
        scratch.db.commit()
        [path] = home.glob("scratch*")
        assert b"xqzebra" not in path.read_bytes()
        assert (path.stat().st_size > 0, path.stat().st_mode & 0o777) == (True, 0o600)
        with pytest.raises(errors.DamagedError), database.translating():
            database.connect(path, tx.seals.key)
    vault.verify()
    assert not list(home.glob("scratch*"))


@posix_only
def test_temporary_data_too_large_for_the_cache_goes_to_no_file(vault):
    vault.init()
    before = nameless_open_files()
    with store_of(vault).reading() as tx:
        tx.db.execute("PRAGMA temp.cache_size = 10")
        tx.db.execute("CREATE TEMP TABLE large AS SELECT randomblob(1000000)")
        assert nameless_open_files() <= before


@posix_only
def test_a_folder_that_was_there_already_becomes_private(vault, home):
    home.mkdir()
    home.chmod(0o755)
    vault.init()
    assert home.stat().st_mode & 0o777 == 0o700


def test_a_database_beside_the_manifest_of_another_vault_takes_no_write(open_vault, monkeypatch, home):
    monkeypatch.setenv("MEMSEAL_KEY_FILE", "key")
    with open_vault() as vault:
        vault.init()
    manifest = json.loads((home / "vault.json").read_text())
    (home / "vault.json").write_text(json.dumps({**manifest, "vault": "22" * 16}))
    shutil.rmtree(home.parent / ".config")  # the anchor would refuse it first
    with pytest.raises(errors.DamagedError, match="do not belong together"):
        open_vault().store("A fact")


def test_verify_notices_a_record_that_does_not_follow_from_the_one_before(vault):
    writer = b"\x11" * 16
    first = Record.compose(Entry("note", 1, "first", {}, {}), writer, 1, NO_PREVIOUS)
    second = Record.compose(Entry("note", 2, "second", {}, {}), writer, 2, first.hash)
    astray = Record.compose(Entry("note", 3, "third", {}, {}), writer, 3, first.hash)
    list(store_of(vault).ingest([first, second]))
    assert vault.verify()["records"] == 2
    list(store_of(vault).ingest([astray]))
    with pytest.raises(errors.DamagedError, match="record 3 of writer 11111111 is out of order"):
        vault.verify()


@pytest.mark.parametrize("lost_later", [2, 6])
def test_a_loss_that_repair_recorded_excuses_no_other(vault, lost_later):
    for i in range(7):
        vault.store(f"Fact {i}")
    tamper(vault, "DELETE FROM records WHERE n = 4")
    assert vault.repair()["lost"] == 1
    assert vault.verify()["warnings"] == []
    tamper(vault, f"DELETE FROM records WHERE n = {lost_later}")
    with pytest.raises(errors.DamagedError, match=f"record {lost_later} of writer .* is missing"):
        vault.verify()


def test_the_later_change_decides_though_the_clock_went_back(vault, clock):
    id = vault.store("A fact").id
    vault.forget(id)
    clock.advance(days=-1)
    vault.undo(id)
    assert everything(vault) == ["A fact"]
