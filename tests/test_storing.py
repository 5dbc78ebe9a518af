import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import data, decrypted, everything, failure, fake_token, posix_only, program, store_of, texts

from vault import errors
from vault.store import database


def test_a_fact_is_found_by_meaning_from_another_process(vault):
    for text in ("Releases go out on Thursdays", "The cat is called Miso", "Invoices are due in thirty days"):
        vault.store(text, tags=["Ops"])
    [best] = data("recall", "when do we ship?", "-k", 1)["memories"]
    assert (best["text"], best["kind"], best["tags"], best["scope"]) == (
        "Releases go out on Thursdays",
        "fact",
        ["Ops"],
        "global",
    )
    assert best["reinforce_count"] == 1
    assert 0 < best["score"] <= 1


@pytest.mark.parametrize("repeat", ["Café opens at nine", "  CAFÉ   opens\nat nine ", "Cafe\u0301 opens at ｎｉｎｅ"])
def test_an_exact_repeat_reinforces_and_brings_its_tags(vault, repeat):
    first, second = vault.store("Café opens at nine", tags=["food"]), vault.store(repeat, tags=["FOOD", "hours"])
    assert (first.reinforced, second.reinforced, second.id) == (False, True, first.id)
    [memory] = vault.recall("café", tags=["hours"]).memories
    assert (memory.text, memory.reinforce_count, memory.tags) == ("Café opens at nine", 2, ["food", "hours"])


@pytest.mark.parametrize(
    "twins",
    [("Postgres is on port 5432", "Postgres is on port 5433"), ("The limit is 10² rows", "The limit is 102 rows")],
)
def test_near_twins_are_both_kept_and_pointed_out(vault, twins):
    vault.store("The cat is called Miso")
    first, second = map(vault.store, twins)
    assert not second.reinforced
    assert [(each.id, each.text) for each in second.similar] == [(first.id, twins[0])]
    assert set(texts(vault.recall(twins[0], 2))) == set(twins)


def test_a_secret_in_any_field_is_in_no_table(open_vault):
    secrets = [fake_token() for _ in range(9)]
    vault = open_vault(project=f"app {secrets[0]}", client=secrets[1])
    stored = vault.store(f"Deploy with {secrets[2]}.", tags=[secrets[3]], evidence=f"({secrets[4]})")
    assert (stored.redacted, stored.redacted_rules) == (3, ["github-token"])
    assert texts(vault.recall(f"deploy {secrets[2]}")) == ["Deploy with [REDACTED:github-token]."]
    vault.handoff(secrets[5], open_questions=[secrets[6]], next_steps=[secrets[7]])
    vault.forget(stored.id, f"leaked {secrets[8]}")
    inside = decrypted(vault)
    assert b"Deploy with" in inside
    assert not any(secret[4:].encode() in inside for secret in secrets)


def test_without_the_key_no_file_shows_a_memory_tag_term_or_time(vault, user_home):
    vault.store("Zanzibar holiday plans", tags=["quokka"])
    memory = vault.recall("holiday").memories[0]
    files = [path for path in user_home.rglob("*") if path.is_file()]
    on_disk = b"".join(str(path.relative_to(user_home)).encode() + path.read_bytes() for path in files).lower()
    assert any(path.name == "vault.db-wal" for path in files)
    for word in ("zanzibar", "quokka", "holidai", "sqlite format", memory.created[:10], memory.id):
        assert word.encode() not in on_disk


@posix_only
def test_only_the_owner_can_read_the_folder_and_its_files(vault, home, user_home):
    before = os.umask(0)
    try:
        vault.store("A fact")
    finally:
        os.umask(before)
    assert home.stat().st_mode & 0o777 == 0o700
    assert {path.stat().st_mode & 0o777 for path in user_home.rglob("*") if path.is_file()} == {0o600}


def test_reading_no_vault_is_empty_and_makes_nothing(vault, user_home):
    assert vault.recall("anything").memories == []
    assert vault.list_memories().total == 0
    assert vault.status()["memories"] == 0
    assert vault.briefing().omitted == 0
    with pytest.raises(errors.NotFoundError):
        vault.forget("abc")
    assert list(user_home.iterdir()) == []
    data("store", "Made by another process")
    assert everything(vault) == ["Made by another process"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"content": " \n"}, "empty"),
        ({"content": "x" * 65_537}, "too long"),
        ({"content": "a\0b"}, "NUL"),
        ({"content": "a\ud800b"}, "surrogate"),
        ({"content": 5}, "not text"),
        ({"content": "a", "tags": ["t"] * 33}, "limit is 32"),
        ({"content": "a", "tags": ["t" * 65]}, "too long"),
        ({"content": "a", "kind": "wish"}, "kind"),
        ({"content": "a", "scope": "project"}, "no project"),
        ({"content": "a", "ttl_days": 0}, "ttl_days"),
    ],
)
def test_bad_input_is_named_and_makes_no_vault(vault, home, arguments, cause):
    with pytest.raises(errors.InvalidInputError, match=f"(?s){cause}.*help:"):
        vault.store(**arguments)
    assert not home.exists()


