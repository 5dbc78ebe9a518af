import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from pathlib import Path
from typing import Any, Literal

import anyio
import pytest
from support import ROOT, Server, ToolError, data, decrypted, failure, fake_token, run, sdk_client

from vault import errors
from vault.workflow import Workflow

RELEASE = """
name = "release"
initial = "draft"
[values]
version = "1.0"
due = 2026-03-01
[states.draft]
description = "Write the notes"
next = ["review", "dropped"]
[states.review]
next = ["draft", "done"]
[states.dropped]
[states.done]
"""


@pytest.fixture
def release(vault):
    Path("release.toml").write_text(RELEASE)
    return data("workflow", "add", "release.toml")


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ('"draft", "done"', '"draft", "done", "shipped"', "Unknown state `shipped`"),
        ('initial = "draft"', 'initial = "start"', "Unknown state `start`"),
        ('"draft", "done"', '"draft"', "Unreachable state `done`"),
        ("[states.dropped]", "[states.dropped]\n[states.review]", "'review'.*twice"),
        ("[states.dropped]", "[states.dropped]\n[states.Review]", "Repeated state `review`"),
        ('"draft", "done"', '"draft", "done", "done"', "Repeated state `done`"),
        ("[states.done]", '[states."done!"]', "`done!` is not a name"),
        ("description =", "descripton =", "Unknown key `descripton`"),
        ('"1.0"', "[" * 30 + "]" * 30, "nested"),
        ('"1.0"', "[" * 3000 + "]" * 3000, "nests too deeply"),
    ],
)
def test_a_faulty_definition_is_refused_by_name(vault, old, new, named):
    Path("release.toml").write_text(RELEASE.replace(old, new))
    with pytest.raises(errors.InvalidInputError, match=named):
        vault.add_workflow("release.toml")
    assert not vault.status()["exists"]


def test_an_agent_moves_saves_and_resets_across_a_restart(vault, release):
    secret = fake_token()
    with Server("--tools", "workflow") as server:
        with pytest.raises(ToolError, match="review, dropped"):
            server.call("advance_workflow", workflow="release", to="done")
        assert (
            server.call("save_workflow_value", workflow="release", key="version", value="1.10")["values"]["version"]
            == "1.10"
        )
        server.call("save_workflow_note", workflow="release", note=f"Used {secret}")
        server.call(
            "save_workflow_value", workflow="release", key="login", value={"password": "hunter2!x", "tries": [1]}
        )
        moved = server.call("advance_workflow", workflow="release", to="review", note="Ready", expected_state="draft")
        assert moved["line"] == "release is in review; next: draft, done."
    with Server("--tools", "workflow") as server:
        standing = server.call("inspect_workflow", workflow="release")
        assert standing == moved
        assert standing["notes"] == ["Used [REDACTED:github-token]", "Ready"]
        assert standing["values"] == {
            "version": "1.10",
            "due": "2026-03-01",
            "login": {"password": "[REDACTED:password]", "tries": [1]},
        }
        assert moved["line"] in server.call("get_briefing")["text"]
        assert len(server.request("resources/list")["result"]["resources"]) == 5
        assert server.call("reset_workflow", workflow="release") == release
        current, transitions, history = (
            json.loads(server.read(f"memseal://state/{name}"))["workflows"][0]
            for name in ("current", "transitions", "history")
        )
    assert (current["state"], transitions["states"]["review"]["next"]) == ("draft", ["draft", "done"])
    assert [event["action"] for event in history["history"]] == ["add", "save", "save", "save", "move", "reset"]
    assert not re.search(f"{secret}|hunter2".encode(), decrypted(vault))


def test_of_agents_that_advance_at_once_one_wins_and_the_others_are_told(open_vault, release):
    def advance(vault):
        try:
            return vault.advance_workflow("release", "review", expected_state="draft")["state"]
        except errors.ConflictError as error:
            return "told" if "is in review" in error.message else error

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(advance, [open_vault() for _ in range(6)])) == ["review", *["told"] * 5]


