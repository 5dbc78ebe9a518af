"""What is withheld from agents stays so, and has no effect on what they get back."""

import json
import random
import re
import tempfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import everything, filler, import_texts, run, store_of

from vault import Vault, errors
from vault.base.replies import as_reply
from vault.operations.verify import snapshot

TEXT = "Dana has xqdiabetes"


def all_that_agents_see(vault, ids):
    agent = vault.as_agent("agent")
    shown = [agent.recall("What does Dana have?", include_observations=True), agent.briefing(), agent.review()]
    shown += [agent.list_memories(retired=True), agent.graph()]
    for id in ids:
        with pytest.raises(errors.NotFoundError):
            agent.explain(id)
    return json.dumps([as_reply(each) for each in shown])


@pytest.mark.parametrize("first_is_forgotten", [False, True])
@pytest.mark.parametrize("retire", ["forget", "supersede"])
def test_a_raised_memory_stays_withheld_through_forgetting_superseding_and_undoing(vault, retire, first_is_forgotten):
    first = vault.store(TEXT).id
    if first_is_forgotten:
        vault.forget(first)
    raised = vault.store(TEXT, sensitivity="pii").id
    vault.forget(raised) if retire == "forget" else vault.store("Dana is well", supersedes=raised)
    assert "xq" not in all_that_agents_see(vault, [first, raised])
    vault.undo(first)
    assert TEXT in everything(vault)
    assert "xq" not in all_that_agents_see(vault, [first, raised])
    assert "xq" not in run("hook", "user-prompt", stdin=json.dumps({"prompt": "Does Dana have xqdiabetes?"})).stdout
    assert vault.verify()


@pytest.mark.parametrize("by_successor", [False, True])
def test_raising_covers_earlier_versions_and_what_was_drawn_or_observed(vault, by_successor):
    first = vault.store("Dana may have xqdiabetes").id
    second = vault.store(TEXT, supersedes=first).id
    drawn = vault.promote(vault.propose("Dana is xqdiabetic", [second])["id"])["id"]
    vault.observe(f"The doctor said that {TEXT}.")
    vault.store(TEXT, sensitivity="pii", supersedes=second if by_successor else None)
    assert "xq" not in all_that_agents_see(vault, [first, second, drawn])
    assert {each.sensitivity for each in vault.list_memories(retired=True).memories} == {"pii"}


def test_raising_covers_copies_in_every_scope_that_the_caller_may_change(open_vault):
    shop, clinic = open_vault(project="shop"), open_vault(project="clinic")
    copies = {"clinic": clinic.store(TEXT).id, "global": clinic.store(TEXT, scope="global").id}

    def readable():
        return {name for name, id in copies.items() if shop.explain(id).memory.sensitivity is None}

    shop.as_agent("agent", confined=True).store(TEXT, sensitivity="pii")
    assert readable() == {"clinic", "global"}
    shop.as_agent("agent").store(TEXT, sensitivity="pii")
    assert readable() == {"clinic"}
    raised = shop.store(TEXT, sensitivity="pii").id
    assert readable() == set()
    shop.erase(raised)
    assert readable() == set()
    shop.export("all.json")
    other = open_vault("other", project="clinic")
    other.import_file("all.json")
    assert everything(other) == [TEXT, TEXT]
    assert everything(other.as_agent("agent")) == []


def test_a_copy_from_another_device_is_covered_whichever_came_first(open_vault):
    one, other = open_vault("one"), open_vault("other")
    one.sync("replica")
    other.link("replica", one.recovery_code()["code"])
    raised = one.store(TEXT, sensitivity="pii").id
    one.forget(raised)
    copy = other.store(TEXT).id
    for device in (one, other, one):
        device.sync()
    for device in (one, other):
        assert "xq" not in all_that_agents_see(device, [raised, copy])


def test_the_owner_lowers_a_memory_only_by_saying_so(vault):
    agent = vault.as_agent("agent")
    vault.forget(vault.store(TEXT, sensitivity="pii").id)
    again = vault.store(TEXT).id
    assert everything(agent) == []
    lowered = vault.store(TEXT, supersedes=again, sensitivity="internal").id
    assert [version.id for version in agent.explain(lowered).chain] == [lowered]
    vault.store(TEXT, supersedes=lowered, kind="event")
    assert everything(agent) == [TEXT]
    vault.store(TEXT, sensitivity="pii")
    assert everything(agent) == []


