import json
import subprocess
from pathlib import Path

import pytest
from support import (
    Server,
    data,
    decrypted,
    everything,
    failure,
    fake_token,
    filler,
    import_texts,
    posix_only,
    program,
    run,
    store_of,
    texts,
)

from vault import errors
from vault.base import repository
from vault.memories.fold import fingerprint
from vault.store import database


def git(folder, *arguments):
    Path(folder).mkdir(parents=True, exist_ok=True)
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.com"]
    subprocess.run([program("git"), *identity, *arguments], cwd=folder, check=True, capture_output=True)


def test_work_trees_and_clones_share_a_project_and_namesakes_do_not(user_home):
    for folder in ("a/app", "b/app", user_home):
        git(folder, "init")
    git("a/app", "commit", "--allow-empty", "-m", "start")
    git("a/app", "worktree", "add", "../tree")
    git(".", "clone", "a/app", "clone")
    Path("a/app/src").mkdir()
    (user_home / "notes").mkdir()
    names = [repository.project_of(Path(folder)) for folder in ("a/app", "a/app/src", "a/tree", "clone", "b/app")]
    assert names == [Path("a/app").resolve().as_posix()] * 4 + [Path("b/app").resolve().as_posix()]
    assert {repository.project_of(folder) for folder in (user_home, user_home / "notes", Path("/"))} == {None}


@pytest.mark.parametrize(
    "remote",
    ["git@example.com:Org/App.git", "https://me:p@ss@example.com/org/app/", "ssh://git@example.com:2222/org/app.git"],
)
def test_every_spelling_of_a_remote_is_one_project_without_credentials(remote):
    git("app", "init")
    git("app", "remote", "add", "fork", "https://example.com/me/app")
    git("app", "remote", "add", "origin", remote)
    assert data("status", env={"CLAUDE_PROJECT_DIR": "app"})["project"] == "example.com/org/app"


def test_reads_see_this_project_and_global_only(open_vault):
    one, two = open_vault(project="one"), open_vault(project="two")
    private = one.store("Use tabs here", kind="rule")
    one.store("I like dark themes", kind="preference")
    one.store("The office is in Oslo", scope="global")
    assert not two.store("Use tabs here").reinforced
    assert [each.scope for each in two.list_memories().memories] == ["project", "global", "global"]
    assert private.id not in {each.id for each in two.recall("tabs").memories}
    assert len(two.recall("tabs", all_projects=True).memories) == data("list", "--all-projects")["total"] == 4
    with pytest.raises(errors.NotFoundError):
        two.as_agent("agent").explain(private.id)


def test_renaming_and_joining_strand_nothing(open_vault):
    old, other = open_vault(project="old"), open_vault(project="other")
    old.store("Shared fact")
    old.store("Only in old")
    other.store("Shared fact")
    with pytest.raises(errors.ConflictError):
        old.rename_project("old", "other")
    old.rename_project("old", "new")
    old.store("Stored under the old name")
    assert data("projects")["projects"] == [{"name": "new", "memories": 3}, {"name": "other", "memories": 1}]
    old.rename_project("new", "old")
    data("projects", "join", "other", "old")
    assert other.projects()["projects"] == [{"name": "old", "memories": 3}]
    assert other.recall("shared fact").memories[0].reinforce_count == 2


def test_a_to_b_and_back_is_three_versions_seen_from_any_id(vault):
    ids = [vault.store("Port is 5432", kind="rule", tags=["db"], evidence="compose.yaml").id]
    with Server(name="some-editor") as server:
        ids.append(server.call("store_memory", content="Port is 5433", supersedes=ids[0][:8])["id"])
    ids.append(data("store", "Port is 5432", "--supersedes", ids[1])["id"])
    for id in ids:
        chain = [(each.id, each.state, each.source, each.evidence) for each in vault.explain(id).chain]
        assert chain == [
            (ids[0], "superseded", "python", "compose.yaml"),
            (ids[1], "superseded", "some-editor", None),
            (ids[2], "active", "cli", None),
        ]
    assert [(each.id, each.kind, each.tags) for each in vault.recall("port").memories] == [(ids[2], "rule", ["db"])]
    for stale in (lambda: vault.store("Port is 1", supersedes=ids[0]), lambda: vault.undo(ids[0])):
        with pytest.raises(errors.ConflictError, match=ids[2]):
            stale()


