"""Submodules and work trees, as git itself makes them."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from support import decrypted, program, run, texts

from vault.base.repository import Checkout, checkout_of
from vault.errors import ConflictError, NotFoundError, RefusedError
from vault.memories import wording

APP, LIB = "example.com/acme/app", "example.com/acme/lib"
SUBMODULE, NESTED = "app/vendor/my lib", "app/vendor/my lib/core"
RULE = "Releases of the app go out on Thursdays"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """`app` has the submodule `lib`, which has `core`. `one` to `five` are linked work trees of `app`."""
    root = tmp_path_factory.mktemp("repositories")
    settings = ["user.name=t", "user.email=t@example.com", "protocol.file.allow=always", "commit.gpgsign=false"]
    settings.append(f"url.{root.as_posix()}/.insteadOf=https://example.com/acme/")

    def git(folder, *arguments):
        options = [part for setting in settings for part in ("-c", setting)]
        subprocess.run([program("git"), *options, *arguments], cwd=root / folder, check=True, capture_output=True)

    for name, submodule in (("core", None), ("lib", ("core", "core")), ("app", ("lib", "vendor/my lib"))):
        git(".", "init", name)
        if submodule:
            git(name, "submodule", "add", f"https://example.com/acme/{submodule[0]}", submodule[1])
        git(name, "commit", "--allow-empty", "-m", "start")
    git("app", "remote", "add", "origin", f"https://{APP}")
    for name in ("one", "two", "three", "four", "five", "app/inside", "before-its-move"):
        git("app", "worktree", "add", "--detach", root / name)
    git("app", "worktree", "move", root / "before-its-move", root / "moved")
    for tree in ("app", "one"):
        git(tree, "submodule", "update", "--init", "--recursive")
    git(SUBMODULE, "worktree", "add", "--detach", root / "lib-tree")
    for name in ("stray", "adopted"):
        git("app", "clone", "https://example.com/acme/core", name)
    git("app", "submodule", "add", "https://example.com/acme/core", "adopted")  # keeps its own .git folder
    return root


@pytest.fixture
def at(root, open_vault, monkeypatch):
    def opened(folder, home=None, **options):
        monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(root / folder))
        return open_vault(home, **options)

    return opened


@pytest.mark.parametrize(
    ("folder", "parents", "work_tree"),
    [
        ("app/vendor", (), ""),
        (SUBMODULE, (APP,), ""),
        (NESTED, (LIB, APP), ""),
        ("app/adopted", (APP,), ""),
        ("app/stray", (), ""),
        ("app/inside", (), "inside"),
        ("moved", (), "before-its-move"),
        ("one/vendor/my lib/core", (LIB, APP), "one"),
        ("lib-tree", (APP,), "lib-tree"),
    ],
)
def test_a_folders_parents_and_work_tree(root, folder, parents, work_tree):
    assert checkout_of(root / folder) == (parents, work_tree)


@pytest.mark.parametrize("content", [b"", b"gitdir: a\0b", b"gitdir: \xff\xfe", b"gitdir: ../gone"])
def test_a_damaged_git_file_is_no_error(vault, content):
    Path(".git").write_bytes(content)
    assert checkout_of(Path()) == Checkout()
    assert vault.list_memories().total == 0


def test_a_submodule_reads_its_parents_and_writes_to_its_own_project(at):
    app, lib, core = at("app"), at(SUBMODULE), at(NESTED).as_agent("a")
    app.store(RULE)
    app.store("Dana is ill on Thursdays", sensitivity="pii")
    lib.store("The library is written in C")
    core.store("The core has no tests")
    found = {memory.text: memory.project for memory in core.recall("anything").memories}
    assert found == {RULE: APP, "The library is written in C": LIB, "The core has no tests": None}
    assert core.list_memories().total == 3
    assert RULE in core.briefing().text
    assert texts(core.recall("anything", project=APP)) == [RULE]
    assert lib.list_memories().total == 3
    assert app.list_memories().total == 2
    app.rename_project(APP, "shop")
    assert RULE in core.briefing().text


def test_a_filter_in_a_submodule_changes_none_of_its_parents_memories(at):
    app, lib = at("app"), at(SUBMODULE)
    app.store(RULE, tags=["both"])
    lib.store("The library is written in C", tags=["both"])
    assert lib.forget_many(tags=["both"])["forgotten"] == 1
    assert texts(lib.list_memories()) == [RULE]


def test_hooks_in_a_submodule_inject_its_parents_memories(at, root, monkeypatch):
    at("app").store(RULE)
    monkeypatch.delenv("CLAUDE_PROJECT_DIR")
    payload = json.dumps({"cwd": str(root / "one/vendor/my lib"), "prompt": "When do releases of the app go out?"})
    for event in ("session-start", "user-prompt"):
        assert RULE in run("hook", event, stdin=payload).stdout


def test_a_submodule_is_paused_with_its_parent(at):
    at("app").pause_project()
    assert at(SUBMODULE).status()["paused"]
    with pytest.raises(ConflictError, match="with its parent"):
        at(SUBMODULE).resume_project()


def test_a_named_project_and_a_confined_agent_read_no_parent(at):
    at("app").store(RULE)
    assert at(SUBMODULE, project=LIB).list_memories().total == 0
    assert at(SUBMODULE).as_agent("a", project=LIB).list_memories().total == 0
    assert at(SUBMODULE).as_agent("a", confined=True).list_memories().total == 0


def test_an_agent_in_a_submodule_changes_nothing_of_its_parents(at):
    app, agent = at("app"), at(SUBMODULE).as_agent("a")
    id = app.store(RULE).id
    quoting = app.store("Fridays are quiet", evidence=RULE).id
    before = app.explain(id), app.explain(quoting)
    assert agent.explain(id) == before[0]
    for change in (
        lambda: agent.forget(id),
        lambda: agent.erase(id),
        lambda: agent.rate(id, "harmful"),
        lambda: agent.store("Never", supersedes=id),
        lambda: agent.propose("Never", [id]),
        lambda: agent.add_entity("app", memories=[id]),
    ):
        with pytest.raises(RefusedError, match="parent"):
            change()
    copy = agent.store(RULE)
    assert copy.similar == []
    agent.erase(copy.id)
    agent.store(RULE, sensitivity="pii")
    assert (app.explain(id), app.explain(quoting)) == before


def test_a_parents_handoff_workflows_and_learning_stay_its_own(at):
    app, agent = at("app"), at(SUBMODULE).as_agent("a")
    app.store("We decided to use Postgres for the queue.")
    app.handoff("Half done")
    app.add_workflow({"name": "release", "initial": "draft", "states": {"draft": {"next": []}}})
    app.propose("Tabs are used", [app.observe("I prefer tabs over spaces.")["id"]])
    assert agent.current_handoff() is None
    assert agent.workflows() == {"workflows": []}
    with pytest.raises(NotFoundError):
        agent.reset_workflow("release")
    assert agent.review()["candidates"] == []
    assert agent.recall("tabs", include_observations=True).observations == []
    assert agent.distill()["read"] == 0
    assert agent.distill(memories=True)["read"] == 0
    agent.store("The library is written in C")
    assert agent.distill(memories=True)["read"] == 1


def test_each_work_tree_keeps_its_own_handoff_and_is_told_of_the_others(at):
    main, one = at("app"), at("one")
    main.handoff("Main work")
    first = one.handoff("First try")
    assert first["superseded"] is None
    second = one.handoff("The parser\n## is half done. " * 20)
    assert second["superseded"] == first["id"]
    shown = main.current_handoff()
    assert (shown.summary, shown.work_tree) == ("Main work", None)
    [other] = shown.others
    assert (other.id, other.work_tree) == (second["id"], "one")
    assert len(other.summary) < 100
    assert re.search(rf"{other.id[:8]} [\d-]+\] one: The parser ## is", main.briefing().text)
    assert not wording.without_own_text(main.briefing().text).strip()
    assert [each.work_tree for each in one.current_handoff().others] == ["(main)"]
    assert at("one", project=APP).current_handoff() == shown

    main.handoff(clear=True)
    assert one.current_handoff().id == second["id"]
    assert one.current_handoff().others is None


def test_a_submodule_has_a_handoff_in_each_of_its_parents_work_trees(at):
    at(SUBMODULE).handoff("Main work")
    at("one/vendor/my lib").handoff("Other work")
    assert at(SUBMODULE).current_handoff().summary == "Main work"


def test_a_tree_with_no_handoff_gets_the_latest_as_anothers_and_cannot_clear_it(at):
    at("app").handoff("Main work")
    id = at("one").handoff("The parser")["id"]
    two = at("two")
    cleared = two.handoff(clear=True)
    assert cleared["superseded"] is None
    assert id[:8] in cleared["warnings"][0]
    assert two.recall("anything").handoff.work_tree == "one"
    assert "from another work tree, one" in two.briefing().text
    printed = run("handoff").stdout
    assert f"another work tree, one. Its id is {id[:8]}" in printed
    assert "Main work" in printed


def test_after_clearing_a_tree_gets_only_what_others_write_later(at):
    main, one = at("app"), at("one")
    one.handoff("The parser")
    main.handoff("Main work")
    one.handoff(clear=True)
    assert one.current_handoff() is None
    assert at("two").current_handoff().summary == "Main work"
    main.handoff("New work")
    assert one.current_handoff().summary == "New work"


def test_the_list_of_others_stays_short_and_forget_ends_any_trees_handoff(at, clock):
    def listed():
        return [each.work_tree for each in main.current_handoff().others or []]

    main = at("app")
    main.handoff("Main work")
    ids = [at(name).handoff(f"Work in {name}")["id"] for name in ("one", "two", "three", "four", "five")]
    assert listed() == ["five", "four", "three"]
    main.forget(ids[-1])
    assert listed() == ["four", "three", "two"]
    clock.advance(15)
    assert listed() == []
    assert at("one").current_handoff().id == ids[0]


def test_a_work_trees_name_is_masked_and_outlasts_an_export(at):
    main = at("app")
    main.set_policy("patterns.code", "thre+")
    main.handoff("Main work")
    at("three").handoff("First try")
    at("three").handoff("The parser")
    at("one").handoff("The lexer")
    assert b"three" not in decrypted(main)
    assert at("three").current_handoff().summary == "The parser"
    main.export("all.json")
    copy = at("app", "copy")
    copy.import_file("all.json")
    assert len(copy.current_handoff().others) == 2
    assert copy.current_handoff() == main.current_handoff()
