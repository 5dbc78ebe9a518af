"""Moments that tests/bench/kills.py meets by chance, each staged so that it happens every time."""

import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
from support import everything, filler, import_texts, posix_only, store_of

from vault.base import files
from vault.store import database, folder

pytestmark = pytest.mark.usefixtures("no_model")


def test_no_swap_happens_between_opening_the_file_and_opening_its_log(open_vault, monkeypatch, home):
    repairer, opener, key_literal, swapped = open_vault(), open_vault(), database.key_literal, []
    repairer.store("Kept")
    thread = threading.Thread(target=repairer.repair)

    def in_between(key):
        monkeypatch.setattr(database, "key_literal", key_literal)
        thread.start()
        thread.join(1)
        swapped.extend(folder.set_aside(home))
        return key_literal(key)

    monkeypatch.setattr(database, "key_literal", in_between)
    opener.store("Meanwhile")
    thread.join()
    assert not swapped
    assert folder.set_aside(home)
    assert everything(opener) == ["Kept", "Meanwhile"]


@posix_only  # on Windows no swap begins while a connection is open
@pytest.mark.parametrize("ending", ["closed", "dropped"])
def test_no_connection_ends_in_the_middle_of_a_swap(open_vault, monkeypatch, ending):
    """The last one to end deletes the log by its name."""
    repairer, events = open_vault(), []
    repairer.store("Kept")
    with store_of(repairer).reading() as tx:
        held = [database.connect(store_of(repairer).home / database.NAME, tx.seals.key)]
    flush = files.flush_folder

    def end():
        held.pop().close() if ending == "closed" else held.clear()
        events.append("ended")

    def in_the_swap(home):
        if not (home / folder.STAGED).exists() and not events:
            thread.start()
            thread.join(0.5)
            events.append("swapped")
        flush(home)

    thread = threading.Thread(target=end)
    monkeypatch.setattr(files, "flush_folder", in_the_swap)
    repairer.repair()
    thread.join()
    assert events == ["swapped", "ended"]


def test_no_write_goes_to_a_file_that_a_second_interrupted_repair_is_about_to_replace(open_vault, monkeypatch):
    repairer, writer, locked = open_vault(), open_vault(), files.locked
    repairer.store("Before")

    def die_before_the_swap():
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr(folder, "finish_swap", lambda *_: 1 / 0)
            repairer.repair()

    @contextmanager
    def then_again(path, *arguments):
        with locked(path, *arguments):
            yield
        if path.name == "write.lock":
            monkeypatch.setattr(files, "locked", locked)
            die_before_the_swap()

    die_before_the_swap()
    monkeypatch.setattr(files, "locked", then_again)
    writer.store("After")
    writer.close()
    assert everything(writer) == ["After", "Before"]


@pytest.mark.parametrize("check", ["verify", "rotate_key"])
def test_a_checkpoint_that_was_killed_is_not_taken_for_damage(vault, open_vault, home, check):
    import_texts(vault, filler(100))
    shutil.copytree(home, "copy")
    with Path("copy", database.NAME).open("ab") as file:
        file.write(bytes(database.PAGE_SIZE))  # a page that the log holds, and that was not yet copied
    copy = open_vault("copy")
    assert getattr(copy, check)()
    assert len(everything(copy)) == 100


@pytest.mark.parametrize("check", ["verify", "rotate_key"])
def test_a_checkpoint_that_a_reader_holds_up_is_not_taken_for_damage(vault, home, check):
    import_texts(vault, filler(100))
    with store_of(vault).reading() as tx:
        reader = database.connect(home / database.NAME, tx.seals.key)
    reader.execute("BEGIN")
    reader.execute("SELECT * FROM meta").fetchall()
    import_texts(vault, filler(20, seed=2))
    with store_of(vault).alone() as tx:
        tx.db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()  # it leaves out the pages changed since
    (leaving := threading.Timer(0.5, reader.close)).start()
    assert getattr(vault, check)()
    leaving.join()


@pytest.mark.parametrize("moment", ["before it reads the anchor", "before it would write it"])
def test_a_reader_that_a_rotation_overtakes_does_not_anchor_the_old_key(open_vault, monkeypatch, moment):
    rotator, reader = open_vault(), open_vault()
    rotator.store("Kept")
    keeper, step = store_of(reader).keeper, "anchor" if moment == "before it reads the anchor" else "_new_anchor"
    original = getattr(keeper, step)

    def overtaken(*arguments):
        monkeypatch.setattr(keeper, step, original)
        rotator.rotate_key()
        overtaken.anchor = keeper.anchors.here()
        result = original(*arguments)
        monkeypatch.setattr(keeper.anchors, "save", lambda anchor: pytest.fail("the anchor was written again"))
        return result

    monkeypatch.setattr(keeper, step, overtaken)
    assert everything(reader) == ["Kept"]
    assert keeper.anchors.here() == overtaken.anchor


def test_a_program_that_never_closes_its_vault_ends_quietly(home):
    program = "from vault import Vault; vault = Vault.open(); vault.store('Kept')"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert not (home / "vault.db-wal").exists()
