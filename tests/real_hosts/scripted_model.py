"""A model that does as a test says, in the four APIs that the hosts speak, and keeps what it was sent."""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

ANSWER = "The scripted model has finished."


class Call(NamedTuple):
    """Made once, by the first request that has `cue` in it and offers a tool whose name is or ends in `tool`."""

    cue: str
    tool: str
    arguments: dict


class Request(NamedTuple):
    body: dict

    @property
    def text(self):
        """All but the tools' own descriptions."""
        return json.dumps({key: value for key, value in self.body.items() if key != "tools"}, ensure_ascii=False)

    @property
    def tools(self):
        """Each name, with its namespace if it has one."""
        found = {}
        for tool in self.body.get("tools") or []:
            group = tool.get("tools") or tool.get("functionDeclarations") or [tool.get("function", tool)]
            namespace = tool["name"] if "tools" in tool else None
            found |= {each["name"]: namespace for each in group if "name" in each}
        return found


class ScriptedModel(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.calls = [], []
        self.before_answering = lambda request: None
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def call_for(self, request):
        """The name, namespace and arguments of the call that is due, if one is."""
        for call in self.calls:
            for name, namespace in sorted(request.tools.items(), key=lambda tool: tool[0] != call.tool):
                if call.cue in request.text and name.endswith(call.tool):
                    self.calls.remove(call)
                    return name, namespace, call.arguments
        return None


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = Request(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        path = self.path.partition("?")[0]
        speak = next((api for ending, api in _APIS.items() if path.endswith(ending)), None)
        if not speak:
            self.send_error(404)
            return
        self.server.requests.append(request)
        self.server.before_answering(request)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in speak(self.server.call_for(request)):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass


def _new_id(kind):
    return f"{kind}_{uuid.uuid4().hex}"


def _anthropic(call):
    usage = {"input_tokens": 1, "output_tokens": 1}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": ANSWER}
    if call:
        block = {"type": "tool_use", "id": _new_id("call"), "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[2])}
    message = {"id": _new_id("msg"), "type": "message", "role": "assistant", "model": "scripted", "content": []}
    yield {"type": "message_start", "message": message | {"usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage}
    yield {"type": "message_stop"}


def _responses(call):
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": ANSWER}]}
    if call:
        item = {"type": "function_call", "call_id": _new_id("call"), "name": call[0], "namespace": call[1]}
        item["arguments"] = json.dumps(call[2])
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": "r"}}


def _gemini(call):
    part = {"functionCall": {"name": call[0], "args": call[2]}} if call else {"text": ANSWER}
    yield {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


def _chat_completions(call):
    delta = {"role": "assistant", "content": ANSWER}
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[2])}
        delta = {
            "role": "assistant",
            "tool_calls": [{"index": 0, "id": _new_id("call"), "type": "function", "function": function}],
        }
    chunk = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "scripted"}
    yield chunk | {"choices": [{"index": 0, "delta": delta}]}
    yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}]}


_APIS = {
    "/messages": _anthropic,
    "/responses": _responses,
    ":streamGenerateContent": _gemini,
    "/chat/completions": _chat_completions,
}
