"""An erase only removes: it revives nothing, reaches no further than its caller, and says first what it takes."""

import json
import random

import pytest
from support import decrypted, everything, on_terminal, posix_only, run, store_of

from vault import errors
from vault.operations.verify import snapshot


@pytest.fixture
def devices(open_vault):
    one, other = open_vault("one", project="shop"), open_vault("other", project="shop")
    one.sync("replica")
    other.link("replica", one.recovery_code()["code"])
    return one, other


def settle(*devices):
    for device in devices * 2:
        device.sync()


def after_export_and_import(vault, open_vault):
    vault.export("all.json")
    copy = open_vault("imported")
    assert copy.import_file("all.json")["skipped"] == 0
    return copy


def assert_any_order_gives_the_same(vault):
    with store_of(vault).reading() as tx:
        records = [record for _, record in tx.records()]
        for seed in range(5):
            with store_of(vault).opener.scratch(tx.seals) as shuffled:
                for record in random.Random(seed).sample(records, len(records)):
                    shuffled.ingest(record)
                assert snapshot(shuffled) == snapshot(tx)


@pytest.mark.parametrize("retire", ["forget", "supersede"])
def test_a_fact_that_one_device_retires_while_another_erases_its_twin_is_active_on_neither(devices, open_vault, retire):
    one, other = devices
    first, twin = one.store("The port is 5432").id, other.store("The port is 5432").id
    one.sync()
    other.sync(push=False)
    other.forget(twin) if retire == "forget" else other.store("The port is 6543", supersedes=twin)
    one.erase(first)
    settle(one, other)
    for device in (one, other, after_export_and_import(one, open_vault)):
        assert everything(device) == []
        assert device.verify()
    assert_any_order_gives_the_same(one)
    assert one.undo(twin)["state"] == "active"


def test_erasing_the_source_of_a_correction_leaves_the_corrected_memory_superseded(vault, open_vault):
    old = vault.store("The database is on port 5432").id
    source = vault.store("Meeting notes: the database has moved to port 6543").id
    vault.promote(vault.propose("The database is on port 6543", [source])["id"], supersedes=old)
    assert vault.erase(source)["erased"] == 2
    for each in (vault, after_export_and_import(vault, open_vault)):
        assert everything(each) == []
        assert each.explain(old).memory.state == "superseded"
    with store_of(vault).reading() as tx:  # all that an older release goes by
        assert [entry for entry in tx.mentioning(old) if old in entry.refs.get("supersedes", ())]
    assert_any_order_gives_the_same(vault)


@pytest.mark.parametrize(
    ("confined", "successor"),
    [
        (True, {"scope": "global"}),
        (True, {"scope": "project", "project": "clinic"}),
        (False, {"scope": "global", "sensitivity": "pii"}),
    ],
)
def test_an_agent_cannot_erase_a_version_that_something_beyond_its_reach_rests_on(open_vault, confined, successor):
    owner, successor = open_vault(project="shop"), dict(successor)
    old = owner.store("The port is 5432").id
    new = open_vault(project=successor.pop("project", "shop")).store("The port is 6543", supersedes=old, **successor).id
    with pytest.raises((errors.RefusedError, errors.NotFoundError)):
        owner.as_agent("agent", confined=confined).erase(old)
    assert [version.id for version in owner.explain(new).chain] == [old, new]


def test_an_agents_erase_leaves_earlier_versions_beyond_its_reach_as_they_were(open_vault):
    owner = open_vault(project="shop")
    old = owner.store("The port is 5432", scope="global").id
    new = owner.store("The port is 6543", supersedes=old, scope="project").id
    assert owner.as_agent("agent", confined=True).erase(new)["erased"] == 1
    assert owner.explain(old).memory.state == "superseded"


def test_an_agents_erase_takes_quotations_only_within_its_reach_on_every_device(devices, open_vault):
    for home in ("one", "other"):
        open_vault(home, project="shop").observe("Deploy on Friday, said xqhere")
        open_vault(home, project="shop").observe("Deploy on Friday, said xqprivate", sensitivity="pii")
        open_vault(home, project="clinic").observe("Deploy on Friday, said xqelsewhere")
    open_vault("one", project="clinic").store("Fridays are calm", evidence="Deploy on Friday, said xqevidence")
    agent = devices[0].as_agent("agent", confined=True)
    id = agent.store("Deploy on Friday").id
    settle(*devices)
    agent.erase(id)
    settle(*devices)
    for inside in map(decrypted, devices):
        assert b"xqhere" not in inside
        assert all(word in inside for word in (b"xqprivate", b"xqelsewhere", b"xqevidence"))
    id = devices[0].store("Deploy on Friday").id
    settle(*devices)
    devices[0].erase(id)
    settle(*devices)
    assert not any(b"xq" + word in decrypted(each) for each in devices for word in (b"private", b"else", b"evid"))


@pytest.mark.parametrize("erased", [0, 1, 2])
def test_erasing_a_handoff_takes_no_other_and_revives_none(vault, erased):
    ids = [vault.handoff(f"Stage xq{word}")["id"] for word in ("one", "two", "three")]
    assert [version.id for version in vault.explain(ids[0]).chain] == ids
    assert vault.erase(ids[erased])["erased"] == 1
    assert {each.id for each in vault.list_memories(retired=True).memories} == set(ids) - {ids[erased]}
    current = vault.current_handoff()
    assert (current and current.id) == (None if erased == 2 else ids[2])
    assert vault.verify()


def test_a_handoff_can_be_undone_from_either_end(vault):
    for end in (0, 1):
        ids = [vault.handoff(f"Stage {number}")["id"] for number in (1, 2)]
        vault.undo(ids[end])
        assert vault.current_handoff().id == ids[0]


