import datetime
import ipaddress
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import anyio
import httpx2
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from support import (
    Server,
    ToolError,
    bare_environment,
    data,
    decrypted,
    everything,
    failure,
    http_call,
    http_post,
    http_server,
)

from vault.server import groups, memory_tools


@pytest.fixture
def token(vault):
    return data("token", "create", "build-box")["token"]


@pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])
def test_the_sdks_client_gets_the_same_tools_with_a_project_for_each_connection(vault, token, mode):
    from mcp import Client
    from mcp.client.streamable_http import streamable_http_client

    async def talk(url, project, tool, **arguments):
        headers = {"Authorization": f"Bearer {token}", "Memseal-Project": project}
        async with (
            httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False) as http,
            Client(streamable_http_client(url, http_client=http), mode=mode) as client,
        ):
            assert len((await client.list_tools()).tools) == 10
            return (await client.call_tool(tool, arguments)).structured_content

    with http_server() as url:
        assert url.startswith("http://127.0.0.1:")
        anyio.run(lambda: talk(url, "one", "store_memory", content="Only in one"))
        assert [anyio.run(talk, url, project, "list_memories")["total"] for project in ("one", "two")] == [1, 0]


def test_the_gate_checks_token_host_origin_size_and_rate(vault, token):
    with http_server("--rate", 10) as url, httpx2.Client(trust_env=False) as http:

        def status(token=token, params=None, **headers):
            return http_post(http, url, token, "ping", params, headers).status_code

        assert [status(), status("wrong"), status(token, Authorization="")] == [200, 401, 401]
        assert [status(Host="rebound.example"), status(Origin="http://page.example"), status(Origin="null")] == [
            421,
            403,
            403,
        ]
        assert status(params={"x": "y" * (1 << 20)}) == 413
        assert 429 in [status() for _ in range(200)]
        assert token[8:].encode() not in decrypted(vault)
        assert token not in json.dumps(data("token", "list"))
        assert vault.mask(token)["text"] == "[REDACTED:memseal-token]"
        data("token", "revoke", "build-box")
        assert status() == 401


def test_a_token_can_be_read_only_or_held_to_one_project(vault, open_vault):
    shared, foreign = vault.store("A global fact").id, open_vault(project="other").store("Another project's").id
    reader, held = data("token", "create", "--read-only")["token"], data("token", "create", "--project", "app")["token"]
    with http_server() as url, httpx2.Client(trust_env=False, timeout=60) as http:
        assert len(http_post(http, url, reader, "tools/list").json()["result"]["tools"]) == 6
        assert http_post(http, f"{url}?project=other", held, "ping").status_code == 403
        for token, tool, arguments, cause in [
            (reader, "store_memory", {"content": "x"}, "read-only"),
            (held, "store_memory", {"content": "x", "scope": "global"}, "held to one project"),
            (held, "store_memory", {"content": "x", "supersedes": shared}, "held to one project"),
            (held, "forget_memory", {"id": shared}, "held to one project"),
            (held, "explain_memory", {"id": foreign}, "not found"),
        ]:
            with pytest.raises(ToolError, match=cause):
                http_call(http, url, token, tool, **arguments)
        id = http_call(http, url, held, "store_memory", content="I like tea", kind="preference")["id"]
    assert vault.explain(id).memory.project == "app"


def test_clients_that_write_at_once_lose_nothing(vault, token):
    with http_server() as url, httpx2.Client(trust_env=False, timeout=60) as http, ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda i: http_call(http, url, token, "store_memory", content=f"Fact {i}"), range(64)))
    assert everything(vault) == sorted(f"Fact {i}" for i in range(64))


