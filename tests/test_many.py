"""Listing, forgetting, erasing and moving many memories at once, and correcting one."""

import re
from types import SimpleNamespace

import pytest
from support import data, decrypted, everything, failure, import_texts, on_terminal, posix_only, run, texts

from vault import errors
from vault.memories import fold
from vault.store.store import Store
from vault.store.transaction import Transaction

pytestmark = pytest.mark.usefixtures("no_model")
CHANGES = {
    "forget": lambda vault, *ids, **options: vault.forget_many(ids, **options),
    "erase": lambda vault, *ids, **options: vault.erase_many(ids, **options),
    "move": lambda vault, *ids, **options: vault.move(ids, to_project="bakery", **options),
}
each_change = pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)


@pytest.fixture
def shop(open_vault, monkeypatch):
    monkeypatch.setenv("MEMSEAL_PROJECT", "shop")
    vault = open_vault()
    import_texts(
        vault,
        [
            {"text": "old rule", "kind": "rule", "tags": ["ops"], "created": "2020-01-01"},
            {"text": "new fact", "tags": ["ops", "db"], "created": "2024-06-01"},
            {"text": "global fact", "scope": "global", "created": "2022-01-01"},
        ],
    )
    open_vault(project="cafe").store("another project's", tags=["ops"])
    return vault


def id_of(vault, text):
    return next(each.id for each in vault.list_memories(all_projects=True).memories if each.text == text)


def records(vault):
    return vault.verify()["records"]


@each_change
@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"tags": ["OPS"]}, ["new fact", "old rule"]),
        ({"tags": ["ops"], "kind": "rule"}, ["old rule"]),
        ({"scope": "global"}, ["global fact"]),
        ({"since": "2021", "until": "2023-01-01"}, ["global fact"]),
        ({"all_in_project": True}, ["new fact", "old rule"]),
    ],
)
def test_a_change_takes_what_a_list_shows_and_a_dry_run_takes_nothing(shop, change, filters, expected):
    before, here = records(shop), texts(shop.list_memories())
    assert sorted(texts(shop.list_memories(**filters))) == expected
    preview = change(shop, **filters, dry_run=True)
    assert (sorted(each["text"] for each in preview["memories"]), records(shop)) == (expected, before)
    assert change(shop, **filters)["ids"] == preview["ids"]
    assert texts(shop.list_memories()) == [text for text in here if text not in expected]
    assert "another project's" in everything(shop)


@each_change
def test_ids_and_batches_choose_in_any_project(shop, open_vault, change):
    change(shop, id_of(shop, "old rule")[:8], id_of(shop, "another project's"))
    cafe = open_vault(project="cafe")
    assert texts(cafe.list_memories()) == ["global fact"]
    change(cafe, batch=shop.imports()["imports"][0]["batch"])
    assert texts(shop.list_memories()) == []


@each_change
def test_a_filter_that_matches_nothing_changes_nothing_and_says_so(shop, change):
    before = records(shop)
    result = change(shop, tags=["opps"])
    assert (result["ids"], records(shop)) == ([], before)
    assert "No memory matches" in result["warnings"][0]
    assert "ops" in result["warnings"][1]


@each_change
@pytest.mark.parametrize(
    "filters", [{}, {"tags": [""]}, {"tags": ["ops"], "kind": ""}, {"tags": ["\xa0"]}, {"batch": ""}]
)
def test_no_filter_or_an_empty_one_is_refused(shop, change, filters):
    with pytest.raises(errors.InvalidInputError):
        change(shop, **filters)
    assert len(everything(shop)) == 4


@each_change
def test_a_misspelt_filter_does_not_widen_a_change(shop, change):
    with pytest.raises(TypeError):
        change(shop, scope="project", tag="db")


@each_change
def test_one_unknown_id_leaves_the_others_alone(shop, change):
    before = records(shop)
    with pytest.raises(errors.NotFoundError):
        change(shop, id_of(shop, "old rule"), "ffffffff")
    assert records(shop) == before


@pytest.mark.parametrize("name", ["forget", "move"])
def test_a_change_that_is_stopped_halfway_leaves_nothing(shop, monkeypatch, name):
    before, append, calls = records(shop), Transaction.append, []

    def failing(tx, type, *arguments, **options):
        calls.extend([type] if type in (fold.FORGET, fold.STORE) else [])
        if len(calls) == 2:
            raise KeyboardInterrupt
        return append(tx, type, *arguments, **options)

    monkeypatch.setattr(Transaction, "append", failing)
    with pytest.raises(KeyboardInterrupt):
        CHANGES[name](shop, tags=["ops"])
    assert (records(shop), len(texts(shop.list_memories()))) == (before, 3)


