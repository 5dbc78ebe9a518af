"""Made-up conversations for the demos, written as Claude Code or Codex would have."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

_SECONDS_A_MESSAGE = 90


def write(path: Path, host: str, id: str, folder: Path, messages: Sequence[str], start: float) -> None:
    """The `messages` are the user's and the assistant's by turns, in a conversation that ran in `folder`."""
    cwd, is_codex = str(folder), host == "codex"
    lines: list[dict[str, Any]] = [{"type": "session_meta", "payload": {"id": id, "cwd": cwd}}] if is_codex else []
    for number, text in enumerate(messages):
        role, part = ("assistant", "output_text") if number % 2 else ("user", "input_text")
        message = {"type": "message", "role": role, "content": [{"type": part if is_codex else "text", "text": text}]}
        line: dict[str, Any] = {
            "timestamp": datetime.fromtimestamp(start + _SECONDS_A_MESSAGE * number, UTC).isoformat()
        }
        if is_codex:
            line |= {"type": "response_item", "payload": message}
        else:
            line |= {"type": role, "uuid": f"{id}-{number}", "sessionId": id, "cwd": cwd, "message": message}
        lines.append(line)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{json.dumps(line)}\n" for line in lines), encoding="utf-8")