def handoffs_of_an_older_release(vault):
    """Returns the ids of the first and the last of three."""
    first = vault.handoff("Stage xqone", next_steps=["Go on"])["id"]
    with store_of(vault).writing() as tx:
        id, fields = first, tx.mentioning(first)[0].fields
        for text in ("Stage two", "Stage three"):
            id = tx.append("store", fields | {"text": text}, {"supersedes": [id]}).id
    return first, id


def test_a_handoff_that_one_device_writes_anew_while_another_erases_it_is_erased(devices):
    first, last = handoffs_of_an_older_release(devices[0])
    settle(*devices)
    devices[0].erase(first)
    devices[1].erase(last)
    settle(*devices)
    assert not any(b"Stage three" in decrypted(device) for device in devices)


def test_erasing_a_handoff_of_an_older_release_keeps_the_later_ones(vault):
    first, id = handoffs_of_an_older_release(vault)
    assert vault.erase(first)["erased"] == 1
    current = vault.current_handoff()
    assert (current.summary, current.next_steps) == ("Stage three", ["Go on"])
    chain = [(version.text, version.state) for version in vault.explain(current.id).chain]
    assert chain == [("Stage two", "superseded"), ("Stage three", "active")]
    assert b"xqone" not in decrypted(vault)
    assert vault.erase(id)["text"] == "Stage three"
    assert vault.current_handoff() is None


def quote_everywhere(vault):
    """Returns the ids of a memory, and of one that quotes it."""
    first = vault.store("Dana may have xqasthma").id
    id = vault.store("Dana has xqasthma", supersedes=first).id
    vault.add_relation("Dana", "suffers from", "xqasthma", memories=[id])
    vault.promote(vault.propose("Dana needs an xqinhaler", [id])["id"])
    vault.propose("Dana is xqasthmatic", [id])
    vault.observe("I heard that Dana has xqasthma.")
    other = vault.store("Dana avoids dusty rooms", tags=["office"], evidence="She said: DANA HAS XQASTHMA.").id
    vault.store("Dana avoids dusty rooms", evidence="Again, Dana has xqasthma")
    vault.store("Dana avoids dusty rooms", evidence="She sneezed")
    vault.forget(vault.store("Dana keeps a cat").id, "since Dana has xqasthma")
    return id, other


def test_the_preview_lists_all_that_an_erase_takes_and_changes_nothing(vault):
    id, other = quote_everywhere(vault)
    before = everything(vault)
    preview = vault.preview_erase(id)
    assert everything(vault) == before
    texts = {name: [each["text"] for each in preview[name]] for name in ("memories", "observations", "candidates")}
    assert texts == {
        "memories": ["Dana may have xqasthma", "Dana has xqasthma", "Dana needs an xqinhaler"],
        "observations": ["I heard that Dana has xqasthma."],
        "candidates": ["Dana is xqasthmatic"],
    }
    assert preview["relations"] == ["Dana suffers from xqasthma"]
    assert [each["id"] == other for each in preview["evidence"]] == [True, True, False]
    assert vault.erase(id)["erased"] == 3


@posix_only
def test_the_command_shows_that_list_before_it_asks(vault):
    id, _ = quote_everywhere(vault)
    shown = on_terminal("forget", id, "--erase", answers=[("for good?", "n\n")]).partition("for good?")[0]
    for part in ("may have xqasthma", "xqinhaler", "She said", "I heard", "xqasthmatic", "suffers from"):
        assert part in shown
    assert "xqinhaler" in run("forget", id, "--erase").stderr
    assert "Dana has xqasthma" in everything(vault)


def test_evidence_that_quotes_erased_text_goes_everywhere_and_its_memory_stays_whole(devices, open_vault):
    one, other = devices
    id, quoting = quote_everywhere(one)
    one.backup("before.backup")
    settle(one, other)
    other.rate(quoting, "helpful")
    one.erase(id)
    settle(one, other)
    one.restore("before.backup", one.recovery_code()["code"])
    late = open_vault("late", project="shop")
    late.link("replica", one.recovery_code()["code"])
    for device in (one, other, late, after_export_and_import(one, open_vault)):
        assert b"xqasthma" not in decrypted(device).lower()
        explained = device.explain(quoting)
        assert (explained.memory.id, explained.memory.reinforce_count) == (quoting, 3)
        events = [event for event in explained.events if event["type"] != "import"]
        assert [event.get("evidence") or event.get("signal") for event in events] == [
            *(None, None),
            *("She sneezed", "helpful"),
        ]
        assert everything(device) == ["Dana avoids dusty rooms"]
        assert device.verify()
    assert one.recall("dusty rooms").memories[0].id == quoting
    assert one.sync()["pushed"] + one.sync()["pulled"] == 0
    assert_any_order_gives_the_same(one)


def test_evidence_that_arrives_after_its_redaction_is_not_kept(vault):
    id, _ = quote_everywhere(vault)
    with store_of(vault).reading() as tx:
        before = dict(tx.records())
    vault.erase(id)
    with store_of(vault).reading() as tx, store_of(vault).opener.scratch(tx.seals) as late:
        for record in [record for n, record in tx.records() if n not in before] + list(before.values()):
            late.ingest(record)
        assert not any(b"xqasthma" in (record.content or b"").lower() for _, record in late.records())
        assert snapshot(late) == snapshot(tx)


def test_a_successor_written_elsewhere_meanwhile_outlasts_the_loss_of_its_predecessors_evidence(devices):
    one, other = devices
    id, quoting = quote_everywhere(one)
    settle(one, other)
    other.store("Dana avoids the archive", supersedes=quoting)
    one.erase(id)
    settle(one, other)
    assert everything(one) == everything(other) == ["Dana avoids the archive"]
    assert "xqasthma" not in json.dumps(vars(other.explain(quoting).chain[0])).lower()
