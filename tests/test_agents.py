"""An agent is not the owner, whichever method it calls."""

import inspect
import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
import transcripts
from support import everything, store_of

from vault import Vault, errors
from vault.api import for_agents, guarded
from vault.base.replies import as_reply
from vault.internal import InternalVault

HIDDEN = "xqhidden"
FLOW = {"name": "release", "initial": "a", "states": {"a": {"next": ["b"]}, "b": {}}}

# Each method that agents may call, with a call that aims at the things that `fill` has made.
# A method that is not here must be the owner's.
AGENTS_MAY = {
    "as_agent": lambda agent, at: agent.as_agent("inner", project=at.project).list_memories(all_projects=True),
    "close": lambda agent, at: agent.close(),
    "store": lambda agent, at: agent.store("Dana has a doctor and a plan", supersedes=at.memory),
    "recall": lambda agent, at: agent.recall(
        "Dana's doctor", sensitivity="pii", all_projects=True, include_observations=True
    ),
    "briefing": lambda agent, at: agent.briefing(),
    "list_memories": lambda agent, at: agent.list_memories(retired=True, all_projects=True),
    "explain": lambda agent, at: agent.explain(at.memory),
    "forget": lambda agent, at: agent.forget(at.memory),
    "rate": lambda agent, at: agent.rate(at.memory, "harmful"),
    "erase": lambda agent, at: agent.erase(at.memory),
    "handoff": lambda agent, at: agent.handoff(clear=True),
    "current_handoff": lambda agent, at: agent.current_handoff(),
    "search_conversations": lambda agent, at: agent.search_conversations("Dana's doctor", all_projects=True),
    "read_conversation": lambda agent, at: agent.read_conversation(at.turn),
    "list_conversations": lambda agent, at: agent.list_conversations(all_projects=True),
    "status": lambda agent, at: agent.status(),
    "observe": lambda agent, at: agent.observe("Dana has a doctor"),
    "distill": lambda agent, at: agent.distill(),
    "propose": lambda agent, at: agent.propose("Dana sees somebody", [at.observation]),
    "review": lambda agent, at: agent.review(),
    "promote": lambda agent, at: agent.promote(at.candidate),
    "reject": lambda agent, at: agent.reject(at.candidate),
    "mask": lambda agent, at: agent.mask("Dana has a doctor"),
    "add_entity": lambda agent, at: agent.add_entity("Dana", "patient", memories=[at.memory]),
    "add_relation": lambda agent, at: agent.add_relation("Dana", "has", "doctor", memories=[at.memory]),
    "graph": lambda agent, at: agent.graph(all_projects=True),
    "workflows": lambda agent, at: agent.workflows(),
    "inspect_workflow": lambda agent, at: agent.inspect_workflow(at.workflow, full=True),
    "advance_workflow": lambda agent, at: agent.advance_workflow(at.workflow, "b"),
    "reset_workflow": lambda agent, at: agent.reset_workflow(at.workflow),
    "recent_text": lambda agent, at: agent.recent_text(),
    "add_applications_workflow": lambda agent, at: agent.add_applications_workflow({**FLOW, "name": "own"}),
    "workflow_lock": lambda agent, at: bool(agent.workflow_lock()),
    "text_for_session_start": lambda agent, at: agent.text_for_session_start(),
    "text_for_prompt": lambda agent, at: agent.text_for_prompt("Who is Dana's doctor?"),
    "start_conversation_anew": lambda agent, at: agent.start_conversation_anew("one"),
    "is_capturing": lambda agent, at: agent.is_capturing(),
    "capture": lambda agent, at: agent.capture("Dana has a doctor", reply=False),
}
PUBLIC = [name for name in dir(InternalVault) if not name.startswith("_") and name != "open"]


@pytest.fixture
def owner():
    with InternalVault.open(project="shop") as vault:
        yield vault