def test_each_forgotten_memory_comes_back_by_itself(shop):
    first, _ = shop.forget_many(tags=["ops"], reason="The shop has closed")["ids"]
    shop.undo(first)
    assert texts(shop.list_memories()) == ["global fact", "old rule"]
    assert shop.explain(first).events[1]["reason"] == "The shop has closed"


def test_a_bulk_erase_rewrites_the_file_once_and_leaves_no_trace(shop, monkeypatch):
    import_texts(shop, [{"text": f"xqsecret number {number}", "tags": ["gone"]} for number in range(600)])
    shop.forget(shop.list_memories(tags=["gone"]).memories[0].id)
    finish, calls = Store.finish_erasing, []
    monkeypatch.setattr(Store, "finish_erasing", lambda *given: calls.append(finish(*given)))
    assert (shop.erase_many(tags=["gone"])["erased"], len(calls)) == (600, 1)
    assert b"xqsecret" not in decrypted(shop)
    assert len(everything(shop)) == 4


def test_a_bulk_erase_reaches_other_devices(shop, open_vault):
    import_texts(shop, [{"text": f"xqsecret number {number}", "tags": ["gone"]} for number in range(300)])
    shop.sync("replica")
    other = open_vault("other")
    other.link("replica", shop.recovery_code()["code"])
    shop.erase_many(tags=["gone"])
    shop.sync()
    other.sync()
    assert everything(other) == everything(shop)
    assert b"xqsecret" not in decrypted(other)


def test_an_erase_by_date_does_not_reach_the_present_through_an_old_version(shop):
    old = id_of(shop, "old rule")
    shop.store("its successor", supersedes=old)
    result = shop.erase_many(until="2022-12-31")
    assert [each["text"] for each in result["memories"]] == ["global fact"]
    assert old[:8] in result["warnings"][0]
    assert "its successor" in everything(shop)


def test_a_moved_memory_keeps_all_but_its_place(shop, open_vault):
    id = shop.store("The key is with Dana", kind="rule", tags=["keys"], sensitivity="pii", ttl_days=9).id
    shop.store("The key is with Dana")
    shop.pin(id)
    shop.rate(id, "helpful")
    shop.rate(id, "outdated")
    shop.add_relation("Dana", "keeps", "key", memories=[id])
    before = shop.explain(id).memory
    [new] = shop.move([id], to_global=True)["new_ids"]
    cafe = open_vault(project="cafe")
    after = cafe.explain(new).memory
    assert vars(after) == {**vars(before), "id": new, "scope": "global", "project": None}
    weight = cafe.rate(new, "duplicate")["reinforcement"]
    assert [edge["memories"] for edge in cafe.graph()["relations"]] == [[new]]
    shop.undo(new)
    assert shop.explain(id).memory == before
    assert shop.rate(id, "duplicate")["reinforcement"] == weight
    assert "The key is with Dana" not in texts(cafe.list_memories())


def test_a_move_onto_the_same_text_leaves_one_memory(shop, open_vault):
    open_vault(project="cafe").store("new fact")
    shop.move(tags=["db"], to_project="cafe")
    assert everything(shop).count("new fact") == 1


def test_a_move_names_the_project_that_may_be_meant(shop, open_vault):
    open_vault(project="example.org/acme/bakery").store("Bread is baked at four")
    assert "example.org/acme/bakery" in shop.move(tags=["db"], to_project="bakery", dry_run=True)["warnings"][0]
    assert shop.move(tags=["db"], to_project="shop")["moved"] == 0
    for destination in ({}, {"to_project": "cafe", "to_global": True}, {"to_project": " "}):
        with pytest.raises(errors.InvalidInputError):
            shop.move(tags=["db"], **destination)


def test_an_edit_changes_the_text_alone_and_masks_it(shop, open_vault):
    id = id_of(shop, "old rule")
    shop.pin(id)
    before = shop.explain(id).memory
    edited = open_vault(project="cafe").edit(id[:8], "Old rule: password=hunter2hunter2")
    after = shop.explain(edited.id)
    assert (edited.redacted, "hunter2" in after.memory.text) == (1, False)
    assert vars(after.memory) == {**vars(before), "id": edited.id, "text": after.memory.text}
    assert [version.state for version in after.chain] == ["superseded", "active"]
    with pytest.raises(errors.ConflictError):
        shop.edit(id, "A rival")