def test_undoing_a_lowering_withholds_the_lowered_version_too(vault):
    first = vault.store(TEXT, sensitivity="pii").id
    lowered = vault.store(TEXT, supersedes=first, sensitivity="internal").id
    vault.undo(lowered)
    assert "xq" not in all_that_agents_see(vault, [first, lowered])


def test_a_successor_in_other_words_covers_the_old_texts_copies_and_observations(open_vault):
    vault = open_vault(project="shop")
    vault.observe(f"We heard that {TEXT}.")
    ids = [vault.store(TEXT, scope=scope).id for scope in ("project", "global")]
    vault.store("Dana is in treatment", supersedes=ids[0], sensitivity="pii")
    assert "xq" not in all_that_agents_see(vault, ids)


def test_a_raise_holds_though_another_device_erases_the_copy_that_covered_it_already(open_vault):
    one, other = open_vault("one"), open_vault("other")
    one.sync("replica")
    other.link("replica", one.recovery_code()["code"])
    own, theirs = one.store(TEXT).id, other.store(TEXT, sensitivity="pii").id
    other.sync()
    one.sync(push=False)
    one.store(TEXT, sensitivity="pii")
    other.erase(theirs)
    for device in (other, one, other):
        device.sync()
    assert everything(one) == [TEXT]
    assert "xq" not in all_that_agents_see(one, [own]) + all_that_agents_see(other, [own])


def test_what_an_older_release_raised_is_covered_too(vault):
    first = vault.store("Dana may have xqdiabetes").id
    second = vault.store(TEXT, supersedes=first).id
    with store_of(vault).writing() as tx:
        raised = tx.append("store", tx.entry(tx.last_row()).fields | {"sensitivity": "pii"}).id
    vault.forget(raised)
    assert "xq" not in all_that_agents_see(vault, [first, second, raised])


def test_what_an_older_release_lowered_stays_readable(vault):
    first = vault.store(TEXT, sensitivity="pii").id
    with store_of(vault).writing() as tx:
        fields = tx.mentioning(first)[0].fields
        tx.append("store", fields | {"sensitivity": "internal"}, {"supersedes": [first]})
    assert everything(vault.as_agent("agent")) == [TEXT]


def test_the_owner_is_told_of_an_agents_own_copy_and_can_withhold_it(vault):
    vault.store(TEXT, sensitivity="pii", evidence="xqletter", tags=["xqtag"])
    vault.recovery_code()
    agent = vault.as_agent("agent")
    copy = agent.store(TEXT).id
    assert not re.search("xqletter|xqtag", json.dumps(as_reply(agent.explain(copy))))
    assert agent.status()["warnings"] == []
    assert copy[:8] in vault.status()["warnings"][0]
    vault.store(TEXT, sensitivity="pii")
    assert everything(agent) == []
    assert vault.status()["warnings"] == []


def without_ids_and_times(replies):
    text = json.dumps([as_reply(each) for each in replies])
    return re.sub(r'\b[0-9a-f]{8}((-[0-9a-f]{4}){3}-[0-9a-f]{12})?\b|"cursor": "\w+"', "", text)


def an_agents_day(agent):
    replies = [agent.recall(query, 10, explain=True) for query in ("diabetes", TEXT, "Who handles retries in billing?")]
    for sensitivity in (None, "internal", "public"):
        stored = agent.store(TEXT, sensitivity=sensitivity)
        replies += [stored, agent.explain(stored.id), agent.recall(TEXT, explain=True), agent.store(TEXT)]
        proposed = agent.propose("Dana needs insulin", [stored.id])
        replies += [proposed, agent.review(), agent.status(), agent.briefing(), agent.list_memories()]
        replies += [agent.forget(stored.id), agent.erase(stored.id)]
    successor = agent.store("Dana is fine", supersedes=agent.store(TEXT).id).id
    agent.store(TEXT)
    replies += [agent.store("Dana is so-so", supersedes=successor, sensitivity="pii"), agent.recall(TEXT)]
    seen = agent.observe("I prefer tea.")["id"]
    for liking in ("tea", "coffee", "cocoa", "milk"):
        proposed = agent.propose(f"Dana prefers {liking}", [seen], kind="preference")
        replies += [proposed, agent.explain(agent.promote(proposed["id"], reason="asked")["id"])]
    return without_ids_and_times(replies)