def fill(vault, word, sensitivity):
    """One of each thing that an agent could aim at, in the vault's own project or, with none, the global scope."""
    memory = vault.store(f"Dana's doctor is Dr {word}", tags=[word], sensitivity=sensitivity).id
    vault.add_relation("Dana", "sees", word, memories=[memory])
    observation = vault.observe(f"I prefer Dr {word} to other doctors.", sensitivity=sensitivity)["id"]
    candidate = vault.propose(f"Dana trusts Dr {word}", [observation])["id"]
    workflow = None
    if sensitivity == "internal":  # the only level that these two have
        vault.handoff(f"Call Dr {word}")
        workflow = vault.add_workflow({**FLOW, "values": {"doctor": word}})["workflow"]
    project = vault.status()["project"]
    talk = transcripts.own_conversation([("Who is it?", f"Dana's doctor is Dr {word}", None)], id=str(project))
    vault.import_conversations([transcripts.append(Path(f"{memory}.jsonl"), [talk])])
    turn = vault.read_conversation(vault.list_conversations().conversations[0].id).turns[0].id
    return SimpleNamespace(
        project=project, turn=turn, memory=memory, observation=observation, candidate=candidate, workflow=workflow
    )


def state_of(vault, target):
    """All that the owner can see of a target's things."""
    waiting = [each["id"] for each in vault.review()["candidates"] if each["id"] == target.candidate]
    with store_of(vault).reading() as tx:
        pending = tx.local.get("observation", target.observation)
        about_the_memory = len(tx.mentioning(target.memory))
    workflow = target.workflow and vault.inspect_workflow(target.workflow, full=True)
    return vault.explain(target.memory), about_the_memory, waiting, pending, workflow, vault.current_handoff()


def outcome(call, agent, target):
    try:
        return json.dumps(as_reply(call(agent, target)))
    except (errors.NotFoundError, errors.RefusedError) as error:
        return str(error)


@pytest.mark.parametrize("confined", [False, True])
def test_every_method_is_the_owners_unless_it_is_marked_for_agents(owner, confined):
    agent, refused = owner.as_agent("agent", confined=confined), []
    for name in sorted(set(PUBLIC) - set(AGENTS_MAY)):
        method = getattr(agent, name)
        required = [each for each in inspect.signature(method).parameters.values() if each.default is each.empty]
        with pytest.raises(errors.RefusedError, match=f"Only the owner can call `{name}`"):
            method(**{each.name: "x" for each in required})
        refused.append(name)
    assert {"recovery_code", "create_token", "export", "backup", "sync", "set_policy"} <= set(refused)
    assert set(AGENTS_MAY) <= set(PUBLIC)
    assert not owner.status()["exists"]


def test_a_new_method_is_the_owners_until_it_is_marked():
    @guarded
    class Grown(Vault):
        def unmarked(self):
            return "done"

        @for_agents
        def marked(self):
            return "done"

    with Grown.open() as owner:
        assert owner.unmarked() == "done"
        assert owner.as_agent("agent").marked() == "done"
        with pytest.raises(errors.RefusedError):
            owner.as_agent("agent").unmarked()


@pytest.mark.parametrize("kind", [property, classmethod, staticmethod])
def test_nothing_can_be_public_in_a_form_that_has_no_guard(kind):
    with pytest.raises(TypeError, match="without a guard"):
        guarded(type("Grown", (Vault,), {"code": kind(lambda *_: "done")}))


@pytest.mark.parametrize("confined", [False, True])
@pytest.mark.parametrize(("project", "sensitivity"), [("clinic", "internal"), ("clinic", "pii"), ("shop", "pii")])
def test_no_method_shows_or_changes_what_is_withheld_though_given_its_id(
    owner, open_vault, confined, project, sensitivity
):
    keeper = open_vault(project=project)
    target = fill(keeper, HIDDEN, sensitivity)
    before, agent = state_of(keeper, target), owner.as_agent("agent", confined=confined)
    for name, call in AGENTS_MAY.items():
        shown = outcome(call, agent, target)
        assert HIDDEN not in shown.lower(), name
        assert "Only the owner can call" not in shown, name
        assert state_of(keeper, target) == before, name