def test_two_devices_settle_on_the_same_state(vault, open_vault, release):
    other = open_vault("other")
    vault.sync("replica")
    other.link("replica", vault.recovery_code()["code"])
    vault.advance_workflow("release", "review", note="here", values={"by": "first"})
    other.advance_workflow("release", "dropped", note="there", values={"by": "second"})
    for device in (vault, other, vault):
        device.sync()
    settled = vault.inspect_workflow("release", full=True)
    assert settled == other.inspect_workflow("release", full=True)
    assert settled["history"][-1]["overtaken"]
    assert (settled["state"], settled["notes"], settled["values"]["by"]) == ("review", ["here", "there"], "first")


def test_the_cli_lists_shows_exports_removes_and_erases(vault, open_vault, release):
    data("workflow", "advance", "release", "review", "--note", "xqnote")
    data("workflow", "add", "release.toml")
    assert run("workflow", "list").stdout == "release is in review; next: draft, done.\n"
    diagram = run("workflow", "show", "release", "--mermaid").stdout
    assert 'n1["review"]' in diagram
    assert "n0 --> n1" in diagram
    assert "style n1" in diagram
    vault.export("all.json")
    copy = open_vault("copy")
    copy.import_file("all.json")
    assert copy.inspect_workflow(full=True) == vault.inspect_workflow(full=True)
    data("workflow", "remove", "release")
    assert failure("workflow", "show", "release")["code"] == "not_found"
    assert "release" not in vault.briefing().text
    data("workflow", "remove", "release", "--erase", "--yes")
    assert not re.search(b"xqnote|release|review", decrypted(vault))
    assert vault.verify()


@pytest.fixture
def shop():
    [example] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/workflows.md").read_text(encoding="utf-8"), re.DOTALL)
    assert len(example.splitlines()) < 50
    Path("shop.py").write_text(example)
    return [sys.executable, "shop.py"]


def own_tools(server):
    return [tool["name"] for tool in server.tools()]


def test_the_manuals_shop_gates_its_tools_and_remembers_across_a_restart(shop):
    with Server(command=shop) as server:
        assert own_tools(server) == ["add_to_cart", "check_out"]
        assert server.greeting["capabilities"]["tools"]["listChanged"]
        with pytest.raises(ToolError, match="not available now: shop is in browsing"):
            server.call("pay")
        with pytest.raises(ToolError, match="empty"):
            server.call("check_out")
        server.call("add_to_cart", item="tea", count="2")
        assert server.notifications == []
        assert server.call("check_out")["line"] == "shop is in paying; next: browsing, done."
        assert own_tools(server) == ["go_back", "pay"]
        assert server.notifications == ["notifications/tools/list_changed"]

    async def resume():
        async with sdk_client(command=shop, mode="2026-07-28") as client:
            assert len((await client.list_tools()).tools) == 4
            assert (await client.call_tool("add_to_cart", {"item": "tea"})).is_error
            return (await client.call_tool("pay", {})).structured_content

    assert anyio.run(resume) == {"paid": 8, "line": "shop is in done; it has finished."}


APPLICATION = """
from vault.workflow import Workflow
flow = Workflow("flow", initial="a", states={"a": ["b"], "b": []}, values={"count": 0})

@flow.tool("a")
async def attempt(step, fail: bool, sizes: list[int] | None = None):
    step.save("count", step.get("count") + 1), step.note("tried")
    if fail:
        step.advance("b")
        raise RuntimeError("private words")
    return step.get("count")

@flow.tool()
def echo(step, size: int | None, line: str = "none"):
    if line == "exit":
        raise SystemExit
    step.save("last", line)
    return {"line": line, "size": size}

flow.serve(%s)
"""


def test_a_tool_that_raises_commits_nothing_and_parallel_calls_lose_nothing(vault):
    command = [sys.executable, "-c", APPLICATION % "resources=False, state_line=False"]
    with Server(command=command) as one, Server(command=command) as two, ThreadPoolExecutor(2) as pool:
        with pytest.raises(ToolError, match="RuntimeError") as raised:
            one.call("attempt", fail=True)
        standing = one.call("inspect_workflow")
        assert standing == {"workflow": "flow", "state": "a", "next": ["b"], "notes": [], "values": {"count": 0}}
        assert "private" not in str(raised.value)
        assert one.request("resources/list")["result"]["resources"] == []
        replies = pool.map(lambda server: [server.call("attempt", fail=False) for _ in range(10)], (one, two))
        assert sorted(reply["result"] for each in replies for reply in each) == list(range(1, 21))


