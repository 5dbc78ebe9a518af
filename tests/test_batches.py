"""An import is a batch: it is named in `why`, can be taken back, and notices what a file no longer says."""

import json
from pathlib import Path

import pytest
from support import data, decrypted, everything, failure, fake_token, on_terminal, posix_only, run

from vault import errors

pytestmark = pytest.mark.usefixtures("no_model")
MAKE, JUST, PNPM = "Run make test before a commit", "Run just test before a commit", "Use pnpm in this repository"


def written(name, *items):
    path = Path(name)
    path.parent.mkdir(exist_ok=True)
    lines = (json.dumps(each) if isinstance(each, dict) else f"- {each}" for each in items)
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def id_of(vault, text):
    return next(each.id for each in vault.list_memories(all_projects=True).memories if each.text == text)


def test_why_names_the_file_the_line_and_the_batch(vault):
    path = written("notes.md", PNPM, MAKE)
    batch = vault.import_file(path)["batch"]
    [event] = vault.explain(id_of(vault, MAKE)).events
    assert (event["file"], event["line"], event["batch"]) == (path.resolve().as_posix(), 2, batch)
    assert path.resolve().as_posix() in run("why", id_of(vault, MAKE)).stdout


def test_an_agent_learns_the_files_name_but_no_folder_and_no_batch(vault):
    batch = vault.import_file(written("private/notes.md", MAKE))["batch"]
    agent = vault.as_agent("host")
    [event] = agent.explain(id_of(vault, MAKE)).events
    assert (event["file"], "batch" in event) == ("notes.md", False)
    vault.import_file(written("diagnosis.md", MAKE))
    assert "diagnosis" not in str(agent.explain(id_of(vault, MAKE)))
    with pytest.raises(errors.RefusedError):
        agent.list_memories(batch=batch)


def test_imports_are_listed_newest_first_and_one_that_adds_nothing_is_none(vault):
    written("notes/a.md", MAKE)
    written("notes/b.md", PNPM)
    first = vault.import_file("notes")["batch"]
    assert vault.import_file("notes")["batch"] is None
    assert vault.import_file(written("more.md", JUST), dry_run=True)["batch"] is None
    second = vault.import_file("more.md")["batch"]
    listed = [(each["batch"], Path(each["source"]).name, each["memories"]) for each in vault.imports()["imports"]]
    assert listed == [(second, "more.md", 1), (first, "notes", 2)]


def test_undo_takes_back_the_batch_and_nothing_else(vault):
    vault.store("Dana takes her tea black")
    vault.import_file(written("other.md", JUST))
    batch = vault.import_file(written("notes.md", MAKE, PNPM))["batch"]
    assert vault.undo_import(batch[:8], dry_run=True)["forgotten"] == 2
    assert len(everything(vault)) == 4
    assert vault.undo_import(batch[:8])["forgotten"] == 2
    assert everything(vault) == ["Dana takes her tea black", JUST]
    again = vault.undo_import(batch)
    assert (again["forgotten"], "undone before" in again["warnings"][0]) == (0, True)
    assert [each["undone"] for each in vault.imports()["imports"]] == [True, False]


@pytest.mark.parametrize("other_way", ["stored before", "stored after", "another file", "the same file in a copy"])
def test_undo_spares_what_was_also_stored_in_another_way(vault, other_way):
    if other_way == "stored before":
        vault.store(MAKE)
    batch = vault.import_file(written("notes.md", MAKE, PNPM))["batch"]
    if other_way == "stored after":
        vault.as_agent("host").store(MAKE)
    elif other_way == "another file":
        vault.import_file(written("other.md", MAKE))
    elif other_way == "the same file in a copy":
        vault.import_file(written("copy/notes.md", MAKE))
    assert vault.undo_import(batch)["forgotten"] == 1
    assert everything(vault) == [MAKE]


@pytest.mark.parametrize("order", [1, -1])
def test_a_memory_goes_with_the_last_import_that_said_it(vault, order):
    batches = [vault.import_file(written(name, MAKE))["batch"] for name in ("a.md", "b.md")][::order]
    assert [vault.undo_import(batch)["forgotten"] for batch in batches] == [0, 1]


def test_undo_leaves_a_corrected_memory_and_follows_a_moved_one(open_vault):
    vault = open_vault(project="shop")
    batch = vault.import_file(written("notes.md", MAKE, PNPM))["batch"]
    vault.edit(id_of(vault, MAKE), JUST)
    vault.move([id_of(vault, PNPM)], to_project="cafe")
    vault.undo_import(batch)
    assert everything(vault) == [JUST]


def test_a_new_import_brings_back_what_an_undo_took_but_not_what_the_owner_forgot(vault):
    batch = vault.import_file(written("notes.md", MAKE, PNPM))["batch"]
    vault.forget(id_of(vault, PNPM))
    vault.undo_import(batch)
    assert vault.import_file("notes.md")["imported"] == 1
    assert everything(vault) == [MAKE]


