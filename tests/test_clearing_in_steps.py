"""A large vault's traces are cleared in steps. Here the limits are lowered, so that a small one's are too."""

import itertools
import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from support import decrypted, everything, filler, import_texts, store_of, tamper, wait_for
from test_store_guards import destroy_most_notes, notes_in_any_page, put_notes
from test_turn_search import SMALL_TALK, first, say, values

from vault import errors
from vault.conversations import turn_erasure
from vault.store import full_text, rewriting, traces


@pytest.fixture(autouse=True)
def in_steps(monkeypatch):
    monkeypatch.setattr(traces, "MOST_BYTES_AT_ONCE", 0)
    monkeypatch.setattr(full_text, "_PAGES_AT_ONCE", 2)
    monkeypatch.setattr(rewriting, "_ROWS_AT_ONCE", 16)


@pytest.fixture
def by_hand(monkeypatch, open_vault):
    """Nothing clears traces but the result of this fixture. It takes the smallest step, and says if more are due."""
    stepper = open_vault()
    stepper.init()
    store, clear = store_of(stepper), traces.clear_some
    monkeypatch.setattr(traces, "STEP_SECONDS", 0)
    monkeypatch.setattr(type(store), "clear_traces", lambda _: None)
    monkeypatch.setattr(traces, "clear_some", lambda *_: None)

    def step():
        with store.alone() as tx:
            clear(tx, 1)
            return traces.are_due(tx)

    return step


def under_way(vault):
    with store_of(vault).reading() as tx:
        return rewriting.under_way(tx)


def half_copy(vault, step, table):
    while under_way(vault) != table:
        assert step()
    step()
    assert 0 < values(vault, "SELECT count(*) FROM rewritten")[0] < values(vault, f"SELECT count(*) FROM {table}")[0]


def finish(step):
    while step():
        pass


def schema(vault):
    return values(vault, "SELECT name || coalesce(sql, '') FROM sqlite_schema ORDER BY name")


def test_clearing_in_steps_reaches_the_copies_that_rearranged_pages_keep(no_model, vault):
    keys = put_notes(vault)
    destroy_most_notes(vault, keys)
    store_of(vault).clear_traces()
    assert notes_in_any_page(vault) == set(keys)


def test_a_copy_from_which_rows_are_destroyed_is_begun_anew(no_model, by_hand, vault, monkeypatch):
    monkeypatch.setattr(rewriting, "_ROWS_AT_ONCE", 2900)
    keys = put_notes(vault)
    with store_of(vault).writing() as tx:
        tx.traces.note(["local"])
    half_copy(vault, by_hand, "local")
    destroy_most_notes(vault, keys)
    finish(by_hand)
    assert notes_in_any_page(vault) == set(keys)


def test_an_erase_in_steps_leaves_no_text_term_tag_or_vector_in_any_page(vault):
    import_texts(vault, kept := filler(60))
    private = vault.store("Diagnosis of xqzebra is private", tags=["xqtag"]).id
    say(vault, ("Where is the xqotter?", "Under the mat."), ("Say it.", "Diagnosis of xqzebra is private"), *SMALL_TALK)
    vault.reembed()
    before = schema(vault)
    doomed = [b"xqzebra", b"xqtag", b"xqotter", *values(vault, "SELECT vector FROM vectors ORDER BY id DESC LIMIT 1")]
    doomed += values(vault, "SELECT vector FROM turn_vectors LIMIT 2")
    assert all(each in decrypted(vault) for each in doomed)
    vault.erase_conversations([first(vault, "xqotter").id])
    vault.erase(private)
    left = decrypted(vault)
    assert [each for each in doomed if each in left] == []
    assert (everything(vault), schema(vault)) == (sorted(kept), before)
    assert first(vault, "wine for fish").assistant == "A dry Riesling."
    vault.verify()


@pytest.mark.parametrize("in_the_middle", ["a new turn", "another erase", "another erase, and then a VACUUM"])
def test_terms_leave_every_page_whatever_happens_while_the_index_is_merged(
    no_model, by_hand, vault, monkeypatch, in_the_middle
):
    pick = random.Random(1)
    words = ["".join(pick.choices("bcdfghjklmnpqrtvwxz", k=11)) for _ in range(4000)]
    say(vault, *((" ".join(words[at : at + 50]), "Noted.") for at in range(0, 4000, 50)), conversation="one")
    with store_of(vault).writing() as tx:
        tx.db.execute("INSERT INTO turn_terms (turn_terms) VALUES ('optimize')")
    index, endings = b"".join(values(vault, "SELECT block FROM turn_terms_data")), []

    def erase(at):
        """One turn is too little for FTS5 to merge of its own accord. It stores only the ends of most terms."""
        endings.extend(word[4:].encode() for word in words[at : at + 50])
        assert sum(ending in index for ending in endings) > 0.9 * len(endings)
        vault.erase_conversations([first(vault, words[at]).id])
        with store_of(vault).writing() as tx:
            tx.traces.keep({table: False for table in tx.traces.tables() if table == "turn_terms"})

    erase(1000)
    for _ in range(3):
        by_hand()
    if in_the_middle == "a new turn":
        say(vault, *SMALL_TALK[:1])
    else:
        erase(3000)
    monkeypatch.setattr(traces, "MOST_BYTES_AT_ONCE", 1 << 30 if "VACUUM" in in_the_middle else 0)
    finish(by_hand)
    left = decrypted(vault)
    assert [ending for ending in endings if ending in left] == []
    assert words[2000] in first(vault, words[2000]).user
    vault.verify()


