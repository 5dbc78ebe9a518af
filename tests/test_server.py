import json
import os
import re
import subprocess

import anyio
import pytest
from support import MEMSEAL, Server, ToolError, everything, fake_token, filler, import_texts, sdk_client, wait_for

TOOLS = [
    "store_memory",
    "recall_memory",
    "get_briefing",
    "list_memories",
    "explain_memory",
    "forget_memory",
    "rate_memory",
    "handoff",
    "search_conversations",
    "read_conversation",
]


@pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])
def test_the_sdks_client_stores_recalls_and_reads_on_old_and_new_revisions(mode):
    from mcp_types import Implementation

    async def talk():
        async with sdk_client(mode=mode, client_info=Implementation(name="an-editor", version="1")) as client:
            assert [tool.name for tool in (await client.list_tools()).tools] == TOOLS
            stored = await client.call_tool("store_memory", {"content": f"Releases go out on Thursdays {fake_token()}"})
            reply = stored.structured_content
            assert json.loads(stored.content[0].text) == reply
            assert reply == {
                "success": True,
                "id": reply["id"],
                "reinforced": False,
                "redacted": 1,
                "redactedRules": ["github-token"],
                "similar": [],
                "scope": "global",
                "note": "There is no project here, so it is global: every project sees it.",
            }
            found = (await client.call_tool("recall_memory", {"query": "when do we ship?"})).structured_content
            assert found["memories"][0].keys() == {
                "id",
                "text",
                "score",
                "kind",
                "tags",
                "scope",
                "created",
                "reinforce_count",
            }
            explained = (await client.call_tool("explain_memory", {"id": reply["id"]})).structured_content
            assert explained["chain"][0]["source"] == "an-editor"
            listed = [str(resource.uri) for resource in (await client.list_resources()).resources]
            for uri in [*listed, "sovseal://context/briefing", "sovseal://context/recent"]:
                assert "Thursdays" in (await client.read_resource(uri)).contents[0].text
            assert listed == ["memseal://context/briefing", "memseal://context/recent"]

    anyio.run(talk)


def test_the_listing_is_small_plain_and_hinted():
    with Server(revision="2024-11-05") as server:
        tools = server.tools()
    listing = json.dumps(tools)
    assert server.greeting["protocolVersion"] == "2024-11-05"
    assert 0 < len(server.greeting["instructions"]) < 2048
    assert len(listing) < 8500
    assert "anyOf" not in listing
    assert "$ref" not in listing
    assert '"erase"' not in listing
    assert [tool["name"] for tool in tools if tool["annotations"]["readOnlyHint"]] == [*TOOLS[1:5], *TOOLS[-2:]]
    assert [tool["name"] for tool in tools if tool["annotations"]["destructiveHint"]] == ["forget_memory"]


def test_arguments_are_read_as_models_send_them_and_faults_are_tool_errors():
    secret = fake_token()
    with Server() as server:
        id = server.call("store_memory", content="A fact", tags="a, b", kind=None, wait_for_previous=True)["id"]
        assert server.call("recall_memory", query="fact", topK="5", tags='["A"]', since=None)["memories"][0][
            "tags"
        ] == ["a", "b"]
        for tool, arguments, cause in [
            ("recall_memory", {"query": "x", "top_k": 3}, "did you mean `topK`"),
            ("recall_memory", {"query": "x", "wait_for_prev": True}, "no argument"),
            ("recall_memory", {"query": "x", "topK": 21}, "from 1 to 20"),
            ("recall_memory", {"query": "x", "topK": True}, "wrong type"),
            ("recall_memory", {}, "needs `query`"),
            ("store_memory", {"content": ""}, "empty"),
            ("store_memory", {"content": "x", "tags": [{"a": secret}]}, "not text"),
            ("store_memory", {"content": "x", secret: 1}, "no argument"),
            ("forget_memory", {"id": id, "erase": "true"}, "--allow-erase"),
            ("nonsense", {}, "no tool"),
        ]:
            with pytest.raises(ToolError, match=cause) as raised:
                server.call(tool, **arguments)
            assert "\nhelp: " in str(raised.value)
            assert secret not in str(raised.value)
        assert "error" in server.request("resources/read", {"uri": "memseal://nothing"})
        assert server.call("list_memories")["total"] == 1
    assert server.stderr == ""
    assert server.process.returncode == 0


def test_erasing_over_mcp_needs_the_flag(vault):
    id = vault.store("A fact").id
    with Server("--allow-erase") as server:
        assert '"erase"' in json.dumps(server.tools())
        assert server.call("forget_memory", id=id, erase=True)["state"] == "erased"


def test_a_set_up_fault_is_told_at_the_first_call_and_gone_once_mended(vault, user_home):
    vault.store("A fact")
    [key] = user_home.rglob("*.key")
    key.rename(key.with_suffix(".away"))
    with Server() as server:
        with pytest.raises(ToolError, match="key file"):
            server.call("recall_memory", query="fact")
        key.with_suffix(".away").rename(key)
        assert server.call("recall_memory", query="fact")["memories"]


def test_it_answers_what_it_was_sent_and_exits_when_its_input_closes(vault):
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "pipe", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        *(
            {"id": i, "method": "tools/call", "params": {"name": "store_memory", "arguments": {"content": f"Fact {i}"}}}
            for i in range(2, 30)
        ),
    ]
    lines = "".join(json.dumps({"jsonrpc": "2.0", **message}) + "\n" for message in messages)
    done = subprocess.run([*MEMSEAL, "serve"], input=lines, capture_output=True, text=True, timeout=60, check=True)
    assert sorted(json.loads(line)["id"] for line in done.stdout.splitlines()) == list(range(1, 30))
    assert len(everything(vault)) == 28


def test_a_server_fills_in_missing_vectors_by_itself(vault, no_model):
    import_texts(vault, filler(20))
    assert vault.status()["pending_vectors"] == 20
    with Server(env={name: value for name, value in os.environ.items() if name != "HF_HUB_CACHE"}):
        wait_for(lambda: vault.status()["pending_vectors"] == 0)


@pytest.mark.parametrize("spoilt", [rb"\ud83d", rb"\uDE00", b"\xe9", b"\xed\xa0\x80"])
def test_text_that_is_not_unicode_is_a_tool_error_and_is_not_stored(spoilt):
    call = b'{"jsonrpc":"2.0","id":"x","method":"tools/call","params":{"name":"store_memory","arguments":%s}}\n'
    with Server() as server:
        for arguments in (b'{"content":"caf%s"}', b'{"content":"a","tags":["%s"]}', b'{"content":"a","%s":1}'):
            server.process.stdin.write(call % (arguments % spoilt))
            server.process.stdin.flush()
            result = json.loads(server.process.stdout.readline())["result"]
            assert result["isError"]
            assert re.search("not valid Unicode.*\nhelp: ", result["content"][0]["text"])
        server.call("store_memory", content="A whole \U0001f600, and the escape \\ud83d as text")
        stored = [memory["text"] for memory in server.call("list_memories")["memories"]]
    assert stored == ["A whole \U0001f600, and the escape \\ud83d as text"]
