"""A host's lines as messages. The SDK's reader has no limit, and passes over most faults in silence."""

import json
import re
from contextlib import suppress
from typing import Any

import mcp_types as types
import pydantic_core
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext

from vault.base import inputs, long_lines
from vault.base.long_lines import END_BYTES, MAX_LINE_BYTES
from vault.server.protocol import failed

# Clients write the id either before or after `params`. An `id` anywhere else may be a tool's argument.
_ID = rb'\s*"id"\s*:\s*(-?\d{1,20}|"[ !#-\[\]-~]*")\s*'
_OTHER_MEMBER = rb'\s*"(?:jsonrpc|method)"\s*:\s*"[^"\\]*"\s*'
_ID_FIRST = re.compile(rb"\s*\{(?:%s,)*%s[,}]" % (_OTHER_MEMBER, _ID))
_ID_LAST = re.compile(rb",%s(?:,%s)*\}\s*\Z" % (_ID, _OTHER_MEMBER))


class BadLineError(Exception):
    """Its reply never quotes the line, which may be private."""

    def __init__(self, id: object, code: int, cause: str, help: str) -> None:
        error = types.ErrorData(code=code, message=f"{cause}\nhelp: {help}")
        self.reply = types.JSONRPCError(jsonrpc="2.0", id=_usable(id), error=error)


class Lines:
    def __init__(self) -> None:
        self._spoilt: set[object] = set()  # the ids of tool calls whose text is not Unicode, which are to be refused

    def message(self, line: bytes) -> types.JSONRPCMessage | None:
        """None for a line that needs no answer."""
        if long_lines.is_too_long(line):
            raise BadLineError(
                _id_at_an_end(line, line),
                types.INVALID_REQUEST,
                f"The message is longer than the limit of {MAX_LINE_BYTES >> 20} MiB.",
                "send less at a time",
            )
        return None if line.isspace() else self._message(line)

    async def refuse_spoilt(self, ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
        if ctx.request_id in self._spoilt:
            self._spoilt.remove(ctx.request_id)
            return failed(inputs.not_unicode("call"))
        return await call_next(ctx)

    def _message(self, line: bytes) -> types.JSONRPCMessage | None:
        try:
            value, is_spoilt = pydantic_core.from_json(line), False
        except ValueError:
            value, is_spoilt = _parse_spoilt(line), True
        fields = value if isinstance(value, dict) else {}
        if "method" not in fields and fields.keys() & {"result", "error"}:
            with suppress(ValueError):
                return types.jsonrpc_message_adapter.validate_python(fields, by_name=False)
            return None  # to answer a faulty answer could go on for ever
        # Some clients write the id that a notification lacks as null.
        has_no_id = fields.get("id") is None and str(fields.get("method")).startswith("notifications/")
        kind = types.JSONRPCNotification if has_no_id or "id" not in fields else types.JSONRPCRequest
        try:
            message = kind.model_validate(fields)
        except ValueError:
            raise BadLineError(
                fields.get("id"),
                types.INVALID_REQUEST,
                "Batches are not supported." if isinstance(value, list) else "The line is not a JSON-RPC 2.0 request.",
                "send one object a line, with `jsonrpc`, `id`, `method` and an object as `params`",
            ) from None
        if is_spoilt and isinstance(message, types.JSONRPCRequest) and message.method == "tools/call":
            self._spoilt.add(message.id)
        return message


def _parse_spoilt(line: bytes) -> Any:
    """JSON whose only fault is text that is not Unicode, with `?` in its place.

    A host written in JavaScript sends a lone surrogate whenever it has cut a string through an emoji.
    """
    try:
        text = json.dumps(json.loads(line.decode(errors="surrogateescape")), ensure_ascii=False)
        return pydantic_core.from_json(text.encode(errors="replace"))
    except json.JSONDecodeError:
        # It may be cut short, and then its end is that of an argument.
        id, cause = _id_at_an_end(line, b""), "The line is not valid JSON."
    except (ValueError, RecursionError):
        id, cause = _id_at_an_end(line, line), "The message is nested too deeply, or holds too long a number."
    raise BadLineError(id, types.PARSE_ERROR, cause, "send one JSON object a line, in UTF-8, at most 200 levels deep")


def _id_at_an_end(start: bytes, end: bytes) -> object:
    if found := _ID_FIRST.match(start[:END_BYTES]) or _ID_LAST.search(end[-END_BYTES:]):
        with suppress(ValueError):
            return json.loads(found[1])
    return None


def _usable(id: object) -> int | str | None:
    return id if isinstance(id, int | str) and not isinstance(id, bool) else None