def test_an_export_is_a_batch_too_and_names_no_file(vault, open_vault):
    vault.import_file(written("xqnotes.md", MAKE, PNPM))
    vault.export("export.json")
    assert "xqnotes" not in Path("export.json").read_text("utf-8")
    other = open_vault("other")
    other.undo_import(other.import_file("export.json")["batch"])
    assert everything(other) == []
    assert other.import_file("export.json")["imported"] == 2
    assert everything(other) == [MAKE, PNPM]


def test_an_edited_file_is_warned_of_and_replace_retires_the_old_line(vault):
    vault.import_file(written("AGENTS.md", MAKE, PNPM))
    edited = written("AGENTS.md", JUST, PNPM)
    plain = vault.import_file(edited)
    assert plain["retired"] == 0
    assert [each for each in plain["warnings"] if MAKE in each and "--replace" in each and PNPM not in each]
    assert vault.import_file(edited, replace=True, dry_run=True)["retired"] == 1
    assert everything(vault) == [JUST, MAKE, PNPM]
    replacing = vault.import_file(edited, replace=True)
    assert (replacing["retired"], everything(vault)) == (1, [JUST, PNPM])
    assert not [each for each in vault.import_file(edited)["warnings"] if MAKE in each]
    assert vault.undo_import(replacing["batch"])["restored"] == 1
    assert everything(vault) == [JUST, MAKE, PNPM]


def test_a_line_that_returns_to_the_file_returns_to_the_vault(vault):
    for lines in ([MAKE], [JUST], [MAKE], []):
        vault.import_file(written("AGENTS.md", *lines), replace=True)
        assert everything(vault) == lines


def test_replace_spares_what_another_file_or_a_store_holds_up(vault):
    vault.import_file(written("AGENTS.md", MAKE, PNPM, JUST))
    vault.import_file(written("CLAUDE.md", MAKE))
    vault.store(PNPM)
    result = vault.import_file(written("AGENTS.md", JUST), replace=True)
    assert (result["retired"], everything(vault)) == (0, [JUST, MAKE, PNPM])
    assert [each for each in result["warnings"] if PNPM in each and "another way" in each]
    assert vault.import_file(written("CLAUDE.md", JUST), replace=True)["retired"] == 1
    assert everything(vault) == [JUST, PNPM]


def test_replace_of_a_folder_retires_a_deleted_file_but_no_moved_line_and_no_unreadable_file(vault):
    written("notes/deleted.md", MAKE)
    written("notes/from.md", PNPM)
    written("notes/unreadable.md", JUST)
    vault.import_file("notes")
    before = everything(vault)
    Path("notes/deleted.md").unlink()
    Path("notes/deeper").mkdir()
    Path("notes/from.md").rename("notes/deeper/from.md")
    Path("notes/unreadable.md").write_bytes(b"\xc3\x28 no longer text")
    result = vault.import_file("notes", replace=True)
    assert (result["retired"], result["skipped"]) == (1, 1)
    assert everything(vault) == [text for text in before if MAKE not in text]


@pytest.mark.parametrize("spoilt", [f'{{"text": "{MAKE}",}}', json.dumps({"text": MAKE, "sensitivity": "privat"})])
def test_replace_retires_nothing_from_a_file_with_a_line_that_cannot_be_read(vault, spoilt):
    vault.import_file(path := written("notes.jsonl", {"text": MAKE}, {"text": PNPM}))
    path.write_text(f"{spoilt}\n{json.dumps({'text': PNPM})}\n")
    result = vault.import_file(path, replace=True)
    assert (result["skipped"], everything(vault)) == (1, [MAKE, PNPM])
    assert [each for each in result["warnings"] if MAKE in each and "skipped" in each]
    vault.import_file(written("notes.jsonl", {"text": MAKE, "state": "deleted"}, {"text": PNPM}), replace=True)
    assert everything(vault) == [PNPM]


def test_replace_names_what_it_retires():
    run("import", written("AGENTS.md", MAKE, PNPM))
    for flags in (["--dry-run"], []):
        output = run("import", written("AGENTS.md", PNPM), "--replace", *flags).stdout
        assert (MAKE in output, PNPM in output) == (True, False)


def test_replace_warns_once_of_a_line_that_was_corrected_in_the_vault(vault):
    vault.import_file(written("AGENTS.md", "Run make tset before a commit"))
    vault.edit(vault.list_memories().memories[0].id, MAKE)

    def warns(*lines):
        return any(MAKE in each for each in vault.import_file(written("AGENTS.md", *lines), replace=True)["warnings"])

    assert [warns("Run make tset before a commit"), warns(JUST), warns(JUST)] == [False, True, False]
    assert everything(vault) == [JUST, MAKE]


@pytest.mark.parametrize("forget", [lambda vault, id: vault.forget(id), lambda vault, id: vault.forget_many([id])])
def test_what_the_owner_forgets_after_an_undo_stays_forgotten(vault, forget):
    batch = vault.import_file(written("notes.md", MAKE))["batch"]
    forget(vault, vault.undo_import(batch)["memories"][0]["id"])
    assert vault.import_file("notes.md")["imported"] == 0


