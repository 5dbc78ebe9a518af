"""A later memory that seems to replace an earlier one comes first, and the earlier one names it."""

from pathlib import Path

import pytest
from support import Server, decrypted, everything, filler, import_texts, run, texts

from vault.memories import suspects

CHANGED = [
    ("The project uses Poetry for dependencies", "Migrated from Poetry to uv", "How do we manage dependencies?"),
    ("Background jobs run on Celery", "We replaced Celery with Temporal", "What runs our background jobs?"),
    ("CI runs on CircleCI", "CI is on GitHub Actions now", "Where does CI run?"),
    ("Logs are kept for 30 days", "Logs are kept for 14 days", "How long are logs kept?"),
    ("Dana lives in Denver", "Dana moved to Portland", "Where does Dana live?"),
    ("Need to renew my passport", "Renewed my passport", "Do I need to renew my passport?"),
]
BOTH_HOLD = [
    ("Omar is allergic to peanuts", "Omar is allergic to shellfish"),
    ("The billing service listens on port 8081", "The search service listens on port 8082"),
    ("Alerts are sent by email", "Alerts are now also sent by SMS"),
    ("Mei visited Lisbon in 2021", "Mei visited Oslo in 2023"),
    ("Priya speaks Hindi", "Priya speaks Portuguese"),
    ("Ich habe eine Allergie gegen Nüsse", "Ich habe eine Allergie gegen Pollen"),
]
OLD, NEW, QUESTION = CHANGED[1]


def store_all(vault, clock, *all_texts, **options):
    ids = []
    for text in all_texts:
        ids.append(vault.store(text, **options).id)
        clock.advance(1)
    return ids


def marks(vault):
    listed = vault.list_memories(limit=1000).memories
    return {memory.id: memory.perhaps_replaced_by for memory in listed if memory.perhaps_replaced_by}


def test_the_current_fact_comes_first_and_the_older_one_stays_and_names_it(vault, clock):
    import_texts(vault, filler(100))
    olds = store_all(vault, clock, *(old for old, _, _ in CHANGED))
    news = store_all(vault, clock, *(new for _, new, _ in CHANGED))
    for (old, new, question), old_id, new_id in zip(CHANGED, olds, news, strict=True):
        found = vault.recall(question)
        assert texts(found)[:2] == [new, old]
        assert [memory.perhaps_replaced_by for memory in found.memories[:2]] == [None, new_id]
        assert [memory.score for memory in found.memories] == sorted((m.score for m in found.memories), reverse=True)
        assert found.warnings == []
        assert texts(vault.recall(question, top_k=1)) == [new]
        assert vault.explain(old_id).memory.state == "active"


def test_facts_that_look_alike_and_both_hold_are_not_marked(vault, clock):
    store_all(vault, clock, *(first for first, _ in BOTH_HOLD))
    for _, second in BOTH_HOLD:
        stored = vault.store(second, scope="global")
        assert stored.similar
        assert (stored.note, [each for each in stored.similar if each.perhaps_replaced]) == (None, [])
    assert marks(vault) == {}


@pytest.mark.parametrize(
    ("kind", "first", "second"),
    [
        ("task", "Fix the memory leak in the PDF worker", "The memory leak in the PDF worker is still not fixed"),
        ("task", "Add retries to the email sender", "Started adding retries to the email sender"),
        ("task", "Upgrade Django to 5.2", "Gotcha: upgrading Django to 5.2 breaks the admin theme"),
        ("rule", "Never commit the .env file", "Removed the .env file from the repo"),
        ("fact", "We use Kafka for events", "Updated the consumer that reads from Kafka"),
        ("fact", "CI runs on GitHub Actions", "Removed the flaky lint step from GitHub Actions"),
    ],
)
def test_a_note_that_only_mentions_a_task_rule_or_tool_does_not_end_it(vault, kind, first, second):
    vault.store(first, kind=kind)
    vault.store(second)
    assert marks(vault) == {}


def test_a_change_of_nothing_but_a_name_is_noticed_though_the_model_finds_the_two_far_apart(vault):
    old, new = (vault.store(text).id for text in ("CI runs on CircleCI", "CI runs on GitHub Actions now"))
    assert marks(vault) == {old: new}