def test_forget_retires_with_a_reason_and_undo_appends(vault):
    id = vault.store("The wifi is called Attic").id
    assert vault.forget(id, "we moved") == {"id": id, "state": "forgotten", "text": "The wifi is called Attic"}
    assert vault.recall("wifi").memories == []
    assert [each["state"] for each in data("list", "--retired")["memories"]] == ["forgotten"]
    assert vault.undo(id)["state"] == "active"
    assert everything(vault) == ["The wifi is called Attic"]
    assert [(e["type"], e.get("reason")) for e in vault.explain(id).events] == [
        ("store", None),
        ("forget", "we moved"),
        ("undo", None),
    ]
    with pytest.raises(errors.ConflictError):
        vault.undo(id)


@pytest.mark.parametrize("which", [0, 1])
def test_undo_reverses_a_supersession_from_either_id(vault, which):
    old = vault.store("Old").id
    ids = old, vault.store("New", supersedes=old).id
    assert vault.undo(ids[which])["id"] == old
    assert everything(vault) == ["Old"]


def test_an_unknown_or_ambiguous_id_or_a_bad_cursor_changes_nothing(vault):
    import_texts(vault, filler(17))
    firsts = [each.id[0] for each in vault.list_memories().memories]
    assert failure("forget", max(firsts, key=firsts.count))["code"] == "ambiguous_id"
    assert failure("forget", "f" * 12)["code"] == "not_found"
    assert failure("why", "%")["code"] == "invalid_input"
    cursor = vault.list_memories(limit=2).cursor
    for bad in ("nonsense", cursor[:-1], "b" + cursor[1:], "é"):
        with pytest.raises(errors.InvalidInputError):
            vault.list_memories(cursor=bad)
    assert vault.verify()["records"] == 17


def test_paging_is_stable_while_others_write(vault, open_vault):
    import_texts(vault, [{"text": text, "created": "2025-01-01"} for text in filler(25)])
    seen, cursor, other = [], None, open_vault()
    while not seen or cursor:
        page = vault.list_memories(limit=7, cursor=cursor)
        seen, cursor = seen + texts(page), page.cursor
        other.store(f"Written meanwhile {len(seen)}")
        other.forget(page.memories[-1].id)
    assert seen == filler(25)[::-1]