@pytest.mark.parametrize("since", ["it came again and was forgotten", "its first import was undone"])
def test_undoing_a_replace_does_not_revive_what_has_lost_its_ground_since(vault, since):
    first = vault.import_file(written("notes.md", MAKE))["batch"]
    replacing = vault.import_file(written("notes.md", PNPM), replace=True)["batch"]
    if since == "its first import was undone":
        vault.undo_import(first)
    else:
        vault.import_file(written("notes.md", MAKE, PNPM))
        vault.forget(id_of(vault, MAKE))
    vault.undo_import(replacing)
    assert everything(vault) == []


def test_undoing_an_exports_import_brings_back_what_it_superseded(vault, open_vault, say):
    other = open_vault("other")
    id = other.store("The port is 80").id
    other.export("first.json")
    vault.import_file("first.json")
    other.store("The port is 8443", supersedes=other.store("The port is 8080", supersedes=id).id)
    other.export("second.json")
    batch = vault.import_file("second.json")["batch"]
    assert "The port is 80\n" in say("imports", "undo", batch, "--dry-run").out.partition("Would forget")[2]
    assert vault.undo_import(batch)["restored"] == 1
    assert everything(vault) == ["The port is 80"]
    vault.import_file("second.json")
    assert "The port is 8443" in everything(vault)


def test_a_move_changes_nothing_in_what_an_import_may_take_or_bring(open_vault):
    shop, cafe = open_vault(project="shop"), open_vault(project="cafe")
    batch = shop.import_file(written("notes.md", MAKE, PNPM))["batch"]
    shop.store(PNPM)
    shop.move(batch=batch, to_global=True)
    shop.undo_import(batch)
    assert everything(shop) == [PNPM]
    assert shop.import_file("notes.md")["imported"] == 1
    shop.undo(shop.move([id_of(shop, MAKE)], to_project="cafe")["new_ids"][0])
    assert cafe.import_file(written("cafe.md", MAKE))["imported"] == 1


def test_a_secret_in_a_files_path_is_masked(vault):
    vault.import_file(written(f"{(token := fake_token())}/notes.md", MAKE))
    assert token.encode() not in decrypted(vault)


def test_replace_keeps_to_its_file_and_its_project(open_vault):
    shop, cafe = open_vault(project="shop"), open_vault(project="cafe")
    shop.import_file(written("notes-old/a.md", PNPM).parent)
    for vault in (shop, cafe):
        vault.import_file(written("notes/a.md", MAKE).parent)
    assert shop.import_file(written("notes/a.md", JUST).parent, replace=True)["retired"] == 1
    assert [vault.list_memories().total for vault in (shop, cafe)] == [2, 1]


def test_replace_is_refused_where_there_is_no_file_to_compare(vault):
    vault.store(MAKE)
    vault.export("export.json")
    for file in ("-", "export.json"):
        assert "--replace" in failure("import", file, "--replace", stdin=f"- {PNPM}\n")["message"]
    assert everything(vault) == [MAKE]


def test_a_files_name_is_erased_with_its_memories(vault):
    vault.import_file(written("xqdiagnosis.md", MAKE))
    vault.store(PNPM)
    vault.import_file(written("xqdiagnosis.md", JUST, PNPM), replace=True)
    assert b"xqdiagnosis" in decrypted(vault)
    vault.erase_many(scope="global")
    assert b"xqdiagnosis" not in decrypted(vault)
    assert vault.imports() == {"imports": []}


def test_an_import_is_undone_from_another_device(open_vault):
    one, other = open_vault("one"), open_vault("other")
    batch = one.import_file(written("notes.md", MAKE, PNPM))["batch"]
    one.sync("replica")
    other.link("replica", one.recovery_code()["code"])
    other.undo_import(batch)
    other.sync()
    one.sync()
    assert (everything(one), one.imports()["imports"][0]["undone"]) == ([], True)
    assert one.verify()["records"] == other.verify()["records"]


def test_of_too_many_rules_the_briefing_takes_the_first_in_the_file(vault):
    vault.import_file(written("AGENTS.md", *(f"Never touch the module number {number}." for number in range(100, 300))))
    briefing = vault.briefing().text
    assert ("number 100." in briefing, "number 299." in briefing) == (True, False)


def test_the_command_says_how_to_undo_and_does_it():
    output = run("import", written("notes.md", MAKE, PNPM)).stdout
    [listed] = data("imports")["imports"]
    assert f"memseal imports undo {listed['batch'][:8]}" in output
    assert "2 active memories" in run("imports").stdout
    assert data("list", "--batch", listed["batch"][:8])["total"] == 2
    assert failure("imports", "undo", "ffffffff")["code"] == "not_found"
    assert "Forgot 2 memories" in run("imports", "undo", listed["batch"][:8]).stdout
    assert data("list")["total"] == 0


@posix_only
def test_on_a_terminal_an_undo_asks_first(vault):
    batch = vault.import_file(written("notes.md", MAKE))["batch"]
    assert MAKE in on_terminal("imports", "undo", batch, answers=[("Go ahead?", "n\n")])
    assert everything(vault) == [MAKE]
    on_terminal("imports", "undo", batch, answers=[("Go ahead?", "y\n")])
    assert everything(vault) == []
