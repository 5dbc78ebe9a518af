"""Saying that one memory replaces another, or that both hold."""

import pytest
from support import Server, ToolError, data, decrypted, everything, failure, on_terminal, posix_only, run, texts

from vault import errors

OLD, NEW = "The project uses Poetry for dependencies", "Migrated from Poetry to uv"
OTHER_PAIRS = [
    ("Logs are kept for 30 days", "Logs are kept for 14 days"),
    ("CI runs on CircleCI", "CI runs on Jenkins"),
]


@pytest.fixture
def pair(vault):
    return vault.store(OLD, tags=["tools"]).id, vault.store(NEW).id


def chain(vault, id):
    return [(version.text, version.state) for version in vault.explain(id).chain]


def suspected(vault):
    return [(each.older.text, each.newer.text) for each in vault.conflicts().pairs]


def test_a_store_names_what_it_seems_to_replace_and_one_call_confirms_it(vault):
    with Server("--project", "app") as server:
        old = server.call("store_memory", content=OLD)["id"]
        reply = server.call("store_memory", content=NEW)
        [similar] = reply["similar"]
        assert (similar["id"], similar["perhaps_replaced"], reply["scope"]) == (old, True, "project")
        assert similar["created"] == vault.explain(old).memory.created
        assert f'forget_memory with id "{old[:8]}" and replaced_by "{reply["id"][:8]}"' in reply["note"]
        with pytest.raises(ToolError, match="does not go with"):
            server.call("forget_memory", id=old, replaced_by=reply["id"], erase=True)
        assert server.call("forget_memory", id=old[:8], replaced_by=reply["id"][:8])["state"] == "superseded"
    assert chain(vault, old) == chain(vault, reply["id"]) == [(OLD, "superseded"), (NEW, "active")]


def test_the_command_that_a_store_prints_confirms_it(vault):
    vault.store(OLD)
    command = run("store", NEW).stdout.split("`memseal ")[1].split("`")[0]
    assert data(*command.split(), "--reason", "uv is faster")["state"] == "superseded"
    [left] = vault.list_memories().memories
    event = vault.explain(left.id).events[-1]
    assert (left.text, event["type"], event["reason"]) == (NEW, "supersede", "uv is faster")


def test_storing_the_text_again_with_supersedes_gives_one_clean_successor(vault, pair):
    old, new = pair
    stored = vault.store(NEW, supersedes=old, evidence="pyproject.toml")
    assert (stored.id, stored.reinforced) == (new, False)
    [left] = vault.list_memories().memories
    assert (left.text, left.reinforce_count, left.tags) == (NEW, 1, ["tools"])
    assert chain(vault, new) == [(OLD, "superseded"), (NEW, "active")]
    assert vault.briefing().text.index(NEW) < vault.briefing().text.index("Recurring")


def test_storing_it_again_as_another_kind_also_gives_one(vault, pair):
    vault.store(NEW, supersedes=pair[0], kind="rule")
    assert [(each.text, each.kind, each.reinforce_count) for each in vault.list_memories().memories] == [
        (NEW, "rule", 1)
    ]


@pytest.mark.parametrize("which", [0, 1])
def test_undoing_by_either_id_brings_the_older_back_and_parts_the_two(vault, pair, which):
    old, new = pair
    vault.forget(old, replaced_by=new)
    assert vault.undo(pair[which])["id"] == old
    assert (chain(vault, old), chain(vault, new)) == ([(OLD, "active")], [(NEW, "active")])
    vault.erase(old)
    assert everything(vault) == [NEW]


def test_an_erase_takes_the_whole_chain_with_the_reason(vault, pair):
    vault.forget(pair[0], "zanzibar", replaced_by=pair[1])
    vault.erase(pair[1])
    assert vault.list_memories(retired=True).memories == []
    left = decrypted(vault)
    assert b"oetry" not in left
    assert b"zanzibar" not in left


def test_a_private_successor_covers_what_it_replaces(vault):
    old, new = vault.store(OLD).id, vault.store(NEW, sensitivity="pii").id
    agent = vault.as_agent("agent")
    with pytest.raises(errors.NotFoundError):
        agent.forget(old, replaced_by=new)
    vault.forget(old, replaced_by=new)
    with pytest.raises(errors.NotFoundError):
        agent.explain(old)


