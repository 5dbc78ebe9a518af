import os
import shutil
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from support import (
    Server,
    data,
    decrypted,
    everything,
    failure,
    filler,
    import_texts,
    posix_only,
    store_of,
    tamper,
    texts,
)

from vault import errors
from vault.ledger import segments
from vault.operations import verify
from vault.store.salvage import Pages

TEXTS = sorted([*filler(30), "A long one that spills over its page. " * 300])


@pytest.fixture
def filled(vault, no_model):
    import_texts(vault, TEXTS)
    vault.close()
    return vault


def flip(path, offset):
    content = bytearray(path.read_bytes())
    content[offset] ^= 0x40
    path.write_bytes(content)


@pytest.mark.parametrize("offset", [3, 2000, 4030])
def test_a_flipped_byte_in_any_page_is_noticed_never_misread_and_repaired(filled, home, user_home, offset):
    shutil.copytree(user_home, "template")
    for page in range((home / "vault.db").stat().st_size // 4096):
        filled.close()
        shutil.rmtree(user_home)
        shutil.copytree("template", user_home)
        flip(home / "vault.db", page * 4096 + offset)
        for read in (lambda: everything(filled), lambda: texts(filled.recall("service retries", 20))):
            with suppress(errors.DamagedError):
                assert set(found := read()) <= set(TEXTS)
                assert len(found) > 5
        with pytest.raises(errors.DamagedError):
            filled.verify()
        report, kept = filled.repair(), everything(filled)
        assert set(kept) <= set(TEXTS)
        assert len(TEXTS) - len(kept) <= (8 if offset == 3 else 2)
        assert bool(report["lost"]) == bool(report["warnings"]) == (kept != TEXTS)
        assert filled.verify()
        assert Path(report["set_aside"][0]).exists()


@pytest.mark.parametrize(
    ("statement", "named"),
    [
        ("DELETE FROM records WHERE n = 5", "record 5 of writer .* is missing"),
        ("DELETE FROM records WHERE n = 31", "latest record is missing"),
        ("UPDATE records SET content = NULL WHERE n = 5", "content of record .* is missing"),
        ("UPDATE records SET structure = zeroblob(90) WHERE n = 5", "row 5 has a broken seal"),
        (
            "UPDATE records SET (header, structure, content) = "
            "(SELECT header, structure, content FROM records WHERE n = 6) WHERE n = 5",
            "out of order",
        ),
        ("UPDATE memories SET state = 'forgotten' WHERE n = 5", "memories view"),
        ("DELETE FROM terms WHERE rowid = 5 << 12", "search view"),
    ],
)
def test_verify_names_what_is_wrong_and_a_backup_fills_the_gap(filled, statement, named):
    filled.backup("backup")
    tamper(filled, statement)
    with pytest.raises(errors.DamagedError, match=named):
        filled.verify()
    assert filled.repair("backup")["lost"] == 0
    assert everything(filled) == TEXTS
    assert filled.verify()["records"] == 31


def test_repair_reports_a_loss_and_a_later_restore_makes_it_good(filled):
    filled.backup("backup")
    tamper(filled, "UPDATE records SET content = NULL WHERE n = 5")
    tamper(filled, "DELETE FROM records WHERE n = 9")
    with Server() as server:
        server.call("store_memory", content="Before the repair")
        assert "--yes" in failure("repair")["help"]
        assert data("repair", "--yes")["lost"] == 2
        assert filled.verify()
        server.call("store_memory", content="After the repair")
    filled.recall("warm the index")
    assert filled.restore("backup", filled.recovery_code()["code"])["added"] == 2
    assert everything(filled) == sorted([*TEXTS, "Before the repair", "After the repair"])
    assert filled.verify()
    assert texts(filled.recall(TEXTS[4], 1)) == [TEXTS[4]]


def test_repair_saves_a_cut_off_file_and_says_why_when_nothing_is_left(filled, home):
    whole = (home / "vault.db").read_bytes()
    (home / "vault.db").write_bytes(bytes(len(whole)))
    with pytest.raises(errors.DamagedError, match="No record"):
        filled.repair()
    (home / "vault.db").write_bytes(whole[:-5000])
    filled.repair()
    assert len(everything(filled)) > 20


def test_repair_says_so_when_it_cannot_count_what_is_lost(filled, home):
    import_texts(filled, filler(150, seed=2))
    filled.close()
    os.truncate(home / "vault.db", (home / "vault.db").stat().st_size * 3 // 4 // 4096 * 4096)
    report = filled.repair()
    assert report["saved"] + report["lost"] < 181
    assert report["perhaps_more_lost"]
    assert "unknown number" in report["warnings"][-1]


def test_a_backup_replaces_this_vaults_earlier_ones_and_no_other_vaults(filled, open_vault):
    filled.backup("backup")
    filled.rotate_key()
    filled.repair()
    filled.backup("backup")
    (other := open_vault("other")).store("Another vault's")
    with pytest.raises(errors.InvalidInputError, match="another vault"):
        other.backup("backup")


def test_a_rollback_is_noticed_after_more_writes_and_can_be_accepted(filled, home):
    shutil.copytree(home, "earlier")
    filled.store("Soon to be lost")
    filled.close()
    shutil.rmtree(home)
    shutil.copytree("earlier", home)
    filled.store("Written afterwards")
    assert failure("verify")["code"] == "rollback"
    assert data("verify", "--accept-rollback")
    assert filled.verify()


def test_a_fork_keeps_both_branches_and_is_reported(filled, open_vault, home):
    shutil.copytree(home, "copy")
    copy = open_vault("copy")
    filled.store("In the original")
    copy.store("In the copy")
    copy.backup("backup")
    filled.restore("backup", filled.recovery_code()["code"])
    assert {"In the original", "In the copy"} < set(everything(filled))
    assert "forks at record 32" in filled.verify()["warnings"][0]


def test_a_backup_and_the_code_are_enough_on_a_new_machine(filled, user_home):
    code = data("key", "recovery")["code"]
    data("backup", "backup")
    assert b"spills" not in Path("backup").read_bytes()
    shutil.rmtree(user_home)
    assert data("restore", "backup", stdin=code.lower())["created"]
    assert everything(filled) == TEXTS
    assert filled.verify()
    assert filled.recovery_code()["code"] == code


def test_a_restore_drops_nothing_newer_and_revives_nothing_erased(vault, home):
    private, forgotten = vault.store("Diagnosis xqprivate").id, vault.store("Forgotten").id
    code = vault.recovery_code()["code"]
    vault.backup("backup")
    vault.repair()
    vault.erase(private)
    vault.forget(forgotten)
    vault.store("Newer")
    assert not list(home.glob("damaged*"))
    vault.rotate_key()
    with pytest.raises(errors.WrongKeyError):
        vault.restore("backup", vault.recovery_code()["code"])
    assert vault.restore("backup", code)["added"] == 0
    assert everything(vault) == ["Newer"]
    assert b"xqpriv" not in decrypted(vault)


def test_a_cut_off_or_altered_backup_is_refused_before_anything_changes(filled, open_vault, monkeypatch):
    monkeypatch.setattr(segments, "FULL_BYTES", 1)
    filled.backup("backup")
    whole, code = Path("backup").read_bytes(), filled.recovery_code()["code"]
    one = 4 + int.from_bytes(whole[:4])
    flipped = whole[:-40] + bytes([whole[-40] ^ 1]) + whole[-39:]
    for spoilt in (b"", whole[:-1], whole[:one], whole[one:], whole[:one] + whole, whole + b"\0", flipped):
        Path("spoilt").write_bytes(spoilt)
        with pytest.raises(errors.DamagedError):
            open_vault("new").restore("spoilt", code)
    assert not Path("new").exists()


def test_a_backup_is_whole_while_others_write_and_never_replaces_another_file(filled, open_vault, home):
    other = open_vault()
    writer = threading.Thread(target=lambda: [other.store(text) for text in filler(150, seed=3)])
    writer.start()
    for i in range(3):
        filled.backup("backup")
        copy = open_vault(f"copy{i}")
        copy.restore("backup", filled.recovery_code()["code"])
        assert copy.verify()["records"] >= len(TEXTS)
    writer.join()
    with pytest.raises(errors.InvalidInputError):
        filled.backup(home / "vault.db")


def test_a_damaged_vault_is_not_rotated(filled, home):
    flip(home / "vault.db", (home / "vault.db").stat().st_size - 100)
    with pytest.raises(errors.DamagedError):
        filled.rotate_key()
    assert store_of(filled).manifest().next is None


def test_verify_sees_no_rollback_in_what_others_write_meanwhile(filled, open_vault, monkeypatch):
    monkeypatch.setattr(verify, "_check_views", lambda *_: open_vault().store("Meanwhile") and [])
    assert filled.verify()["records"] == len(TEXTS)


@posix_only
def test_a_write_goes_to_the_files_that_are_in_the_folder_now(filled, open_vault, home):
    filled.status()
    shutil.copytree(home.rename("old"), home)
    filled.store("After a file-level restore")
    assert "After a file-level restore" in everything(open_vault())
    shutil.rmtree(home)
    import_texts(filled, ["After a removal"])
    assert everything(open_vault()) == ["After a removal"]


@pytest.mark.parametrize("lost", ["*.key", "vault.db"])
def test_a_restore_mends_a_folder_that_lost_its_key_or_its_database(filled, user_home, lost):
    code = filled.recovery_code()["code"]
    filled.backup("backup")
    filled.close()
    next(user_home.rglob(lost)).unlink()
    data("restore", "backup", stdin=code)
    assert data("list")["total"] == len(TEXTS)


def test_an_export_never_replaces_a_backup_or_a_key(open_vault, monkeypatch):
    monkeypatch.setenv("MEMSEAL_KEY_FILE", "key")
    open_vault().init()
    open_vault().backup("backup")
    monkeypatch.delenv("MEMSEAL_KEY_FILE")
    assert {failure("export", name)["code"] for name in ("backup", "key")} == {"invalid_input"}


def test_salvage_reads_the_log_as_far_as_sqlite_does(filled, home):
    """A killed commit leaves frames that look committed behind those of the next, shorter one."""
    filled.store("Earlier")
    filled.store("Later")
    with store_of(filled).reading() as tx:
        key = tx.seals.key
    shutil.copytree(home, "copy")
    log = Path("copy/vault.db-wal").read_bytes()
    frames = [log[start : start + 4120] for start in range(32, len(log), 4120)]
    first_commit = next(i for i, frame in enumerate(frames) if any(frame[4:8]))
    Path("copy/vault.db-wal").write_bytes(log + b"".join(frames[: first_commit + 1]))
    with ExitStack() as stack:
        pages = Pages(Path("copy/vault.db"), key, stack)
        rows = [
            n for page in pages.places for n, row in pages.rows(page) if len(row) == 5 and isinstance(row[1], bytes)
        ]
    assert sorted(rows) == list(range(1, len(TEXTS) + 3))