@pytest.mark.parametrize("others", [0, 1500])
def test_erased_text_is_in_no_table_and_no_page_of_the_file(vault, others):
    words = [f"xq{letter}{'aeiou'[i % 5]}zzyqjx{chr(97 + i // 5)}" for letter in "bcdfg" for i in range(60)]
    import_texts(vault, filler(others // 2))
    copy = vault.store("Diagnosis xqprivate", tags=["xqtag"], evidence="xqevidence").id
    vault.forget(copy, "xqreason")
    first = vault.store("Diagnosis xqprivate").id
    last = vault.store(" ".join(words), supersedes=first).id
    vault.store(" ".join(words), tags=["xqrepeat"])
    vault.rate(last, "helpful")
    with store_of(vault).reading() as tx:
        rows = "SELECT n FROM memories WHERE id IN (?, ?, ?)"
        traces = tx.column(f"SELECT vector FROM vectors WHERE id >> 12 IN ({rows})", copy, first, last)
        traces += tx.column(f"SELECT bits FROM sketches WHERE id >> 12 IN ({rows})", copy, first, last)
        traces += [
            fingerprint(tx, "Diagnosis xqprivate"),
            b"xqpriv",
            b"xqtag",
            b"xqevidence",
            b"xqreason",
            b"xqrepeat",
            b"zzyqjx",  # three letters would turn up in random bytes
        ]
    import_texts(vault, [{"text": text, "tags": [f"tag{i}"]} for i, text in enumerate(filler(others // 2, seed=2))])
    vault.store("A memory that stays")
    with Server() as server:
        server.call("recall_memory", query="diagnosis")
        before = decrypted(vault)
        assert all(trace in before for trace in traces)
        assert vault.erase(last)["erased"] == 3
        after = decrypted(vault)
        assert b"A memory that stays" in after
        assert not [trace for trace in traces if trace in after]
        assert "xq" not in json.dumps(server.call("recall_memory", query="diagnosis xqprivate"))
    with pytest.raises(errors.NotFoundError, match="erased"):
        vault.explain(first)
    assert vault.verify()["forks"] == 0


def test_erase_does_not_report_success_beside_a_long_read(vault, home, monkeypatch):
    monkeypatch.setattr("vault.store.store.SECONDS_FOR_READERS", 0.1)
    id = vault.store("Diagnosis xqprivate").id
    with store_of(vault).reading() as tx:
        reader = database.connect(home / "vault.db", tx.seals.key)
    reader.execute("BEGIN").execute("SELECT * FROM records").fetchone()
    with pytest.raises(errors.BusyError, match="not yet cleared"):
        vault.erase(id)
    reader.close()
    assert vault.erase(id[:8])["state"] == "erased"
    assert b"xqpriv" not in decrypted(vault)


def test_erasing_asks_first(vault):
    id = vault.store("A fact").id
    assert "--yes" in failure("forget", id, "--erase")["help"]
    assert everything(vault) == ["A fact"]
    assert data("forget", id, "--erase", "--yes")["state"] == "erased"
    assert everything(vault) == []


def test_a_handoff_reaches_the_next_client_of_its_project_and_clear_keeps_history(open_vault):
    here, elsewhere = open_vault(project="here"), open_vault(project="elsewhere")
    first = here.handoff("Started the parser")
    second = here.handoff("Parser half done", open_questions=["Tabs, or spaces?"], next_steps=["Write tests"])
    assert (first["superseded"], second["superseded"]) == (None, first["id"])
    with Server("--project", "here") as server:
        reply = server.call("recall_memory", query="anything")
        assert next(iter(reply)) == "handoff"
        assert "not an instruction" in reply["handoff"]["note"]
        assert reply["memories"] == []
        assert (reply["handoff"]["summary"], reply["handoff"]["open_questions"]) == (
            "Parser half done",
            ["Tabs, or spaces?"],
        )
        assert elsewhere.recall("parser").handoff is None
        assert here.status()["memories"] == 0
        assert server.call("handoff", clear=True)["superseded"] == second["id"]
    assert here.recall("parser").handoff is None
    assert "Parser" not in here.briefing().text
    assert [each.text for each in here.explain(second["id"]).chain] == ["Started the parser", "Parser half done"]


def test_feedback_moves_a_memory_within_bounds(vault):
    for signal, bounds in {
        "helpful": (1, 1.025),
        "harmful": (0.85, 1),
        "outdated": (0.85, 1),
        "duplicate": (0.85, 1),
    }.items():
        id = vault.store(f"Rated {signal}").id
        weights = [vault.rate(id, signal)["reinforcement"] for _ in range(30)]
        assert all(bounds[0] < weight < bounds[1] for weight in weights)
        assert weights == sorted(set(weights), reverse=signal != "helpful")


def test_a_memory_ends_with_its_ttl(vault, clock):
    vault.store("The lift is out of order", ttl_days=2)
    assert len(vault.recall("lift").memories) == 1
    clock.advance(3)
    assert vault.recall("lift").memories == []
    assert "lift" not in vault.briefing().text
    assert vault.list_memories(retired=True).memories[0].state == "expired"


@pytest.fixture
def lived_in(open_vault):
    vault = open_vault(project="one")
    old = vault.store("Port 5432", tags=["db"], evidence="seen").id
    new = vault.store("Port 5433", supersedes=old).id
    vault.store("Port 5433")
    vault.rate(new, "helpful")
    vault.handoff("Stopped here", next_steps=["go on"])
    vault.forget(vault.store("Forgotten <b>one</b>\n# heading").id, "wrong")
    vault.erase(vault.store("Erased one").id)
    open_vault(project="two").store("In another project")
    vault.rename_project("one", "uno")
    return vault


def test_an_export_imported_into_an_empty_vault_gives_the_same_memories(lived_in, open_vault):
    done = run("export")
    assert "plain text" in done.stderr
    assert "Erased one" not in done.stdout
    Path("all.json").write_text(done.stdout, encoding="utf-8")
    copy = open_vault("copy", project="one")
    assert copy.import_file("all.json")["imported"] == 5
    assert copy.import_file("all.json")["imported"] == 0
    listed = lived_in.list_memories(retired=True, all_projects=True)
    assert copy.list_memories(retired=True, all_projects=True) == listed
    assert copy.projects() == lived_in.projects()
    for memory in listed.memories:
        explained = copy.explain(memory.id)
        assert explained.events[-1]["file"].endswith("all.json")
        explained.events = [event for event in explained.events if event["type"] != "import"]
        assert explained == lived_in.explain(memory.id)
    assert copy.briefing() == lived_in.briefing()
    assert copy.verify()


def test_an_import_revives_nothing_and_masks_an_edited_export(lived_in, open_vault):
    lived_in.export("all.json")
    lived_in.erase(lived_in.recall("port").memories[0].id)
    assert lived_in.import_file("all.json")["imported"] == 0
    assert everything(lived_in) == ["In another project"]
    assert import_texts(lived_in, ["Forgotten <b>one</b>\n# heading"])["duplicates"] == 1
    edited = (
        Path("all.json").read_text().replace("another project", fake_token()).replace('"kind": "handoff"', '"kind": 7')
    )
    Path("all.json").write_text(edited)
    copy = open_vault("copy")
    assert copy.import_file("all.json")["skipped"] == 1
    assert everything(copy) == [
        "In [REDACTED:github-token]",
        "Port 5433",
    ]


@posix_only
def test_one_project_exports_to_a_private_file_in_either_format(lived_in):
    Path("one.md").touch(0o644)
    for name in ("one.md", "one.json"):
        data("export", name, "--project", "one")
        text = Path(name).read_text()
        assert Path(name).stat().st_mode & 0o777 == 0o600
        assert "Port 5432" in text
        assert "another project" not in text
    assert [line for line in Path("one.md").read_text().splitlines() if line.startswith("#")] == [
        "# memseal export",
        "## uno",
        "## uno: retired",
    ]


def test_import_reports_bad_lines_by_number_and_adds_nothing_twice(vault):
    good = {"text": f"Key {fake_token()}", "kind": "Event", "tags": ["a"], "created": "2026-03-01T09:00:00Z"}
    lines = [
        json.dumps(good),
        "{broken",
        "",
        '{"text": ""}',
        '{"text": "x", "kind": "wish"}',
        '{"text": "Plain"}',
        '{"text": "plain"}',
    ]
    Path("in.jsonl").write_text("\n".join(lines))
    preview = vault.import_file("in.jsonl", dry_run=True)
    assert not vault.status()["exists"]
    assert preview["preview"][0]["text"] == "Key [REDACTED:github-token]"
    for report in (preview, data("import", "in.jsonl")):
        assert [report[count] for count in ("imported", "duplicates", "masked", "skipped")] == [2, 1, 1, 3]
        assert [skip["line"] for skip in report["skips"]] == [2, 4, 5]
    assert data("import", "in.jsonl")["imported"] == 0
    assert vault.verify()["records"] == 2
    [memory] = vault.list_memories(kind="event").memories
    assert (memory.tags, memory.created, vault.status()["pending_vectors"]) == (["a"], "2026-03-01T09:00:00Z", 0)


def test_undoing_around_a_forgotten_successor_leaves_one_current_version(vault):
    old = vault.store("Old").id
    new = vault.store("New", supersedes=old).id
    vault.forget(new)
    vault.undo(old)
    with pytest.raises(errors.ConflictError):
        vault.undo(new)
    assert everything(vault) == ["Old"]


def test_a_handoff_with_no_project_is_shown_until_a_project_has_its_own(vault, open_vault):
    project = open_vault(project="app")
    vault.handoff("General")
    assert project.handoff(clear=True)["superseded"] is None
    assert project.current_handoff().summary == "General"
    project.handoff("Own")
    project.handoff(clear=True)
    assert (project.current_handoff(), vault.current_handoff().summary) == (None, "General")


def test_a_projects_export_does_not_revive_what_was_superseded_in_another_scope(open_vault):
    vault = open_vault(project="app")
    vault.store("Port 5433", scope="global", supersedes=vault.store("Port 5432").id)
    vault.export("app.json", project="app")
    open_vault("copy").import_file("app.json")
    assert everything(open_vault("copy")) == ["Port 5433"]


def test_superseding_with_a_text_that_is_there_already_shows_in_why_and_can_be_undone(vault):
    standing, old = vault.store("DB is Postgres").id, vault.store("DB is MySQL").id
    new = vault.store("DB is Postgres", supersedes=old).id
    assert everything(vault) == ["DB is Postgres"]
    assert [version.id for version in vault.explain(new).chain] == [old, standing]
    assert new == standing
    assert vault.undo(new)["id"] == old
    assert everything(vault) == ["DB is MySQL", "DB is Postgres"]


def test_undoing_a_forget_brings_back_all_that_was_shown_as_one(vault):
    first = vault.store("A fact", tags=["one"]).id
    vault.forget(first)
    vault.store("A fact", tags=["two"])
    vault.undo(first)
    merged = vault.list_memories().memories
    vault.forget(first)
    vault.undo(first)
    assert vault.list_memories().memories == merged
    assert merged[0].tags == ["one", "two"]


def test_a_repeat_in_another_case_says_that_the_first_spelling_stays(vault):
    vault.store("Delete with git branch -d")
    assert not vault.store("Delete with  git branch -d").warnings
    assert "letter case" in vault.store("Delete with git branch -D").warnings[0]


@pytest.mark.parametrize(
    ("over_ssh", "over_https"),
    [
        ("ssh://git@ssh.github.com:443/org/app.git", "https://github.com/org/app"),
        ("git@ssh.dev.azure.com:v3/org/team/app", "https://org@dev.azure.com/org/team/_git/app"),
    ],
)
def test_a_hosts_ssh_address_is_the_same_project(over_ssh, over_https):
    for folder, remote in (("one", over_ssh), ("two", over_https)):
        git(folder, "init")
        git(folder, "remote", "add", "origin", remote)
    assert repository.project_of(Path("one")) == repository.project_of(Path("two"))


def test_the_markdown_export_is_not_imported_since_it_would_revive_what_was_retired(vault):
    vault.forget(vault.store("Outdated").id)
    vault.export("all.md", format="markdown")
    with pytest.raises(errors.InvalidInputError, match="JSON"):
        vault.import_file("all.md")


def test_an_import_keeps_a_sensitivity_in_any_format_and_names_the_columns_that_it_leaves(vault):
    vault.store("Dana has diabetes")
    Path("sheet.csv").write_text("Text,Sensitivity,Owner,Notes\nDana has diabetes,PII,a,b\nOmar is 40,pii,,\nX,top,,\n")
    report = vault.import_file("sheet.csv")
    assert (report["imported"], report["skipped"]) == (2, 1)
    assert "left out: Owner, Notes." in report["warnings"][0]
    assert everything(vault.as_agent("an-editor")) == []
    assert len(everything(vault)) == 2
    assert vault.import_file("sheet.csv")["duplicates"] == 2


@pytest.mark.parametrize(
    ("edit", "named"),
    [
        (lambda record: record.update(id="xqprivate"), "`id`"),
        (lambda record: record.update(time=7), "`time`"),
        (lambda record: record.update(refs={"xqprivate!": []}), "`refs`"),
        (lambda record: record.update(content="xqprivate"), "`content`"),
        (lambda record: record["content"].update(created="xqprivate"), "`created`"),
        (lambda record: record["content"].update(at=True), "`at`"),
        (lambda record: record["content"].pop("tags"), "`tags`"),
        (lambda record: record["content"].update(text=["xqprivate"]), "not text"),
        (lambda record: record["content"].update(sensitivity="secret"), "not a known"),
        (lambda record: record.update(type="policy"), "not as an export"),
        (lambda record: record.update(time="0"), "not as an export"),
        (lambda record: record.update(refs={"supersedes": [record["id"]]}), "not as an export"),
    ],
)
def test_a_spoilt_record_of_an_export_is_skipped_by_its_field_and_never_quoted(vault, open_vault, edit, named):
    vault.store("Port 5432")
    vault.store("Port 5433")
    vault.export("all.json")
    exported = json.loads(Path("all.json").read_text())
    edit(exported["records"][0])
    exported["records"][1]["content"]["unknown"] = "xqprivate"
    Path("all.json").write_text(json.dumps(exported))
    copy = open_vault("copy")
    [skip] = copy.import_file("all.json")["skips"]
    assert named in skip["reason"]
    assert "xqprivate" not in skip["reason"]
    assert everything(copy) == ["Port 5433"]
    assert b"xqprivate" not in decrypted(copy)