def test_only_two_current_memories_can_be_joined(vault, pair):
    old, new = pair
    handoff, forgotten = vault.handoff("Halfway")["id"], vault.store("Gone").id
    vault.forget(forgotten)
    for other, code in ((old, "invalid_input"), (handoff, "invalid_input"), (forgotten, "conflict")):
        assert failure("forget", old, "--replaced-by", other)["code"] == code
        assert failure("conflicts", "--both-hold", old, other)["code"] == code
    assert failure("forget", old, "--replaced-by", new, "--erase", "--yes")["code"] == "usage"
    assert everything(vault) == sorted([OLD, NEW])
    vault.forget(old, replaced_by=new)
    with pytest.raises(errors.ConflictError, match=new):
        vault.forget(new, replaced_by=old)


def test_conflicts_lists_pairs_and_remembers_that_both_hold(vault, pair):
    for text in OTHER_PAIRS[0]:
        vault.store(text)
    listed = data("conflicts", "--limit", 1)
    assert [(each["older"]["id"], each["newer"]["id"]) for each in listed["pairs"]] == [pair]
    assert listed["omitted"] == 1
    data("conflicts", "--both-hold", *reversed(pair))
    assert vault.store(NEW, scope="global").note is None
    vault.repair()
    assert suspected(vault) == [OTHER_PAIRS[0]]
    assert texts(vault.recall("What do we use for dependencies?"))[0] == OLD
    assert OLD in vault.briefing().text


@posix_only
def test_on_a_terminal_each_pair_is_settled_with_one_key(vault, pair):
    for text in (*OTHER_PAIRS[0], *OTHER_PAIRS[1]):
        vault.store(text)
    on_terminal("conflicts", answers=[("[q]uit", "r"), ("[q]uit", "b"), ("[q]uit", "s")])
    assert everything(vault) == sorted([NEW, *OTHER_PAIRS[0], *OTHER_PAIRS[1]])
    assert suspected(vault) == [OTHER_PAIRS[1]]


@pytest.mark.parametrize("way", ["sync", "export"])
def test_what_was_settled_or_pinned_travels_and_guesses_are_made_anew(vault, open_vault, pair, way):
    vault.forget(pair[0], replaced_by=pair[1])
    vault.pin(pair[1])
    vault.both_hold(*(vault.store(text).id for text in OTHER_PAIRS[0]))
    for text in OTHER_PAIRS[1]:
        vault.store(text)
    other = open_vault("other")
    if way == "sync":
        vault.sync("replica")
        other.link("replica", vault.recovery_code()["code"])
    else:
        data("export", "all.json")
        other.import_file("all.json")
    explained = other.explain(pair[1])
    explained.events = [event for event in explained.events if event["type"] != "import"]
    assert explained == vault.explain(pair[1])
    assert other.explain(pair[1]).memory.pinned
    assert suspected(other) == [OTHER_PAIRS[1]]
    assert other.verify()["records"]


def test_a_store_says_when_it_went_global_for_lack_of_a_project(vault, open_vault):
    stored = vault.store("Releases go out on Thursdays")
    assert stored.scope == "global"
    assert "no project" in stored.note
    assert vault.store("Tabs over spaces", kind="preference").note is None
    assert vault.store("The sky is blue", scope="global").note is None
    in_project = open_vault(project="app").store("Tests run with pytest")
    assert (in_project.scope, in_project.note) == ("project", None)


def test_a_projects_exception_is_not_offered_as_the_end_of_a_global_memory(open_vault):
    vault = open_vault(project="app")
    old = vault.store("User prefers four spaces for indentation", kind="preference").id
    new = vault.store("User prefers two spaces for indentation", kind="preference", scope="project")
    assert "stays for the others" in new.note
    assert "replaced-by" not in new.note
    assert texts(vault.recall("indentation"))[0].startswith("User prefers two")
    assert open_vault(project="other").recall("indentation").memories[0].perhaps_replaced_by is None
    assert "other projects now have neither" in vault.forget(old, replaced_by=new.id)["warnings"][0]


@pytest.mark.parametrize("had_its_own", [False, True])
def test_an_undo_takes_back_the_pin_that_a_link_passed_on(vault, pair, had_its_own):
    old, new = pair
    for id in pair if had_its_own else [old]:
        vault.pin(id)
    vault.as_agent("agent").forget(old, replaced_by=new)
    assert vault.explain(new).memory.pinned
    vault.undo(old)
    assert [bool(vault.explain(id).memory.pinned) for id in pair] == [True, had_its_own]


def test_an_empty_successor_is_refused(vault, pair):
    assert failure("forget", pair[0], "--replaced-by", "")["code"] == "invalid_input"
    assert everything(vault) == sorted([OLD, NEW])