def test_a_tools_own_arguments_and_results_pass_unchanged_and_its_exit_ends_only_the_call():
    with Server(command=[sys.executable, "-c", APPLICATION % ""]) as server:
        with pytest.raises(ToolError, match="SystemExit"):
            server.call("echo", line="exit")
        assert server.call("echo", size=None, line="")["result"] == {"line": "", "size": None}
        assert "github-token" in server.call("echo", line=fake_token())["warnings"][0]


def test_an_erase_takes_along_a_definition_that_another_device_changed_meanwhile(vault, open_vault, release):
    other = open_vault("other")
    vault.sync("replica")
    other.link("replica", vault.recovery_code()["code"])
    Path("release.toml").write_text(RELEASE.replace("1.0", "2.0"))
    vault.remove_workflow("release", erase=True)
    other.add_workflow("release.toml")
    for device in (vault, other, vault):
        device.sync()
    assert b"Write the notes" not in decrypted(vault) + decrypted(other)


def test_a_global_workflow_behind_a_projects_own_is_added_with_a_warning(open_vault, release):
    project = open_vault(project="app")
    assert project.add_workflow("release.toml")["warnings"] == []
    assert "own workflow" in project.add_workflow("release.toml", scope="global")["warnings"][0]


TYPED_APPLICATION = """
from dataclasses import dataclass
from typing import Literal
from vault.workflow import Workflow
flow = Workflow("flow", initial="a", states={"a": []})

@dataclass
class Point:
    x: int

@flow.tool()
def order(
    step,
    counts: dict[str, int],
    sizes: list[Literal["s", "l"]] | None = None,
    price: float = 0.5,
    speed: Literal[1, 2] = 1,
    points: list[Point] | None = None,
    gaps: list[int | None] | None = None,
):
    return {"given": repr([counts, sizes, price, speed, points, gaps])}

flow.serve(builtin_tools=False)
"""


def test_a_tools_type_hints_give_plain_schemas_and_are_checked_to_any_depth():
    with Server(command=[sys.executable, "-c", TYPED_APPLICATION]) as server:
        [tool] = server.tools()
        assert tool["inputSchema"]["required"] == ["counts"]
        assert tool["inputSchema"]["properties"] == {
            "counts": {"type": "object", "additionalProperties": {"type": "integer"}},
            "sizes": {"type": "array", "items": {"type": "string", "enum": ["s", "l"]}},
            "price": {"type": "number"},
            "speed": {"type": "integer", "enum": [1, 2]},
            "points": {"type": "array", "items": {"type": "string"}},
            "gaps": {"type": "array", "items": {"type": "string"}},
        }
        loosely = {"counts": '{"tea": "2"}', "sizes": "S, l", "price": 3, "speed": "2"}
        reply = server.call("order", **loosely, points=[{"x": 1}], gaps=["1", None])
        assert reply["given"] == "[{'tea': 2}, ['s', 'l'], 3, 2, [{'x': 1}], ['1', None]]"
        assert json.loads(server.read("memseal://state/history"))["workflows"][0]["history"][0]["source"] == "raw"
        for wrong in ({"counts": {"tea": "xqprivate"}}, {"counts": {}, "sizes": ["xqprivate"]}):
            with pytest.raises(ToolError, match=r"wrong type|not a known") as raised:
                server.call("order", **wrong)
            assert "xqprivate" not in str(raised.value)


@pytest.mark.parametrize("hint", [Path, set[str], int | str, Any, Literal[b"a"], Literal[HTTPStatus.OK]])
def test_a_type_that_json_lacks_is_refused_before_the_server_starts(hint):
    def tool(step, argument: hint):
        pass

    flow = Workflow("flow", initial="a", states={"a": []})
    flow.tool()(tool)
    with pytest.raises(errors.InvalidInputError, match="a type that JSON lacks"):
        flow.serve()
