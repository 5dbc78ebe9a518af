"""Names that are nearly another project's, and searching other projects."""

import shlex

import pytest
from support import Server, ToolError, filler, import_texts, store_of, texts

from vault.errors import InvalidInputError, NotFoundError, RefusedError
from vault.memories import projects

FULL = "example.com/acme/storefront"
DEPLOYS = "Deploys go out on Thursdays"

CALLS = {
    "recall": lambda vault: vault.recall("deploys").warnings,
    "list": lambda vault: vault.list_memories().warnings,
    "briefing": lambda vault: vault.briefing().warnings,
    "store": lambda vault: vault.store("Lunch is at noon").warnings,
    "handoff": lambda vault: vault.handoff("Half done").get("warnings", []),
    "import": lambda vault: import_texts(vault, ["Lunch is at noon"])["warnings"],
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_each_read_and_write_under_a_new_near_name_warns_and_names_stay_exact(open_vault, call):
    open_vault(project=FULL).store(DEPLOYS)
    near = open_vault(project="storefront")
    [warning] = call(near)
    assert FULL in warning
    assert DEPLOYS not in texts(near.list_memories())
    near.store("Deploys here are by hand")
    assert call(near) == []


def test_which_names_are_near(open_vault):
    for name in (FULL, "billing"):
        open_vault(project=name).store(DEPLOYS)
    near = ["acme/storefront", "StoreFront", FULL.upper(), "storefront/", "Billing", "example.com/acme/billing"]
    far = ["front", "acme", "example.com/other/storefront", "example.com/rebilling", "%", FULL]
    assert [name for name in near + far if open_vault(project=name).briefing().warnings] == near


@pytest.mark.parametrize(("used", "new"), [(FULL, "my shop/" + FULL), (FULL, "storefront"), ("storefront", FULL)])
@pytest.mark.parametrize("call", ["list", "store"])
def test_the_command_in_the_warning_makes_the_two_one_under_the_fuller_name(open_vault, used, new, call):
    open_vault(project=used).store(DEPLOYS)
    vault = open_vault(project=new)
    [warning] = CALLS[call](vault)
    *command, source, target = shlex.split(warning.split("`")[1])
    assert command == ["memseal", "projects", "join"]
    vault.join_projects(source, target)
    assert DEPLOYS in texts(vault.list_memories())
    assert [each["name"] for each in vault.projects()["projects"]] == [max(used, new, key=len)]


def test_a_mistyped_name_is_still_not_joined(open_vault):
    vault = open_vault(project=FULL)
    vault.store(DEPLOYS)
    with pytest.raises(NotFoundError):
        vault.join_projects("storefornt", FULL)


def test_a_near_name_tells_an_agent_nothing_that_is_withheld(open_vault, vault):
    agent, confined = (vault.as_agent("a", project="storefront", confined=held) for held in (False, True))
    open_vault(project=FULL).store("Dana is ill", sensitivity="pii")
    assert open_vault(project="storefront").briefing().warnings
    assert not agent.briefing().warnings
    open_vault(project=FULL).store(DEPLOYS)
    warnings = agent.briefing().warnings
    assert warnings
    assert not confined.briefing().warnings
    open_vault(project="storefront").store("Omar is ill", sensitivity="pii")
    assert agent.briefing().warnings == warnings


def test_looking_for_near_names_takes_no_more_steps_with_more_memories(open_vault, no_model):
    def steps(vault):
        taken = []
        with store_of(vault).reading() as tx:
            projects.near_names(tx, vault._context)  # reads the schema and the policy
            tx.db.set_progress_handler(lambda: taken.append(1), 1)
            projects.near_names(tx, vault._context)
            tx.db.set_progress_handler(None, 1)
        return len(taken)

    used, new = open_vault(project=FULL), open_vault(project="storefront")
    used.store(DEPLOYS)
    before = steps(used), steps(new)
    import_texts(used, filler(300))
    assert steps(used) < before[0] + 50
    assert steps(new) < before[1] + 50


@pytest.fixture
def agent(open_vault, vault):
    """In the project `shop`, beside `billing` and `search`."""
    vault.store("Deploys need a ticket")
    for name in ("shop", "billing", "search"):
        open_vault(project=name).store(f"Deploys of {name} go out on Thursdays")
    return vault.as_agent("a", project="shop")


def projects_found(vault, project):
    return {memory.project for memory in vault.recall("deploys", 20, project=project).memories}


def test_an_agent_searches_other_projects_only_once_the_owner_allows_it(vault, agent):
    assert projects_found(agent, "shop") == {"shop", None}
    for name in ("billing", "all", "no-such-project"):
        with pytest.raises(RefusedError) as refusal:
            agent.recall("deploys", project=name)
        assert "agents_across_projects" in refusal.value.help
    assert projects_found(vault, "billing") == {"billing", None}

    vault.set_policy("agents_across_projects", "on")
    assert projects_found(agent, "billing") == {"billing", None}
    assert projects_found(agent, "all") == {"shop", "billing", "search", None}
    assert len(agent.recall("deploys", all_projects=True).memories) == 2
    assert "billing" in agent.recall("deploys", project="Billing").warnings[0]
    assert "No project named payroll" in agent.recall("deploys", project="payroll").warnings[0]
    with pytest.raises(InvalidInputError):
        agent.recall("deploys", project=["billing"])


def test_a_confined_agent_never_searches_another_project(vault, agent):
    vault.set_policy("agents_across_projects", "on")
    confined = agent.as_agent("a", confined=True)
    assert projects_found(confined, "shop") == {"shop", None}
    for name in ("billing", "all"):
        with pytest.raises(RefusedError, match="held to one project"):
            confined.recall("deploys", project=name)


def test_what_an_agent_finds_in_another_project_it_cannot_change(vault, agent):
    vault.set_policy("agents_across_projects", "on")
    id = agent.recall("deploys of billing", project="billing").memories[0].id
    for change in (
        lambda: agent.forget(id),
        lambda: agent.erase(id),
        lambda: agent.rate(id, "harmful"),
        lambda: agent.store("Never", supersedes=id),
        lambda: agent.propose("Never", [id]),
    ):
        with pytest.raises(NotFoundError):
            change()


def test_a_search_elsewhere_scores_as_the_owners_does_and_is_untouched_by_what_is_withheld(open_vault, vault, agent):
    def scores(caller):
        return {each.text: each.score for each in caller.recall("billing on Thursdays", project="billing").memories}

    vault.set_policy("agents_across_projects", "on")
    before = scores(agent)
    assert before == pytest.approx(scores(vault), abs=1e-5)
    open_vault(project="billing").store("Dana of billing sees a doctor on Thursdays", sensitivity="pii")
    assert scores(agent) == pytest.approx(before, abs=1e-5)


def test_the_tool_takes_a_project(vault, agent):
    with Server("--project", "shop") as server:
        with pytest.raises(ToolError, match="agents_across_projects"):
            server.call("recall_memory", query="deploys", project="billing")
        vault.set_policy("agents_across_projects", "on")
        found = server.call("recall_memory", query="deploys of billing", project="all")
    assert found["memories"][0]["project"] == "billing"