def test_a_task_is_ended_by_doing_it_and_a_rule_is_not_by_breaking_it(vault):
    task = vault.store("Fix the flaky test_rollover, it fails around midnight UTC", kind="task").id
    vault.store("Never run migrations against production by hand", kind="rule")
    done = vault.store("Fixed test_rollover by freezing the clock; it is no longer flaky").id
    vault.store("Ran the migrations against production by hand today", kind="event")
    assert marks(vault) == {task: done}


def test_the_mark_follows_the_successor_to_its_current_version(vault, clock):
    old, new, latest = store_all(vault, clock, OLD, NEW, "Queues live in the cloud")
    corrected = vault.store("We use Temporal Cloud, namespace prod-eu", supersedes=new).id
    assert marks(vault) == {old: corrected}
    vault.forget(corrected, replaced_by=latest)
    assert marks(vault) == {old: latest}
    vault.both_hold(old, latest)
    assert marks(vault) == {}


def test_of_a_value_that_keeps_changing_the_latest_is_first_and_saying_one_again_restores_it(vault, clock):
    values = [f"The request timeout is {seconds} seconds" for seconds in (10, 20, 45)]
    store_all(vault, clock, *values)
    assert texts(vault.recall("What is the request timeout?"))[0] == values[2]
    again = vault.store(values[0])
    assert again.reinforced
    assert texts(vault.recall("What is the request timeout?"))[0] == values[0]
    assert again.id not in marks(vault)
    assert len(marks(vault)) == 2


def test_a_question_about_the_older_fact_leaves_it_in_its_place(vault, clock):
    old, new = "The staging database listens on port 5432", "The staging database listens on port 6543"
    store_all(vault, clock, old, new, OLD, NEW)
    assert texts(vault.recall("Is the staging database still on 5432?"))[:2] == [new, old]
    assert texts(vault.recall("What listens on 5432?"))[0] == old
    assert texts(vault.recall("What did our background jobs previously run on?"))[0] == OLD


def test_filters_hold_for_a_successor_too(vault, clock):
    vault.store(OLD, tags=["jobs"])
    [new] = store_all(vault, clock, NEW)
    [found] = vault.recall(QUESTION, tags=["jobs"]).memories
    assert (found.text, found.perhaps_replaced_by) == (OLD, new)


def test_a_list_of_like_things_and_a_long_note_are_not_suspected(vault, clock):
    for number in range(8):
        vault.store(f"Invoice {1040 + number} is for {70 + 11 * number} euros")
    store_all(vault, clock, f"{OLD}. {' '.join(filler(12))}", NEW)
    assert marks(vault) == {}


def test_the_mark_goes_with_the_successor_and_comes_back_with_it(vault, clock):
    old, new = store_all(vault, clock, OLD, NEW)
    vault.forget(new)
    assert marks(vault) == {}
    vault.undo(new)
    assert marks(vault) == {old: new}
    vault.erase(new)
    assert (marks(vault), everything(vault)) == ({}, [OLD])
    assert b"emporal" not in decrypted(vault)


def test_a_successor_that_expires_no_longer_counts(vault, clock):
    old, new = vault.store(OLD).id, vault.store(NEW, ttl_days=2).id
    assert marks(vault) == {old: new}
    clock.advance(3)
    assert marks(vault) == {}


def test_one_projects_change_says_nothing_of_anothers_fact(open_vault):
    here, there = open_vault(project="here"), open_vault(project="there")
    here.store(OLD)
    assert there.store(NEW).similar == []
    assert here.conflicts(all_projects=True).pairs == []


def test_imported_memories_are_judged_by_their_dates_and_not_their_order(vault):
    import_texts(vault, [{"text": NEW, "created": "2026-03-01"}, {"text": OLD, "created": "2025-01-01"}])
    assert texts(vault.recall(QUESTION)) == [NEW, OLD]


def test_what_was_stored_without_the_model_is_judged_once_it_is_there(vault, no_model):
    old, new = vault.store(OLD).id, vault.store(NEW).id
    assert marks(vault) == {}
    assert "until their vectors are made" in vault.conflicts().warnings[0]
    no_model()
    vault.reembed()
    assert marks(vault) == {old: new}


def test_a_memory_whose_vector_comes_after_its_successors_is_judged_too(vault, no_model):
    old = vault.store(OLD).id
    no_model()
    new = vault.store(NEW).id
    assert [(memory.id, memory.perhaps_replaced_by) for memory in vault.recall(QUESTION).memories] == [
        (new, None),
        (old, new),
    ]