@pytest.mark.parametrize(("project", "sensitivity"), [("shop", "pii"), ("clinic", "internal")])
def test_an_agent_gets_the_same_replies_whether_or_not_there_is_something_withheld(open_vault, project, sensitivity):
    def day_in(home, *, with_secrets):
        now = [1.8e9]
        owner = open_vault(home, project="shop", clock=lambda: now[0])
        keeper = open_vault(home, project=project, clock=lambda: now[0])
        for position, text in enumerate(filler(12)):
            now[0] += 1
            owner.store(text)
            if with_secrets:
                keeper.store(f"Omar handles diabetes retries in ward {position}", sensitivity=sensitivity)
        if with_secrets:
            keeper.store(TEXT, sensitivity=sensitivity, tags=["health"])
            keeper.store("Dana prefers cocoa", sensitivity=sensitivity, scope="global" if project == "shop" else None)
            seen = keeper.observe("I prefer other drinks.", sensitivity=sensitivity)["id"]
            keeper.propose("Dana prefers tea", [seen], kind="preference")
            rejected = keeper.propose("Dana prefers coffee", [seen], kind="preference")["id"]
            if sensitivity == "pii":
                liked = owner.observe("I prefer something else.")["id"]
                owner.promote(owner.propose("Dana prefers milk", [liked], kind="preference")["id"])
                owner.store("Dana prefers milk", kind="preference", sensitivity="pii")
                owner.reject(liked)
            (keeper if sensitivity == "pii" else keeper.as_agent("other")).reject(rejected)
        now[0] += 1
        day = an_agents_day(owner.as_agent("agent"))
        assert not with_secrets or TEXT in everything(keeper)
        return day

    assert day_in("with", with_secrets=True) == day_in("without", with_secrets=False)


def test_an_agents_counts_of_what_waits_leave_out_what_is_withheld(vault, no_model):
    vault.sync("replica")
    import_texts(vault, ["A plain fact", {"text": TEXT, "sensitivity": "pii"}])
    for caller, count in ((vault, 2), (vault.as_agent("agent"), 1)):
        status = caller.status()
        assert (status["pending_vectors"], status["sync"]["waiting"]) == (count, count)


def test_an_agents_handoff_neither_replaces_nor_names_one_that_it_may_not_read(vault):
    vault.set_policy("agents_read", "public")
    hidden = vault.handoff("Halfway through")["id"]
    assert vault.as_agent("agent").handoff("Starting over")["superseded"] is None
    assert vault.explain(hidden).memory.state == "active"


STEP = st.tuples(
    st.sampled_from(["store", "store", "guess", "supersede", "supersede", "forget", "undo", "draw", "erase", "join"]),
    st.sampled_from(["alpha", "beta", "gamma"]),
    st.sampled_from([None, "public", "internal", "pii"]),
    st.sampled_from(["shop", "clinic"]),
    st.integers(0, 20),
)


@settings(max_examples=40)
@given(st.lists(STEP, min_size=8, max_size=25))
def check_that_no_step_lowers_or_revives(steps):
    home, ids, before = tempfile.mkdtemp(dir="."), [], {}
    with Vault.open(home, project="shop") as shop, Vault.open(home, project="clinic") as clinic:
        ids.append(shop.store("alpha").id)
        for action, text, level, project, pick in steps:
            vault, id = shop if project == "shop" else clinic, ids[pick % len(ids)]
            try:
                if action in ("store", "guess", "supersede"):
                    writer = vault.as_agent("agent") if action == "guess" else vault
                    ids.append(
                        writer.store(text, sensitivity=level, supersedes=id if action == "supersede" else None).id
                    )
                elif action == "draw":
                    ids.append(vault.promote(vault.propose(text, [id])["id"])["id"])
                elif action == "join":
                    vault.join_projects("clinic", "shop")
                else:
                    getattr(vault, action)(id)
            except (errors.NotFoundError, errors.ConflictError):
                continue
            with store_of(shop).reading() as tx:
                rows = tx.db.execute("SELECT id, sensitivity, state IN ('active', 'duplicate') FROM memories")
                after = {id: (level, is_active) for id, level, is_active in rows}
            for id in before.keys() & after.keys():
                assert after[id][0] >= before[id][0]
                assert action != "erase" or after[id][1] == before[id][1]
            before = after
        with store_of(shop).reading() as tx, store_of(shop).opener.scratch(tx.seals) as shuffled:
            records = [record for _, record in tx.records()]
            for record in random.Random(len(records)).sample(records, len(records)):
                shuffled.ingest(record)
            assert snapshot(shuffled) == snapshot(tx)


def test_no_step_lowers_a_sensitivity_no_erase_changes_a_state_and_any_order_gives_the_same(no_model):
    check_that_no_step_lowers_or_revives()