def test_an_edit_may_change_only_letter_case_or_nothing(shop):
    id, before = id_of(shop, "old rule"), records(shop)
    assert (shop.edit(id, "old rule").id, records(shop)) == (id, before)
    shop.edit(id, "Old Rule")
    assert texts(shop.list_memories(kind="rule")) == ["Old Rule"]


@pytest.mark.parametrize("command", [["forget"], ["forget", "--erase"], ["move", "--to-project", "bakery"]])
def test_the_command_asks_or_takes_yes(shop, command):
    before = records(shop)
    assert "--yes" in failure(*command, "--tag", "ops")["help"]
    assert "old rule" in run(*command, "--tag", "ops", "--dry-run").stdout
    nothing = run(*command, "--tag", "opps")
    assert (nothing.returncode, "nothing is changed" in nothing.stderr, records(shop)) == (0, True, before)
    assert failure(*command, "--scope", "project", "--tag", "", "--yes")["code"] == "invalid_input"
    assert len(data(*command, id_of(shop, "old rule"), id_of(shop, "new fact"), "--yes")["ids"]) == 2
    assert texts(shop.list_memories()) == ["global fact"]


def test_forgetting_one_id_asks_nothing_and_forgetting_none_is_a_usage_error(shop):
    assert data("forget", id_of(shop, "old rule"))["state"] == "forgotten"
    assert failure("forget", "--yes")["code"] == "usage"
    assert failure("forget", "--tag", "ops", "--replaced-by", id_of(shop, "global fact"))["code"] == "usage"


def yes_after(action):
    """An answer for `on_terminal`, before which something else happens."""
    return SimpleNamespace(encode=lambda: action() and b"y\n")


@posix_only
@pytest.mark.parametrize("how", ["by its id", "by a filter"])
def test_an_erase_is_refused_if_it_has_grown_while_the_question_stood(shop, how):
    id = id_of(shop, "old rule")
    answer = yes_after(lambda: shop.store("its successor", supersedes=id))
    chosen = [id] if how == "by its id" else ["--kind", "rule"]
    assert "nothing is erased" in on_terminal("forget", *chosen, "--erase", answers=[("[y/N]", answer)])
    assert "its successor" in everything(shop)


@posix_only
def test_on_a_terminal_only_what_was_previewed_is_changed(shop):
    answer = yes_after(lambda: shop.store("stored while the question stood", tags=["ops"]))
    assert "old rule" in on_terminal("forget", "--tag", "ops", answers=[("Go ahead?", "n\n")])
    assert len(everything(shop)) == 4
    on_terminal("forget", "--tag", "ops", answers=[("Go ahead?", answer)])
    assert texts(shop.list_memories(tags=["ops"])) == ["stored while the question stood"]


@posix_only
def test_a_memory_is_edited_on_the_terminal_with_no_file(shop, monkeypatch, tmp_path):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))
    monkeypatch.setenv("TERM", "xterm")
    on_terminal("edit", id_of(shop, "old rule"), answers=[("old rule", " that is dropped\x03")])
    on_terminal("edit", id_of(shop, "old rule"), answers=[("old rule", "s\x1b\rand a second line\r")])
    assert texts(shop.list_memories(kind="rule")) == ["old rules\nand a second line"]
    assert list((tmp_path / "temporary").iterdir()) == []


def test_without_a_terminal_an_edit_needs_its_text(shop):
    assert failure("edit", id_of(shop, "old rule"))["code"] == "usage"
    data("edit", id_of(shop, "old rule"), "-", stdin="a better rule\n")
    assert texts(shop.list_memories(kind="rule")) == ["a better rule"]


def test_a_narrow_list_breaks_no_word_and_repeats_no_remote(open_vault):
    text = "Deployments happen only on Tuesdays, after the continuous integration pipeline has finished"
    for project in ("example.org/acme/shop", "example.org/acme/tools", "example.org/other/tools"):
        open_vault(project=project).store(text, tags=["deployment", "schedule"])
    lines = run("list", "--all-projects", env={"COLUMNS": "40"}).stdout.splitlines()
    words = " ".join(lines).split()
    assert max(map(len, lines)) <= 40
    assert " ".join(words).count(text) == 3
    assert sorted(filter(re.compile("shop|tools").search, words)) == [
        "example.org/acme/tools",
        "example.org/other/tools",
        "shop",
    ]
    assert text in run("list", "--all-projects", env={"COLUMNS": None}).stdout  # a pipe gets whole lines


def test_status_does_not_say_that_nothing_waits_beside_a_warning(shop):
    status = shop.status()
    assert (status["health"], status["next_step"]) == ("needs attention", "see the warnings")