@pytest.mark.parametrize("seed", range(2))
def test_whatever_is_written_between_two_steps_is_kept_and_whatever_is_erased_goes(no_model, by_hand, vault, seed):
    pick, numbers = random.Random(seed), itertools.count()
    import_texts(vault, filler(40))
    say(vault, *SMALL_TALK)
    active, erased, notes = {each.id: each.text for each in vault.list_memories(limit=100).memories}, [], {}

    def store():
        text = f"Fact xq{next(numbers):04}z"
        active[vault.store(text, tags=[f"t{len(active)}"]).id] = text

    def forget():
        vault.forget(id := pick.choice(sorted(active)))
        del active[id]

    def note():
        with store_of(vault).writing() as tx:
            notes[key := str(pick.randrange(40))] = {"value": next(numbers)}
            tx.local.put("notes", key, notes[key])

    def erase():
        vault.erase(id := pick.choice([id for id, text in active.items() if "xq" in text]))
        erased.append(active.pop(id).split()[1].encode())

    for change in [store] * 6 + [note] * 40 + [erase]:
        change()
    for table in ("local", "records"):
        half_copy(vault, by_hand, table)
        erase()
    while by_hand():
        if under_way(vault):
            pick.choice([store, store, forget, note, note])()
    with store_of(vault).reading() as tx:
        assert dict(tx.local.items("notes")) == notes
    assert everything(vault) == sorted(active.values())
    left = decrypted(vault)
    assert [word for word in erased if word in left] == []
    vault.verify()


def test_a_row_that_changes_on_either_side_of_what_is_copied_ends_up_as_it_was_last(no_model, vault):
    pick = random.Random(1)
    vault.init()
    with store_of(vault).writing() as tx:
        tx.db.execute("CREATE TABLE things (n INTEGER PRIMARY KEY, name TEXT UNIQUE, value)")
        tx.db.execute("CREATE INDEX odd_things ON things (value) WHERE value % 2")
        tx.db.execute("CREATE TABLE expected (n INTEGER PRIMARY KEY, name TEXT UNIQUE, value)")
        changes = [
            "INSERT OR REPLACE INTO {} VALUES (?1, ?2, ?3)",
            "INSERT INTO {} VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET value = ?3",
            "UPDATE OR IGNORE {} SET n = ?2, value = ?3 WHERE n = ?1",
            "DELETE FROM {} WHERE n IN (?1, ?2, ?3)",
        ]

        def change(statement):
            numbers = [pick.randrange(600) for _ in range(3)]
            for table in ("things", "expected"):
                tx.db.execute(statement.format(table), numbers)

        for _ in range(600):
            change(changes[0])
        rewriting.begin(tx, "things")
        while rewriting.under_way(tx):
            for _ in range(20):
                change(pick.choice(changes))
            rewriting.go_on(tx, "things")
        assert tx.db.execute("SELECT * FROM things").fetchall() == tx.db.execute("SELECT * FROM expected").fetchall()
        assert tx.column("PRAGMA integrity_check") == ["ok"]


@pytest.mark.parametrize("meanwhile", ["a rebuild", "a rotation", "a repair", "an older release's erase"])
def test_a_half_made_copy_is_finished_or_dropped_whatever_happens_to_the_vault(no_model, by_hand, vault, meanwhile):
    import_texts(vault, kept := filler(40))
    before = schema(vault)
    vault.erase(vault.store("Diagnosis xqzebra").id)
    half_copy(vault, by_hand, "memories" if meanwhile == "a rebuild" else "records")
    if meanwhile == "a rebuild":
        tamper(vault, "UPDATE meta SET value = '' WHERE name = 'views'")
    elif meanwhile == "an older release's erase":
        for statement in ("VACUUM", "UPDATE meta SET value = 0 WHERE name = 'scrub'"):
            with store_of(vault).alone() as tx:
                tx.db.execute(statement)
    else:
        (vault.rotate_key if meanwhile == "a rotation" else vault.repair)()
    vault.store("Later")
    finish(by_hand)
    assert (everything(vault), schema(vault)) == (sorted([*kept, "Later"]), before)
    assert b"xqzebra" not in decrypted(vault)
    vault.verify()