def test_a_folder_that_cannot_be_made_is_a_clear_error():
    Path("file").touch()
    assert failure("store", "A fact", "--home", "file/vault")["code"] == "storage"


@pytest.mark.parametrize("newer", ["database", "manifest"])
def test_a_newer_format_is_refused_untouched(vault, home, newer):
    vault.store("A fact")
    if newer == "database":
        with store_of(vault).writing() as tx:
            tx.db.execute("PRAGMA user_version = 2")
    else:
        (home / "vault.json").write_text('{"format": 2}')
    vault.close()
    before = {path.name: path.read_bytes() for path in home.iterdir()}
    for operation in (lambda: vault.store("Another"), vault.status, vault.repair, vault.rotate_key):
        with pytest.raises(errors.NewerFormatError):
            operation()
    assert {path.name: path.read_bytes() for path in home.iterdir()} == before


def test_a_migration_commits_whole_or_not_at_all(vault, monkeypatch):
    vault.store("A fact")
    vault.close()
    released = database.MIGRATIONS

    def failing(db):
        db.execute("CREATE TABLE added (x)")
        db.execute("DELETE FROM records")
        raise OSError

    monkeypatch.setattr(database, "MIGRATIONS", [*released, failing])
    with pytest.raises(errors.StorageError):
        vault.status()
    monkeypatch.setattr(database, "MIGRATIONS", [*released, lambda db: db.execute("CREATE TABLE added (x)")])
    assert everything(vault) == ["A fact"]
    assert vault.status()["pending_vectors"] == 0
    with store_of(vault).reading() as tx:
        assert database.format_of(tx.db) == len(released) + 1


def test_a_record_moved_to_another_row_is_an_error_and_never_wrong_text(vault):
    vault.store("The first fact")
    vault.store("The second fact")
    with store_of(vault).writing() as tx:
        tx.db.execute("UPDATE records SET content = (SELECT content FROM records WHERE n = 2) WHERE n = 1")
    with pytest.raises(errors.DamagedError):
        vault.recall("first")


WRITER = """
import sys
from vault import Vault
vault = Vault.open()
for i in range(10_000):
    text = f"writer {sys.argv[1]} wrote line {i}"
    vault.store(text)
    print(text, flush=True)
"""


def test_eight_processes_create_one_vault_and_lose_nothing_to_kill(vault, user_home, no_model):
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER, str(i)], stdout=subprocess.PIPE, text=True) for i in range(8)
    ]
    try:
        acknowledged = [writer.stdout.readline() for writer in writers for _ in range(5)]
    finally:
        for writer in writers:
            writer.send_signal(getattr(signal, "SIGKILL", signal.SIGTERM))
    acknowledged += [line for writer in writers for line in writer.communicate()[0].splitlines(keepends=True)]
    vault.export("all.json")
    stored = {memory["text"] + "\n" for memory in json.loads(Path("all.json").read_text())["memories"]}
    assert set(acknowledged) <= stored
    assert vault.verify()["forks"] == 0
    assert len(list(user_home.rglob("*.key"))) == 1


def test_a_whole_run_opens_no_connection_and_writes_only_in_its_own_folders(user_home, tmp_path):
    script = "from vault import Vault; v = Vault.open(); v.store('a fact'); v.recall('fact'); v.briefing(); v.close()"
    trace = [program("strace"), "-f", "-o", tmp_path / "trace", "-e", "trace=connect,sendto,openat,mkdir,mkdirat,creat"]
    env = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    subprocess.run([*trace, sys.executable, "-B", "-c", script], check=True, env=env)
    calls = (tmp_path / "trace").read_text().splitlines()
    assert not [call for call in calls if "AF_INET" in call]
    written = {call.split('"')[1] for call in calls if any(mark in call for mark in ("O_WRONLY", "O_RDWR", "mkdir"))}
    own = (f"{user_home}/.memseal", f"{user_home}/.config", "/dev/")
    assert f"{user_home}/.memseal/vault.db" in written
    assert not [path for path in written if not path.startswith(own)]


def test_repeats_add_tags_only_up_to_the_limit_and_say_so(vault):
    replies = [vault.store("A fact", tags=["kept", *(f"t{round}-{i}" for i in range(20))]) for round in range(3)]
    assert [bool(reply.warnings) for reply in replies] == [False, True, True]
    assert len(vault.explain(replies[0].id).memory.tags) == 32
    assert vault.store("A fact", tags=["KEPT"]).warnings == []
    assert vault.store("A fact", tags=["by a successor"], supersedes=vault.store("Another").id).warnings
    assert len(vault.explain(replies[0].id).memory.tags) == 32
