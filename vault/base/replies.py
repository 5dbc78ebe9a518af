"""Results as the JSON that MCP and `--json` give."""

from dataclasses import is_dataclass
from typing import Any

Reply = dict[str, Any]

_ALWAYS_PRESENT = {"cursor", "evidence"}
_WIRE_NAMES = {"redacted_rules": "redactedRules"}


def as_reply(result: Any) -> Any:
    """Optional fields appear only when they say something."""
    if isinstance(result, list):
        return [as_reply(item) for item in result]
    if is_dataclass(result):
        present = {name: value for name, value in vars(result).items() if value is not None or name in _ALWAYS_PRESENT}
        reply = {_WIRE_NAMES.get(name, name): as_reply(value) for name, value in present.items()}
    elif isinstance(result, dict):
        reply = {name: as_reply(value) for name, value in result.items()}
    else:
        return result
    if reply.get("warnings") == []:
        del reply["warnings"]
    return reply