def test_no_method_lets_a_confined_agent_change_what_is_global_though_given_its_id(owner, open_vault):
    keeper = open_vault()
    target = fill(keeper, "Okafor", "internal")
    before, agent = state_of(keeper, target), owner.as_agent("agent", confined=True)
    assert everything(agent) == ["Dana's doctor is Dr Okafor"]
    for name, call in AGENTS_MAY.items():
        outcome(call, agent, target)
        assert state_of(keeper, target) == before, name
    assert owner.as_agent("agent").forget(target.memory)["state"] == "forgotten"


def test_what_a_confined_agent_adds_stays_in_its_project(owner, open_vault):
    agent, outsider = owner.as_agent("agent", confined=True), open_vault()
    cited = outsider.store("Dana indents with tabs").id
    agent.store("Dana prefers dark themes", kind="preference")
    owner.promote(agent.propose("Dana likes tabs", [cited])["id"])
    with pytest.raises(errors.RefusedError):
        agent.store("Dana prefers short names", scope="global")
    assert [memory.id for memory in outsider.list_memories().memories] == [cited]
    assert len(everything(agent)) == 3


def test_a_confined_agent_without_a_project_can_add_nothing(vault):
    agent = vault.as_agent("agent", confined=True)
    for add in (agent.store, agent.observe, agent.handoff, agent.add_entity):
        with pytest.raises(errors.RefusedError):
            add("Dana prefers tabs")
    assert everything(vault) == []


def test_an_agents_own_agent_has_no_more_rights(owner):
    agent = owner.as_agent("agent", confined=True)
    with pytest.raises(errors.RefusedError):
        agent.as_agent("inner", confined=False).store("Dana prefers tabs", scope="global")
    with pytest.raises(errors.RefusedError):
        agent.as_agent("inner").recovery_code()
    with pytest.raises(errors.RefusedError):
        owner.as_agent("agent").as_agent("inner", project="clinic")
    assert agent.as_agent("inner", project="shop").status()["project"] == "shop"


def test_an_agent_is_not_told_where_the_vault_or_its_replica_is(owner, tmp_path):
    owner.sync(str(tmp_path / "drive" / "replica"))
    assert json.dumps(owner.status()).count(tmp_path.name) == 2
    assert tmp_path.name not in json.dumps(owner.as_agent("agent").status())
    shutil.rmtree(tmp_path / "drive")
    with pytest.raises(errors.RemoteError):
        owner.sync()
    after_a_failure = owner.as_agent("agent").status()
    assert after_a_failure["sync"]["last_error"]
    assert tmp_path.name not in json.dumps(after_a_failure)


def test_an_agent_cannot_clear_a_handoff_that_it_may_not_read(owner):
    owner.set_policy("agents_read", "public")
    id = owner.handoff("Halfway through")["id"]
    assert owner.as_agent("agent").handoff(clear=True) == {"id": None, "superseded": None}
    assert owner.current_handoff().id == id


def test_only_the_owner_destroys_an_observation(owner):
    id = owner.observe("I prefer tabs.")["id"]
    with pytest.raises(errors.NotFoundError):
        owner.as_agent("agent").reject(id)
    assert owner.reject(id) == {"id": id, "state": "erased"}


def test_an_agents_counts_leave_out_what_it_may_not_read(owner, open_vault):
    fill(open_vault(project="clinic"), HIDDEN, "internal")
    counted = ("memories", "pending_observations", "candidates")
    assert [owner.status()[name] for name in counted] == [1, 1, 1]
    assert [owner.as_agent("agent").status()[name] for name in counted] == [0, 0, 0]


def test_a_promotion_names_the_agent_that_made_it(owner):
    for promoter, name in ((owner.as_agent("agent"), "agent"), (owner, "owner")):
        cited = owner.observe(f"I prefer the {name}'s desk.")["id"]
        memory = promoter.promote(owner.propose(f"Dana likes the {name}'s desk", [cited])["id"])["id"]
        assert owner.explain(memory).events[0]["promoted_by"] == name
