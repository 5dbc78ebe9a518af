"""Standard input as lines for the SDK, which would mend bad UTF-8 unasked and call a lone surrogate a parse error.

A host written in JavaScript sends one whenever it has cut a string through an emoji.
"""

import json
import os
import re
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import anyio
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext

from vault.base import inputs
from vault.server.protocol import failed

_SUSPECT = re.compile(r"\\u[dD][89a-fA-F]|[\ud800-\udfff]")


class Lines:
    def __init__(self) -> None:
        self._input = anyio.wrap_file(os.fdopen(os.dup(0), encoding="utf-8", errors="surrogateescape"))
        with Path(os.devnull).open("rb") as nothing:  # a program that a tool starts must not read the protocol
            os.dup2(nothing.fileno(), 0)
        self._spoilt: set[object] = set()

    async def __aiter__(self) -> AsyncIterator[str]:
        async for line in self._input:
            yield self._checked(line) if _SUSPECT.search(line) else line

    def _checked(self, line: str) -> str:
        with suppress(ValueError, RecursionError, LookupError, TypeError):  # the SDK answers what is no request
            message = json.loads(line)
            line = json.dumps(message, ensure_ascii=False)
            if not inputs.is_unicode(line) and message["method"] == "tools/call":
                self._spoilt.add(message["id"])
        return line.encode(errors="replace").decode()

    async def refuse_spoilt(self, ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
        if ctx.request_id in self._spoilt:
            self._spoilt.remove(ctx.request_id)
            return failed(inputs.not_unicode("call"))
        return await call_next(ctx)
