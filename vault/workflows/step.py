"""What an application's tool may do to its workflow."""

from copy import deepcopy
from typing import Any

from vault.workflows.running import allowed_move


class Step:
    """A tool's first argument. What the tool does through it is committed together when it returns, or not at all."""

    def __init__(self, standing: dict[str, Any]) -> None:
        self._standing = standing
        self._changes: dict[str, Any] = {"to": None, "values": {}, "note": []}

    @property
    def state(self) -> str:
        """The state in which the call began."""
        return str(self._standing["state"])

    def get(self, key: str, default: Any = None) -> Any:
        return deepcopy({**self._standing["values"], **self._changes["values"]}.get(key, default))

    def save(self, key: str, value: Any) -> None:
        self._changes["values"][key] = value

    def note(self, text: str) -> None:
        self._changes["note"].append(text)

    def advance(self, to: str) -> None:
        """Move on when the tool returns. Raises at once if the move is not allowed."""
        self._changes["to"] = allowed_move(self._standing["line"], self._standing["next"], to)
