import json
from pathlib import Path

import pytest
from support import Server, ToolError, data, decrypted, everything, failure, run

from vault import errors


def test_a_secret_is_refused(vault):
    for keep in (vault.store, vault.observe):
        with pytest.raises(errors.RefusedError):
            keep("The safe's combination", sensitivity="secret")
    assert not vault.status()["exists"]


def test_pii_is_withheld_from_every_tool_resource_and_hook_until_the_owner_allows_it(vault):
    text = "Dana's doctor is Dr Xqhidden"
    first = vault.store(
        "Dana's doctor was Dr Xqhidden Senior", sensitivity="pii", tags=["xqhidden"], evidence="xqhidden"
    ).id
    shown = vault.store("Dana has a doctor", supersedes=first, sensitivity="internal", tags=["health"]).id
    hidden = vault.store(text, sensitivity="pii", tags=["xqhidden"]).id
    vault.add_relation("Dana", "sees", "Xqhidden", memories=[hidden])
    vault.observe("I prefer Dr Xqhidden over other doctors.", sensitivity="pii")
    vault.distill()
    with Server("--tools", "curation,graph") as server:

        def all_that_an_agent_sees():
            replies = [
                server.call(
                    "recall_memory", query="who is Dana's doctor?", sensitivity="pii", include_observations=True
                ),
                server.call("recall_memory", query="doctor", tags=["unknown"]),
                server.call("store_memory", content="Dana's doctor is also nearby"),
                server.call("explain_memory", id=shown),
                *(server.call(tool) for tool in ("list_memories", "get_briefing", "query_graph", "review_candidates")),
                *(server.read(f"memseal://context/{name}") for name in ("briefing", "recent")),
                *(
                    run("hook", event, stdin='{"prompt": "who is Dana\'s doctor?"}').stdout
                    for event in ("session-start", "user-prompt")
                ),
            ]
            return ["xqhidden" in json.dumps(reply).lower() or hidden in json.dumps(reply) for reply in replies]

        assert not any(all_that_an_agent_sees())
        assert server.call("memory_status")["memories"] == 2
        for tool, more in (("explain_memory", {}), ("forget_memory", {}), ("rate_memory", {"signal": "helpful"})):
            with pytest.raises(ToolError, match="not found"):
                server.call(tool, id=hidden, **more)
        data("policy", "set", "agents_read", "public,internal,pii")
        assert all(all_that_an_agent_sees())
        assert (
            "xqhidden" not in json.dumps(server.call("recall_memory", query="doctor", sensitivity="internal")).lower()
        )


def test_storing_a_memory_again_as_pii_withholds_it(vault):
    id = vault.store("Dana lives on Elm Street").id
    vault.store("Dana lives on Elm Street", sensitivity="pii")
    agent = vault.as_agent("agent")
    assert everything(vault) == ["Dana lives on Elm Street"]
    assert everything(agent) == []
    with pytest.raises(errors.NotFoundError):
        agent.explain(id)
    with pytest.raises(errors.RefusedError):
        agent.set_policy("agents_read", "pii")


def test_the_owners_rules_mask_writes_and_mask_stores_nothing(vault):
    Path("policy.toml").write_text(
        'mask = ["email", "phone"]\n[patterns]\nbadge = "EMP-[0-9]{6}"\n[lifetime_days]\ntask = 7\n'
    )
    text = "Zoë is EMP-123456, at zoe@example.com or +47 22 12 34 56"
    assert data("mask", text)["text"] == text
    assert not vault.status()["exists"]
    data("policy", "load", "policy.toml")
    masked = "Zoë is [REDACTED:badge], at [REDACTED:email] or [REDACTED:phone]"
    assert data("mask", text)["text"] == masked
    assert everything(vault) == []
    assert vault.explain(vault.store(text, kind="task").id).memory.expires
    assert everything(vault) == [masked]
    assert b"123456," not in decrypted(vault)
    Path("again.toml").write_text(run("policy").stdout)
    assert vault.policy() == vault.load_policy("again.toml")


def test_a_pattern_that_would_backtrack_for_ever_cannot_hang_a_write(vault):
    vault.set_policy("patterns.slow", "(a+)+$")
    assert vault.store("a" * 5000 + "!").redacted == 0