def test_a_repair_brings_back_nothing_from_a_tables_former_pages(no_model, by_hand, vault):
    with store_of(vault).writing() as tx:
        tx.local.put("notes", "destroyed", {})
        tx.local.put("notes", "changed", {"is": "old"})
        tx.traces.note(["local"])
    for _ in range(2):
        by_hand()
    assert (under_way(vault), values(vault, "SELECT count(*) FROM rewritten WHERE space = 'notes'")) == (None, [2])
    with store_of(vault).writing() as tx:
        tx.destroy_local("notes", "destroyed")
        tx.local.put("notes", "changed", {"is": "new"})
    vault.repair()
    with store_of(vault).reading() as tx:
        assert dict(tx.local.items("notes")) == {"changed": {"is": "new"}}


def test_status_tells_of_traces_that_commands_have_left_and_verify_clears_them(no_model, vault, clock, monkeypatch):
    monkeypatch.setattr(turn_erasure, "_EXPIRED_AT_ONCE", 2)
    say(vault, *((f"Question xq{n}", "An answer.") for n in range(5)), start=datetime.fromtimestamp(clock(), UTC))
    vault.set_policy("conversation_days", "1")
    clock.advance(days=3)
    assert vault.list_conversations().total == 0
    assert "memseal verify" in " ".join(vault.status()["warnings"])
    vault.verify()
    assert "traces" not in " ".join(vault.status()["warnings"])
    assert b"Question xq" not in decrypted(vault)


def test_a_store_that_waits_gets_its_turn_between_two_steps(no_model, vault, open_vault, monkeypatch):
    other, private, step, stored = open_vault(), vault.store("Diagnosis xqzebra").id, traces._step, []
    other.store("Before")
    monkeypatch.setattr(traces, "STEP_SECONDS", 0)

    def step_with_a_writer_waiting(tx):
        if not stored:
            stored.append(threads.submit(other.store, "Meanwhile"))
            wait_for(lambda: store_of(other)._lock._last_sign)
        elif tx.value("SELECT count(*) FROM memories") == 2:
            monkeypatch.setattr(traces, "STEP_SECONDS", 10)
        step(tx)

    monkeypatch.setattr(traces, "_step", step_with_a_writer_waiting)
    with ThreadPoolExecutor(1) as threads:
        vault.erase(private)
    assert traces.STEP_SECONDS == 10
    assert everything(vault) == ["Before", "Meanwhile"]


def test_only_the_tables_that_can_have_traces_are_rewritten(no_model, by_hand, vault, clock):
    def due():
        with store_of(vault).reading() as tx:
            return set(tx.traces.tables())

    say(vault, *SMALL_TALK)
    vault.observe("It expires", days=1)
    clock.advance(days=2)
    by_hand()
    assert due() == {"local"}
    vault.erase(vault.store("Diagnosis xqzebra").id)
    assert {"records", "terms", "vectors"} < due()
    assert not {"turn_terms", "turn_vectors"} & due()
    vault.erase_conversations([first(vault, "trout").id])
    assert {"turn_terms", "turn_vectors", "turn_sketches"} < due()


def test_traces_that_an_older_release_has_flagged_may_be_in_any_table(no_model, by_hand, vault):
    tamper(vault, "INSERT OR REPLACE INTO meta VALUES ('scrub', 1)")
    with store_of(vault).reading() as tx:
        assert {"records", "local", "terms", "turn_terms", "turn_vectors"} < set(tx.traces.tables())


def test_no_copy_is_begun_that_could_fill_the_disk(no_model, vault, monkeypatch):
    private = vault.store("Diagnosis xqzebra").id
    with monkeypatch.context() as patch, pytest.raises(errors.StorageError, match="as much free space"):
        patch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=4096))
        vault.erase(private)
    assert "rewritten" not in " ".join(schema(vault))
    vault.erase(private)
    assert b"xqzebra" not in decrypted(vault)


def test_expired_turns_are_erased_a_few_at_a_time_and_others_write_in_between(no_model, vault, open_vault, monkeypatch):
    say(vault, *((f"Question xq{number}", "An answer.") for number in range(10)))
    monkeypatch.setattr(turn_erasure, "_EXPIRED_AT_ONCE", 4)
    other, left = open_vault(), []

    def in_between():
        left.extend(values(other, "SELECT count(*) FROM turns"))
        other.store(f"Stored with {left[-1]} left")

    monkeypatch.setattr(store_of(vault), "let_others_write", in_between)
    vault.set_policy("conversation_days", "1")
    assert (left[:3], len(everything(vault))) == ([6, 2, 0], 3)
    assert b"Question xq" not in decrypted(vault)