def test_anything_but_loopback_needs_tls(monkeypatch):
    from vault.errors import RefusedError
    from vault.server import http, relay

    monkeypatch.setattr(http, "is_loopback", lambda host: False)
    monkeypatch.setattr(relay.endpoint, "is_loopback", lambda host: False)
    with pytest.raises(RefusedError, match="--tls-cert"):
        http.Listener(None, "127.0.0.1", 0, [], 1, None, None)
    with pytest.raises(RefusedError, match="https"):
        relay.Relay("http://127.0.0.1:1/mcp", None, None)
    assert failure("serve", "--http", "--tls-cert", "absent.pem")["code"] == "invalid_input"


def write_certificate():
    key, name, now = (
        ec.generate_private_key(ec.SECP256R1()),
        x509.Name.from_rfc4514_string("CN=test"),
        datetime.datetime.now(datetime.UTC),
    )
    builder = x509.CertificateBuilder(
        name, name, key.public_key(), 1, now - datetime.timedelta(1), now + datetime.timedelta(1)
    )
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    pem = serialization.Encoding.PEM
    Path("cert.pem").write_bytes(builder.add_extension(address, False).sign(key, hashes.SHA256()).public_bytes(pem))
    Path("key.pem").write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))


def test_the_relay_speaks_stdio_over_tls_and_holds_no_key(vault, token, tmp_path):
    write_certificate()
    (tmp_path / "thin").mkdir()
    env = {**bare_environment(tmp_path / "thin"), "MEMSEAL_TOKEN_FILE": str(tmp_path / "token")}
    with http_server("--tls-cert", "cert.pem", "--tls-key", "key.pem", "--tools", "graph") as url:
        (tmp_path / "token").write_text("revoked\n")
        with Server("--url", url, env=env) as untrusting, pytest.raises(ToolError, match="not trusted"):
            untrusting.call("get_briefing")
        with Server("--url", url, "--tls-cert", "cert.pem", "--project", "café", env=env) as relay:
            with pytest.raises(ToolError, match="bearer token"):
                relay.call("get_briefing")
            assert {"search_conversations", "read_conversation"} < {tool["name"] for tool in relay.tools()}
            (tmp_path / "token").write_text(f"{token}\n")
            id = relay.call("store_memory", content="Through the relay")["id"]
            assert len(relay.tools()) == 13
            assert "Through the relay" in relay.read("memseal://context/briefing")
    story = vault.explain(id)
    assert (story.memory.project, story.chain[0].source) == ("café", "build-box")
    assert list((tmp_path / "thin").iterdir()) == []


def test_a_tokens_limits_hold_through_every_reading_tool_and_resource(vault, open_vault):
    other = open_vault(project="other")
    other.add_workflow({"name": "xqflow", "initial": "a", "states": {"a": {"next": ["a"]}}})
    other.add_relation("xqbilling", "uses", "xqpostgres")
    other.handoff("xqhandoff")
    other.propose("xqcandidate", [other.store("xqmemory about tea").id])
    vault.store("A global fact about tea")
    token = data("token", "create", "--read-only", "--project", "app")["token"]
    elsewhere = {"Memseal-Default-Project": "other"}
    needed = {"query": "tea", "text": "tea", "id": other.list_memories().memories[0].id}
    with http_server("--tools", "curation,graph,workflow") as url, httpx2.Client(trust_env=False, timeout=60) as http:

        def ask(method, **params):
            return http_post(http, url, token, method, params, elsewhere).raise_for_status()

        offered = {tool["name"]: tool["inputSchema"] for tool in ask("tools/list").json()["result"]["tools"]}
        shown = [
            ask("tools/call", name=name, arguments={each: needed[each] for each in schema.get("required", [])}).text
            for name, schema in offered.items()
        ]
        for resource in ask("resources/list").json()["result"]["resources"]:
            shown.append(ask("resources/read", uri=resource["uri"]).text)
        for tool in [*memory_tools.tools(), *groups.CURATION, *groups.GRAPH, *groups.WORKFLOW]:
            if tool.name not in offered:
                assert "read-only" in ask("tools/call", name=tool.name).text
    assert "A global fact" in str(shown)
    assert "xq" not in str(shown)