@pytest.mark.parametrize(
    "fault",
    [
        "capture = maybe",
        "captur = true",
        "observation_days = 91",
        'agents_read = ["secret"]',
        'mask = ["name"]',
        "patterns = 3",
        'patterns.x = "(?=y)"',
        "lifetime_days = { wish = 3 }",
        'patterns.Bad = "x"',
    ],
)
def test_a_bad_policy_file_is_refused_by_line_and_the_old_one_stays(vault, fault):
    before = vault.set_policy("observation_days", 10)
    Path("policy.toml").write_text(f"# capture = patterns\nauto_promote = true\n{fault}\n")
    with pytest.raises(errors.InvalidInputError, match="line 3"):
        vault.load_policy("policy.toml")
    assert vault.policy() == before


@pytest.mark.parametrize(
    ("intent", "kind"),
    [("resume_task", "task"), ("debug_incident", "procedure"), ("design_decision", "fact"), ("policy_check", "rule")],
)
def test_an_intent_favours_the_kinds_that_serve_it(vault, intent, kind):
    vault.store("Deployments: one", kind=kind)
    vault.store("Deployments", kind="preference" if kind != "rule" else "task")
    plain, favoured = (vault.recall("the deployments we do", intent=each).memories[0].kind for each in (None, intent))
    assert plain != kind == favoured
    assert failure("recall", "x", "--intent", "fun")["code"] == "invalid_input"


def test_settings_changed_on_two_devices_both_hold(vault, open_vault):
    other = open_vault("other")
    vault.set_policy("agents_read", "internal,pii")
    vault.sync("replica")
    other.link("replica", vault.recovery_code()["code"])
    vault.set_policy("agents_read")
    vault.set_policy("patterns.one", "1{9}")
    other.set_policy("capture", "on")
    other.set_policy("patterns.two", "2{9}")
    vault.sync()
    other.sync()
    vault.sync()
    merged = vault.policy()
    assert merged == other.policy()
    assert (merged["agents_read"], merged["capture"]) == (["public", "internal"], True)
    assert list(merged["patterns"]) == ["one", "two"]
    assert list(vault.set_policy("patterns.one")["patterns"]) == ["two"]


def test_a_secret_whose_keyword_is_in_another_field_is_masked(vault):
    vault.add_entity("wifi password", "Tr0ub4dor&3xx")
    values = {"password": {"prod": "Tr0ub4dor&3xx"}, "api_keys": {"shop": "Zx81kQp0aLm93ndY"}, "count": 3}
    added = vault.add_workflow({"name": "w", "initial": "a", "states": {"a": {}}, "values": values})
    assert added["values"]["count"] == 3
    assert not any(word in decrypted(vault) for word in (b"Tr0ub4dor", b"Zx81kQ"))


def test_unmasked_values_and_national_ids_are_set_by_command_or_file_and_sync(vault, open_vault):
    text = f"Test with {'4242' * 4} and password hunter2, as 390.533.447-05"
    data("policy", "set", "unmasked", f"{'4242' * 4}, hunter2")
    data("policy", "set", "mask", "email,br.cpf")
    Path("policy.toml").write_text(run("policy").stdout)
    assert vault.set_policy("unmasked")["unmasked"] == []
    assert vault.mask(text)["redactedRules"] == ["credit-card", "password", "br.cpf"]
    assert vault.load_policy("policy.toml")["unmasked"] == ["4242" * 4, "hunter2"]
    vault.sync("replica")
    other = open_vault("other")
    other.link("replica", vault.recovery_code()["code"])
    other.store(text)
    assert everything(other) == [text.replace("390.533.447-05", "[REDACTED:br.cpf]")]


@pytest.mark.parametrize("values", [[f"xq{n}" for n in range(65)], ["xq" * 129], [4242], {"xq": "xq"}, ["xq\0"]])
def test_unusable_unmasked_values_are_refused_and_not_quoted(vault, values):
    with pytest.raises(errors.InvalidInputError) as refusal:
        vault.set_policy("unmasked", values)
    assert "xq" not in refusal.value.message + refusal.value.help
    assert vault.policy()["unmasked"] == []


def test_an_agent_can_neither_read_nor_change_the_unmasked_values(vault):
    vault.set_policy("unmasked", "xqlisted1")
    agent = vault.as_agent("agent")
    for attempt in (agent.policy, lambda: agent.set_policy("unmasked", "other1")):
        with pytest.raises(errors.RefusedError):
            attempt()
    assert "xqlisted" not in json.dumps(agent.status())