def test_conflicts_examines_what_is_too_far_back_to_be_examined_unasked(vault, monkeypatch):
    monkeypatch.setattr(suspects, "_EXAMINED_UNASKED", 5)
    import_texts(vault, [OLD, NEW, *(first for first, _ in BOTH_HOLD)])
    assert marks(vault) == {}
    assert [(pair.older.text, pair.newer.text) for pair in vault.conflicts().pairs] == [(OLD, NEW)]
    assert len(marks(vault)) == 1


def test_a_withheld_memory_neither_marks_one_that_an_agent_reads_nor_is_named_to_it(open_vault, clock):
    def seen_by_agent(vault):
        agent = vault.as_agent("agent")
        stored = agent.store("Logs are kept for 14 days", scope="global")
        found = [(each.text, each.score, each.perhaps_replaced_by) for each in agent.recall(QUESTION).memories]
        return stored.similar, stored.note, found, OLD in agent.briefing().text

    plain, private = open_vault("plain"), open_vault("private")
    for vault in (plain, private):
        vault.store(OLD)
    store_all(private, clock, NEW, "Logs are kept for 30 days", sensitivity="pii")
    assert seen_by_agent(private) == seen_by_agent(plain)


def test_every_edge_shows_the_mark(vault, clock):
    old, new = store_all(vault, clock, OLD, NEW)
    assert f"perhaps replaced by {new[:8]}" in run("recall", QUESTION).stdout
    with Server() as server:
        for reply in (server.call("recall_memory", query=QUESTION), server.call("list_memories")):
            assert [memory.get("perhaps_replaced_by") for memory in reply["memories"]] == [None, new]
        assert server.call("explain_memory", id=old)["memory"]["perhaps_replaced_by"] == new
        assert f"perhaps replaced by {new[:8]}] {OLD}" in server.read("memseal://context/recent")


def test_a_memory_rated_outdated_is_marked_and_yields_until_it_is_said_to_hold(vault):
    import_texts(vault, filler(30))
    best, other = "Deploys go out with the release script", "Anyone on call may approve a deploy"
    id, question = vault.store(best).id, "How do deploys go out?"
    vault.store(other)
    for say_it_holds in (lambda: vault.rate(id, "helpful"), lambda: vault.store(best)):
        vault.rate(id, "outdated")
        found = vault.recall(question).memories[:2]
        assert [(memory.text, memory.outdated) for memory in found] == [(other, None), (best, True)]
        assert texts(vault.recall(question, top_k=1)) == [other]
        assert best not in vault.briefing(100_000).text
        say_it_holds()
        first = vault.recall(question).memories[0]
        assert (first.text, first.outdated) == (best, None)


def test_rating_the_newer_one_outdated_gives_the_older_its_place_back(vault, clock):
    _, new = store_all(vault, clock, OLD, NEW)
    vault.rate(new, "outdated")
    assert marks(vault) == {}
    assert texts(vault.recall(QUESTION))[0] == OLD


def test_a_decision_records_named_successor_comes_first_on_every_device(open_vault):
    Path("adr").mkdir()
    for number, title, status, decision in (
        (1, "Pick a session store", "Superseded by ADR-2", "User sessions are kept in Memcached."),
        (2, "Go stateless", "Accepted", "We will issue signed cookies."),
    ):
        record = (
            f"# {number}. {title}\n\nDate: 202{number}-03-01\n\n## Status\n\n{status}\n\n## Decision\n\n{decision}\n"
        )
        Path(f"adr/000{number}.md").write_text(record, encoding="utf-8")
    one, other = open_vault("one"), open_vault("other")
    one.import_file("adr")
    records = one.verify()["records"]
    one.import_file("adr")
    assert one.verify()["records"] == records
    one.sync("replica")
    other.link("replica", one.recovery_code()["code"])
    one.export("all.json")
    imported = open_vault("imported")
    imported.import_file("all.json")
    edited = Path("all.json").read_text(encoding="utf-8").replace('"newer"', '"later"')
    Path("all.json").write_text(edited, encoding="utf-8")
    assert imported.import_file("all.json")["skipped"] == 1
    for device in (one, other, imported):
        newer, older = device.recall("where are user sessions kept?").memories
        assert ("signed cookies" in newer.text, older.perhaps_replaced_by, older.outdated) == (True, newer.id, True)
    one.erase(newer.id)
    assert one.conflicts().pairs == []
    assert one.verify()
