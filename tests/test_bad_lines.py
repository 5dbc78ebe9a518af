"""What a server on standard input does with lines that are no request."""

import json
import sys
import threading

import pytest
from support import MEMSEAL, Server, ToolError

from vault.server.lines import MAX_LINE_BYTES

PARSE_ERROR, INVALID_REQUEST = -32700, -32600
APPLICATION = "from vault.workflow import Workflow; Workflow('flow', initial='a', states={'a': []}).serve()"
SERVERS = {
    "memory": [*MEMSEAL, "serve"],
    "relay": [*MEMSEAL, "serve", "--url", "http://127.0.0.1:1"],  # it has no token, and so connects to nothing
    "application": [sys.executable, "-c", APPLICATION],
}
ID_FIRST = b'{"jsonrpc":"2.0","id":7,"method":"ping","params":{"id":1,"xqprivate":%s}}'
ID_LAST = b'{"method":"ping","params":{"xqprivate":%s,"id":1},"jsonrpc":"2.0","id":"seven"}'
LONG, DEEP = b'"%s"' % (b"a" * MAX_LINE_BYTES), b"[" * 100_000 + b"]" * 100_000
LINES = [
    (b"xqprivate", PARSE_ERROR, None),
    (b"\xff\xfe xqprivate \0", PARSE_ERROR, None),
    (ID_FIRST % b"", PARSE_ERROR, 7),
    (b'{"method":"ping","params":{"a":1,"id":"xqprivate"}', PARSE_ERROR, None),
    (ID_FIRST % DEEP, PARSE_ERROR, 7),
    (ID_LAST % (b"[" * 300 + b"]" * 300), PARSE_ERROR, "seven"),
    (ID_FIRST % (b"1" * 10_000), PARSE_ERROR, 7),
    (ID_FIRST % LONG, INVALID_REQUEST, 7),
    (ID_LAST % LONG, INVALID_REQUEST, "seven"),
    (LONG, INVALID_REQUEST, None),
    (b'"xqprivate"', INVALID_REQUEST, None),
    (b"null", INVALID_REQUEST, None),
    (b"{}", INVALID_REQUEST, None),
    (b"[]", INVALID_REQUEST, None),
    (b"[%s]" % (ID_FIRST % b"1"), INVALID_REQUEST, None),
    (b'["\\ud83d"]', INVALID_REQUEST, None),
    (b'{"jsonrpc":"2.0","id":0}', INVALID_REQUEST, 0),
    (b'{"jsonrpc":"1.0","id":7,"method":"xqprivate"}', INVALID_REQUEST, 7),
    (b'{"jsonrpc":"2.0","id":7,"method":"ping","params":"xqprivate"}', INVALID_REQUEST, 7),
    (b'{"jsonrpc":"2.0","id":["xqprivate"],"method":"ping"}', INVALID_REQUEST, None),
    (b'{"jsonrpc":"2.0","id":null,"method":"ping"}', INVALID_REQUEST, None),
    (b'{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":["xqprivate"]}}', -32602, 7),
]
UNANSWERED = [
    b" \r",
    b'{"jsonrpc":"2.0","id":null,"method":"notifications/initialized"}',
    b'{"jsonrpc":"2.0","id":99,"result":{}}',
    b'{"jsonrpc":"2.0","error":{"code":-32700,"message":"Parse error"}}',
]


@pytest.mark.parametrize("kind", SERVERS)
def test_a_bad_line_gets_its_error_and_id_is_never_quoted_and_the_server_goes_on(kind):
    with Server(command=SERVERS[kind]) as server:
        for line, code, id in LINES:
            server.process.stdin.write(line + b"\n")
            server.send({"id": "after", "method": "ping"})
            replies = [json.loads(server.process.stdout.readline())]
            if code in (PARSE_ERROR, INVALID_REQUEST):
                assert "error" in replies[0], line[:80]  # or else the next read would wait for ever
            replies.append(json.loads(server.process.stdout.readline()))
            [reply] = [each for each in replies if each["id"] != "after"]
            assert (reply["error"]["code"], reply["id"]) == (code, id), line[:80]
            assert "xqprivate" not in json.dumps(reply)
        server.process.stdin.write(b"\n".join(UNANSWERED) + b"\n")
        assert server.request("ping")["result"] == {}
    assert server.stderr == ""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_huge_line_is_never_held_in_memory():
    with Server() as server:
        for _ in range(300):
            server.process.stdin.write(b"a" * (1 << 20))
        server.send({})
        assert "limit" in json.loads(server.process.stdout.readline())["error"]["message"]
        with open(f"/proc/{server.process.pid}/status") as status:  # noqa: PTH123
            [peak_kilobytes] = [int(line.split()[1]) for line in status if line.startswith("VmHWM")]
    assert peak_kilobytes < 250_000


ECHO = """
from vault.errors import RefusedError
from vault.workflow import Workflow
flow = Workflow("flow", initial="a", states={"a": []})

@flow.tool()
def echo(step, words: list, refuse: bool):
    step.note("Echoed")
    if refuse:
        raise RefusedError(f"Not {words[0]}.", "say something else")
    return words

flow.serve()
"""


def test_a_lone_surrogate_in_an_applications_result_or_error_ends_only_the_call():
    with Server(command=[sys.executable, "-c", ECHO]) as server:
        watchdog = threading.Timer(30, server.process.kill)
        watchdog.start()
        for refuse in (False, True):
            with pytest.raises(ToolError, match="help: "):
                server.call("echo", words='["\\ud83d"]', refuse=refuse)
        assert server.call("inspect_workflow")["notes"] == []
        watchdog.cancel()
